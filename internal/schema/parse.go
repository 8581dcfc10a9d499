package schema

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sqltoken"
)

const (
	maxPrecision = 38
	maxNesting   = 64
)

var sparkKinds = map[string]Kind{
	"BOOLEAN": Boolean, "TINYINT": Byte, "BYTE": Byte, "SMALLINT": Short, "SHORT": Short,
	"INT": Integer, "INTEGER": Integer, "BIGINT": Long, "LONG": Long,
	"FLOAT": Float, "REAL": Float, "DOUBLE": Double, "DECIMAL": Decimal, "DEC": Decimal, "NUMERIC": Decimal,
	"STRING": String, "VARCHAR": String, "CHAR": String, "CHARACTER": String, "BINARY": Binary,
	"DATE": Date, "TIMESTAMP": Timestamp, "TIMESTAMP_LTZ": Timestamp, "TIMESTAMP_NTZ": TimestampNTZ,
	"ARRAY": Array, "MAP": Map, "STRUCT": Struct, "VOID": Void, "INTERVAL": Interval,
}

// ParseType reads a type in Spark's DDL, such as ARRAY<DECIMAL(9,2)>.
func ParseType(ddl string) (Type, error) { return parseText("type", ddl, ReadType) }

// ParseColumns reads columns in Spark's DDL: `a INT, b DATE`, or the same as one
// STRUCT<...>.
func ParseColumns(ddl string) (Columns, error) {
	return parseText("schema", ddl, func(c *sqltoken.Cursor) Columns {
		if c.At("STRUCT <") {
			return ReadType(c).Fields
		}
		return readFields(c, 0)
	})
}

// parseText reads all of a text. Its errors carry no position, since the text is
// a string somewhere in a file and only the caller knows where.
func parseText[T any](what, text string, read func(*sqltoken.Cursor) T) (T, error) {
	tokens, lexErr := sqltoken.Lex("", text)
	c := sqltoken.NewCursor(tokens)
	value := read(c)
	if !c.Done() {
		c.Unexpected("the end")
	}
	if findings, failed := errors.AsType[fault.Findings](errors.Join(lexErr, c.Err())); failed {
		var zero T
		return zero, fault.Userf("read the %s %.200q: %s", what, text, findings[0].Message)
	}
	return value, nil
}

// ReadType reads a type in Spark's DDL, or fails the cursor.
func ReadType(c *sqltoken.Cursor) Type { return readType(c, 0) }

func readType(c *sqltoken.Cursor, depth int) Type {
	name := c.Name("a type")
	kind, known := sparkKinds[strings.ToUpper(name.Text)]
	if !known {
		c.Failf(name.Position, "there is no type %s%s", name.Text, fault.Suggest(name.Text, slices.Collect(maps.Keys(sparkKinds))))
	}
	if depth > maxNesting {
		c.Failf(name.Position, "a type can be nested at most %d deep", maxNesting)
	}
	switch kind {
	case Decimal:
		return readDecimal(c)
	case String:
		if c.Accept("(") {
			readCount(c, "a length")
			c.Expect(")")
		}
	case Interval:
		for c.Accept("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND") && c.Accept("TO") {
		}
	case Array, Map, Struct:
		c.Expect("<")
		defer c.Expect(">")
		return readNested(c, kind, depth+1)
	}
	return Of(kind)
}

func readNested(c *sqltoken.Cursor, kind Kind, depth int) Type {
	switch kind {
	case Array:
		return ArrayOf(readType(c, depth))
	case Map:
		key := readType(c, depth)
		c.Expect(",")
		return MapOf(key, readType(c, depth))
	default:
		return StructOf(readFields(c, depth)...)
	}
}

func readDecimal(c *sqltoken.Cursor) Type {
	at := c.Peek().Position
	t := DecimalOf(10, 0)
	if c.Accept("(") {
		t.Precision = readCount(c, "a precision")
		if c.Accept(",") {
			t.Scale = readCount(c, "a scale")
		}
		c.Expect(")")
	}
	if t.Precision < 1 || t.Precision > maxPrecision || t.Scale > t.Precision {
		c.Failf(at, "%s needs a precision from 1 to %d and a scale no greater", t, maxPrecision)
	}
	return t
}

func readCount(c *sqltoken.Cursor, what string) int {
	n, err := strconv.Atoi(c.Peek().Text)
	if err != nil || c.Peek().Kind != sqltoken.Number {
		c.Unexpected(what)
	}
	c.Next()
	return n
}

func readFields(c *sqltoken.Cursor, depth int) Columns {
	var fields Columns
	c.List(func() {
		name := c.Name("a name")
		if fields.Index(name.Text) >= 0 {
			c.Failf(name.Position, "%s is declared twice", name.Text)
		}
		c.Accept(":")
		field := Column{Name: name.Text, Type: readType(c, depth)}
		for field.ReadAttribute(c) {
		}
		fields = append(fields, field)
	})
	return fields
}

// ReadAttribute reads NOT NULL or a COMMENT into the column, if one comes next.
func (c *Column) ReadAttribute(cursor *sqltoken.Cursor) bool {
	switch {
	case cursor.Accept("NOT NULL"):
		c.NotNull = true
	case cursor.Accept("COMMENT"):
		c.Comment = cursor.Text("a comment")
	default:
		return false
	}
	return true
}
