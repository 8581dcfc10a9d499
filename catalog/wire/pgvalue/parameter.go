package pgvalue

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"sluice/internal/duck"
)

var (
	exactNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	moment      = regexp.MustCompile(`^(\d{4,}-\d\d-\d\d)(?:[ T](\d[\d:.]*))? ?(Z|[+-][\d:]+)?( BC)?$`)
)

// Literal spells a parameter's value, which is nil for NULL, in DuckDB's SQL.
// Text is left without a type, so that it is read as whatever its place calls for.
func (t *Type) Literal(value []byte, isBinary bool) (string, error) {
	if t.Element != nil {
		return t.listLiteral(value, isBinary)
	}
	literal := "NULL"
	var err error
	switch {
	case value == nil:
	case t == bytea:
		if !isBinary {
			value, err = t.toBinary([]byte{}, value)
		}
		return "unhex('" + hex.EncodeToString(value) + "')", err
	case isBinary:
		if value, err = t.toText([]byte{}, value); err != nil {
			return "", err
		}
		fallthrough
	default:
		literal = duck.String(t.inDuckDB(string(value)))
	}
	switch {
	case t.duckDB[0] == "VARCHAR":
		return literal, nil
	case t == numeric && exactNumber.Match(value):
		return string(value), nil // keeps its own precision and scale
	case t == numeric:
		return "CAST(" + literal + " AS DOUBLE)", nil
	}
	return "CAST(" + literal + " AS " + t.castName() + ")", nil
}

// castName is float4 for DuckDB's FLOAT, a word that means a double in PostgreSQL.
func (t *Type) castName() string { return strings.Replace(t.duckDB[0], "FLOAT", "float4", 1) }

// inDuckDB keeps the parts of a date or timestamp that its type has, as PostgreSQL
// does: JDBC adds a zone to each. It also moves the era to where DuckDB reads it.
func (t *Type) inDuckDB(value string) string {
	parts := moment.FindStringSubmatch(value)
	if parts == nil || t.Category != "D" {
		return value
	}
	date, time, zone := parts[1], " "+cmp.Or(parts[2], "00:00:00"), parts[3]
	if parts[4] != "" {
		date += " (BC)"
	}
	switch t.OID {
	case pgtype.DateOID:
		return date
	case pgtype.TimestampOID:
		return date + time
	}
	return date + time + zone
}

func (t *Type) listLiteral(value []byte, isBinary bool) (string, error) {
	var elements [][]byte
	var err error
	switch {
	case value == nil:
		return "CAST(NULL AS " + t.Element.castName() + "[])", nil
	case isBinary:
		// Read as bytea, each element stays as it was sent.
		err = pgtype.NewMap().Scan(bytea.ArrayOID, pgtype.BinaryFormatCode, value, &elements)
	default:
		elements, err = Elements(value)
	}
	if len(elements) == 0 {
		return "CAST([] AS " + t.Element.castName() + "[])", err
	}
	literals := make([]string, len(elements))
	for i := 0; i < len(elements) && err == nil; i++ {
		literals[i], err = t.Element.Literal(elements[i], isBinary)
	}
	return "[" + strings.Join(literals, ", ") + "]", err
}

// Elements splits an array's text, such as {1,NULL,"a b"}. NULL gives nil.
func Elements(array []byte) (elements [][]byte, err error) {
	err = pgtype.NewMap().Scan(text.ArrayOID, pgtype.TextFormatCode, array, &elements)
	return elements, err
}

// Sample is a literal that stands in for a parameter whose value is yet to come.
// It is not NULL, which would change the types of the expressions around it.
func (t *Type) Sample() string {
	if t.Element != nil {
		return "[" + t.Element.Sample() + "]"
	}
	if t.sample == "" {
		return "NULL" // no one text suits every place
	}
	literal, _ := t.Literal([]byte(t.sample), false) // each sample is valid
	return literal
}
