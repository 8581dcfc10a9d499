package schema

import (
	"strconv"
	"strings"

	"sluice/internal/sqltoken"
)

// duckDBTypes gives each of DuckDB's plain types the narrowest type that holds it.
var duckDBTypes = map[string]Type{
	"BOOLEAN": Of(Boolean), "TINYINT": Of(Byte), "SMALLINT": Of(Short), "INTEGER": Of(Integer), "BIGINT": Of(Long),
	"UTINYINT": Of(Short), "USMALLINT": Of(Integer), "UINTEGER": Of(Long), "UBIGINT": DecimalOf(20, 0),
	"HUGEINT": DecimalOf(maxPrecision, 0), "UHUGEINT": DecimalOf(maxPrecision, 0), "BIGNUM": DecimalOf(maxPrecision, 0),
	"FLOAT": Of(Float), "DOUBLE": Of(Double), "BLOB": Of(Binary), "DATE": Of(Date), "INTERVAL": Of(Interval), "NULL": Of(Void),
	"VARCHAR": Of(String), "UUID": Of(String), "JSON": Of(String), "BIT": Of(String),
	"TIME": Of(String), "TIME_NS": Of(String), "TIMETZ": Of(String),
	"TIMESTAMPTZ": Of(Timestamp), "TIMESTAMPTZ_NS": Of(Timestamp),
	"TIMESTAMP": Of(TimestampNTZ), "TIMESTAMP_S": Of(TimestampNTZ), "TIMESTAMP_MS": Of(TimestampNTZ), "TIMESTAMP_NS": Of(TimestampNTZ),
}

// FromDuckDB returns the type that holds the values of a DuckDB type, given as
// DESCRIBE prints it. The two may differ, so cast the values to the result.
func FromDuckDB(typeName string) (Type, error) {
	// With its backslashes doubled, DuckDB's quoting reads as Spark's strings.
	return parseText("DuckDB type", strings.ReplaceAll(typeName, `\`, `\\`), readDuckDB)
}

func readDuckDB(c *sqltoken.Cursor) Type {
	t := readDuckDBElement(c)
	if c.Accept("COLLATE") {
		for c.Next(); c.Accept("."); {
			c.Next()
		}
	}
	for c.Accept("[") {
		if !c.At("]") {
			readCount(c, "a length")
		}
		c.Expect("]")
		t = ArrayOf(t)
	}
	return t
}

func readDuckDBElement(c *sqltoken.Cursor) Type {
	switch {
	case c.Accept("DECIMAL"):
		return readDecimal(c)
	case c.Accept("ENUM ("):
		c.List(func() { c.Text("a label") })
		c.Expect(")")
		return Of(String)
	case c.Accept("MAP ("):
		defer c.Expect(")")
		key := readDuckDB(c)
		c.Expect(",")
		return MapOf(key, readDuckDB(c))
	case c.At("STRUCT (", "TUPLE ("):
		return readDuckDBStruct(c)
	}
	token := c.Next()
	name := strings.ToUpper(token.Text)
	if c.Accept("WITH TIME ZONE") {
		name += "TZ"
	}
	t, known := duckDBTypes[name]
	if !known {
		c.Failf(token.Position, "%s cannot be stored; cast it to another type, such as STRING", token.Text)
	}
	return t
}

// readDuckDBStruct names a tuple's fields as Spark does: col1, col2 and so on.
func readDuckDBStruct(c *sqltoken.Cursor) Type {
	named := c.Take(2)[0].Is("STRUCT")
	var fields Columns
	c.List(func() {
		name := "col" + strconv.Itoa(len(fields)+1)
		if named {
			name = c.Next().Text
		}
		fields = append(fields, Column{Name: name, Type: readDuckDB(c)})
	})
	c.Expect(")")
	return StructOf(fields...)
}
