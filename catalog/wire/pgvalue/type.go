// Package pgvalue carries values between DuckDB's types and PostgreSQL's.
//
// Every value passes through PostgreSQL's text form: a result's cell is spelled
// as that text and, if the client asks, turned into binary by pgx's codecs; a
// parameter goes the other way, and ends as a literal. What PostgreSQL has no
// type for is json if it is nested, and text otherwise.
package pgvalue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Type is one of PostgreSQL's types.
type Type struct {
	OID, ArrayOID uint32
	// Name is as in pg_type, such as int4; SQLName is as in SQL, such as integer.
	Name, SQLName string
	Size          int16
	Category      string
	// Element is set for an array.
	Element *Type

	// duckDB lists the types that are sent as this one. A parameter gets the first.
	duckDB []string
	// sample is the text of some value, for describing a statement without its parameters.
	sample string
	// respell turns DuckDB's text into PostgreSQL's, where they differ.
	respell          func(out, text []byte) []byte
	toBinary, toText conversion
}

// conversion appends a value in another format.
type conversion func(out, value []byte) ([]byte, error)

func verbatim(out, value []byte) ([]byte, error) { return append(out, value...), nil }

// convert goes from one format to the other by way of a T.
func convert[T any](codec pgtype.Codec, from, to int16) conversion {
	var zero T
	scan, encode := codec.PlanScan(nil, 0, from, &zero), codec.PlanEncode(nil, 0, to, zero)
	return func(out, value []byte) ([]byte, error) {
		var decoded T
		if err := scan.Scan(value, &decoded); err != nil {
			return nil, err
		}
		return encode.Encode(decoded, out)
	}
}

func with[T any](codec pgtype.Codec, t Type) *Type {
	t.toBinary = convert[T](codec, pgtype.TextFormatCode, pgtype.BinaryFormatCode)
	t.toText = convert[T](codec, pgtype.BinaryFormatCode, pgtype.TextFormatCode)
	return &t
}

func scalar(oid, arrayOID uint32, name, sqlName string, size int16, category, sample string, duckDB ...string) Type {
	return Type{OID: oid, ArrayOID: arrayOID, Name: name, SQLName: sqlName, Size: size, Category: category,
		sample: sample, duckDB: duckDB, toBinary: verbatim, toText: verbatim}
}

func (t Type) spelled(respell func(out, text []byte) []byte) Type {
	t.respell = respell
	return t
}

var (
	text    = new(scalar(25, 1009, "text", "text", -1, "S", "", "VARCHAR"))
	json    = new(scalar(114, 199, "json", "json", -1, "U", "1", "JSON").spelled(spellJSON))
	bytea   = with[[]byte](pgtype.ByteaCodec{}, scalar(17, 1001, "bytea", "bytea", -1, "U", `\x00`, "BLOB").spelled(spellBlob))
	numeric = with[pgtype.Numeric](pgtype.NumericCodec{},
		scalar(1700, 1231, "numeric", "numeric", -1, "N", "1.5", "DECIMAL", "HUGEINT", "UBIGINT", "UHUGEINT", "BIGNUM"))
)

