package schema

import (
	"slices"
	"strings"
)

// InternalPrefix starts the name of every column and relation that Sluice adds
// for itself. Such columns are in a table's files but not in its schema.
const InternalPrefix = "__sluice_"

// Column is a named, typed column or struct field.
type Column struct {
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	Comment string `json:"comment,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
}

// Quoted returns the column's name as a DuckDB identifier.
func (c Column) Quoted() string { return QuoteName(c.Name) }

// QuoteName quotes any text as a DuckDB identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Columns is an ordered list of columns.
type Columns []Column

// Index returns the position of the named column, or -1.
func (cs Columns) Index(name string) int {
	return slices.IndexFunc(cs, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Names lists the columns' names.
func (cs Columns) Names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

// Visible leaves out Sluice's internal columns.
func (cs Columns) Visible() Columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return strings.HasPrefix(c.Name, InternalPrefix) })
}

// Equal reports whether both lists have the same names and types in order.
func (cs Columns) Equal(other Columns) bool {
	return slices.EqualFunc(cs, other, func(a, b Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Join spells each column and separates them with commas.
func (cs Columns) Join(spell func(Column) string) string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		parts[i] = spell(c)
	}
	return strings.Join(parts, ", ")
}

// Definitions spells the columns as in DuckDB's CREATE TABLE.
func (cs Columns) Definitions() string {
	return cs.Join(func(c Column) string { return c.Quoted() + " " + c.Type.DuckDB() })
}

// EmptyQuery is a DuckDB query with these columns and no rows.
func (cs Columns) EmptyQuery() string {
	return "SELECT " + cs.Join(func(c Column) string {
		return "CAST(NULL AS " + c.Type.DuckDB() + ") AS " + c.Quoted()
	}) + " WHERE false"
}
