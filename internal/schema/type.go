// Package schema describes columns and their types once, and spells them for
// Spark SQL, DuckDB and the Delta log. Column names compare ignoring case.
package schema

import (
	"fmt"
	"strings"
)

// Kind is a type without its parameters, under Delta's name for it.
type Kind string

// The kinds that a table can store.
const (
	Boolean   Kind = "boolean"
	Byte      Kind = "byte"
	Short     Kind = "short"
	Integer   Kind = "integer"
	Long      Kind = "long"
	Float     Kind = "float"
	Double    Kind = "double"
	Decimal   Kind = "decimal"
	String    Kind = "string"
	Binary    Kind = "binary"
	Date      Kind = "date"
	Timestamp Kind = "timestamp"
	Array     Kind = "array"
	Map       Kind = "map"
	Struct    Kind = "struct"
)

// The kinds that only an expression can have.
const (
	Void         Kind = "void"
	Interval     Kind = "interval"
	TimestampNTZ Kind = "timestamp_ntz"
)

var spellings = map[Kind]struct{ spark, duckDB string }{
	Boolean:      {"BOOLEAN", "BOOLEAN"},
	Byte:         {"TINYINT", "TINYINT"},
	Short:        {"SMALLINT", "SMALLINT"},
	Integer:      {"INT", "INTEGER"},
	Long:         {"BIGINT", "BIGINT"},
	Float:        {"FLOAT", "FLOAT"},
	Double:       {"DOUBLE", "DOUBLE"},
	String:       {"STRING", "VARCHAR"},
	Binary:       {"BINARY", "BLOB"},
	Date:         {"DATE", "DATE"},
	Timestamp:    {"TIMESTAMP", "TIMESTAMPTZ"},
	Void:         {"VOID", "VARCHAR"},
	Interval:     {"INTERVAL", "INTERVAL"},
	TimestampNTZ: {"TIMESTAMP_NTZ", "TIMESTAMP"},
}

// Type is a column's type. Its JSON form is stored in the catalog.
type Type struct {
	Kind      Kind    `json:"kind"`
	Precision int     `json:"precision,omitempty"`
	Scale     int     `json:"scale,omitempty"`
	Key       *Type   `json:"key,omitempty"`     // of a map
	Element   *Type   `json:"element,omitempty"` // of an array, or a map's value
	Fields    Columns `json:"fields,omitempty"`  // of a struct
	Unit      string  `json:"unit,omitempty"`    // of an interval: its smallest field, such as "day"
}

// Of returns the type of a kind that has no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ArrayOf returns ARRAY<element>.
func ArrayOf(element Type) Type { return Type{Kind: Array, Element: &element} }

// MapOf returns MAP<key, value>.
func MapOf(key, value Type) Type { return Type{Kind: Map, Key: &key, Element: &value} }

// StructOf returns STRUCT<fields>.
func StructOf(fields ...Column) Type { return Type{Kind: Struct, Fields: fields} }

// Equal reports whether two types are the same.
func (t Type) Equal(other Type) bool { return strings.EqualFold(t.String(), other.String()) }

// String spells the type in Spark SQL.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Array:
		return "ARRAY<" + t.Element.String() + ">"
	case Map:
		return "MAP<" + t.Key.String() + ", " + t.Element.String() + ">"
	case Struct:
		return "STRUCT<" + t.Fields.Join(func(c Column) string { return c.Name + ": " + c.Type.String() }) + ">"
	default:
		return spellings[t.Kind].spark
	}
}

// DuckDB spells the type in DuckDB's SQL.
func (t Type) DuckDB() string {
	switch t.Kind {
	case Decimal:
		return t.String()
	case Array:
		return t.Element.DuckDB() + "[]"
	case Map:
		return "MAP(" + t.Key.DuckDB() + ", " + t.Element.DuckDB() + ")"
	case Struct:
		return "STRUCT(" + t.Fields.Definitions() + ")"
	default:
		return spellings[t.Kind].duckDB
	}
}