// Types lists every type, each array after its element.
var Types = withArrays(
	text, json, bytea, numeric,
	with[pgtype.Bool](pgtype.BoolCodec{}, scalar(16, 1000, "bool", "boolean", 1, "B", "t", "BOOLEAN").spelled(spellBoolean)),
	with[pgtype.Int2](pgtype.Int2Codec{}, scalar(21, 1005, "int2", "smallint", 2, "N", "1", "SMALLINT", "TINYINT", "UTINYINT")),
	with[pgtype.Int4](pgtype.Int4Codec{}, scalar(23, 1007, "int4", "integer", 4, "N", "1", "INTEGER", "USMALLINT")),
	with[pgtype.Int8](pgtype.Int8Codec{}, scalar(20, 1016, "int8", "bigint", 8, "N", "1", "BIGINT")),
	with[uint32](pgtype.Uint32Codec{}, scalar(26, 1028, "oid", "oid", 4, "N", "1", "UINTEGER")),
	with[pgtype.Float4](pgtype.Float4Codec{}, scalar(700, 1021, "float4", "real", 4, "N", "1", "FLOAT").spelled(spellFloat)),
	with[pgtype.Float8](pgtype.Float8Codec{}, scalar(701, 1022, "float8", "double precision", 8, "N", "1", "DOUBLE").spelled(spellFloat)),
	with[pgtype.Date](pgtype.DateCodec{}, scalar(1082, 1182, "date", "date", 4, "D", "2000-01-01", "DATE").spelled(spellEra)),
	with[pgtype.Time](pgtype.TimeCodec{}, scalar(1083, 1183, "time", "time without time zone", 8, "D", "00:00:00", "TIME")),
	with[pgtype.Timestamp](&pgtype.TimestampCodec{}, scalar(1114, 1115, "timestamp", "timestamp without time zone", 8, "D",
		"2000-01-01", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS").spelled(spellEra)),
	with[pgtype.Timestamptz](&pgtype.TimestamptzCodec{}, scalar(1184, 1185, "timestamptz", "timestamp with time zone", 8, "D",
		"2000-01-01", "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE").spelled(spellEra)),
	with[pgtype.Interval](pgtype.IntervalCodec{}, scalar(1186, 1187, "interval", "interval", 16, "T", "1 day", "INTERVAL").spelled(spellInterval)),
	with[pgtype.UUID](pgtype.UUIDCodec{}, scalar(2950, 2951, "uuid", "uuid", 16, "U", strings.Repeat("0", 32), "UUID")),
	// Clients send these, or expect to find them in pg_type.
	new(scalar(1043, 1015, "varchar", "character varying", -1, "S", "", "VARCHAR")),
	new(scalar(1042, 1014, "bpchar", "character", -1, "S", "", "VARCHAR")),
	new(scalar(19, 1003, "name", "name", 64, "S", "", "VARCHAR")),
	new(scalar(18, 1002, "char", `"char"`, 1, "Z", "", "VARCHAR")),
)

func withArrays(elements ...*Type) (all []*Type) {
	for _, e := range elements {
		all = append(all, e, &Type{OID: e.ArrayOID, Name: "_" + e.Name, SQLName: e.SQLName + "[]", Size: -1, Category: "A", Element: e})
	}
	return all
}

// ByOID returns nil for a type that is not known.
func ByOID(oid uint32) *Type {
	if i := slices.IndexFunc(Types, func(t *Type) bool { return t.OID == oid }); i >= 0 {
		return Types[i]
	}
	return nil
}

// Of returns the type that one of DuckDB's is sent as.
func Of(duckType string) *Type {
	element, isList := duckType, strings.HasSuffix(duckType, "]")
	if isList {
		element = duckType[:strings.LastIndexByte(duckType, '[')]
	}
	name, _, _ := strings.Cut(element, "(")
	if strings.HasSuffix(element, "]") || name == "STRUCT" || name == "MAP" || name == "TUPLE" || isList && name == "JSON" {
		return json
	}
	found := text
	if i := slices.IndexFunc(Types, func(t *Type) bool { return slices.Contains(t.duckDB, name) }); i >= 0 {
		found = Types[i]
	}
	if isList {
		return ByOID(found.ArrayOID)
	}
	return found
}

// Modifier returns a DuckDB type's precision and scale as pg_attribute packs them, or -1.
func Modifier(duckType string) int {
	var precision, scale int
	if _, err := fmt.Sscanf(duckType, "DECIMAL(%d,%d)", &precision, &scale); err != nil || Of(duckType) == json {
		return -1
	}
	return precision<<16 | scale + 4
}

// Holds reports whether a column that was promised as t can carry values of
// another type, as it must when a parameter's value decides the type.
func (t *Type) Holds(other *Type) bool {
	return t == other || t == text || t.Category == "N" && other.Category == "N"
}
