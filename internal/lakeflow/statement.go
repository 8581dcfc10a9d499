// Package lakeflow parses the shell of Lakeflow SQL statements: what is being
// created, under which name and with which clauses. Queries and expressions
// inside stay tokens, for package sparksql.
package lakeflow

import (
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// Script is the statements of all of a pipeline's files.
type Script struct {
	Datasets  []*Dataset
	Flows     []*Flow
	Sinks     []*Sink
	Loops     []*Loop
	Functions []*Function
	Uses      Uses
	// Broken names what statements with syntax errors were creating, so that
	// their readers are not reported too. For a flow, that is its target.
	Broken []Name
}

// Name is a name of one to three parts, in lower case, without a LIVE prefix.
type Name struct {
	Parts    []string
	Position fault.Position
}

// DatasetKind says how a dataset is kept.
type DatasetKind string

// The kinds of dataset.
const (
	StreamingTable   DatasetKind = "streaming table"
	MaterializedView DatasetKind = "materialized view"
	View             DatasetKind = "view"
	TemporaryView    DatasetKind = "temporary view"
)

// Dataset is a CREATE statement for a table or view.
type Dataset struct {
	Kind    DatasetKind
	Name    Name
	Private bool
	// Columns are the declared ones. One declared without a type has a zero Type.
	Columns      schema.Columns
	Expectations []Expectation
	Comment      string
	Properties   map[string]string
	RowFilter    *Policy
	Masks        map[string]Policy // by column
	// Generated has the expression of each GENERATED ALWAYS AS column.
	Generated map[string]sqltoken.Tokens
	// Query is empty for a streaming table that flows feed.
	Query sqltoken.Tokens
}

// Policy is a row filter or column mask: a function and the columns it takes. A
// mask takes the masked column before these.
type Policy struct {
	Function Name
	Columns  []string
}

// Action is what happens to a row that violates an expectation.
type Action string

// The actions.
const (
	Warn Action = "warn"
	Drop Action = "drop"
	Fail Action = "fail"
)

// Expectation is CONSTRAINT name EXPECT (condition).
type Expectation struct {
	Name      string
	Condition sqltoken.Tokens
	Action    Action
	Position  fault.Position
}

// Flow is CREATE FLOW, APPLY CHANGES INTO, or a table's inline FLOW clause. The
// last two take their target's name.
type Flow struct {
	Name   Name
	Target Name
	Once   bool
	// Query gives the rows. For AUTO CDC it is SELECT * FROM the source.
	Query sqltoken.Tokens
	CDC   *CDC
}

// CDC is the clauses of AUTO CDC.
type CDC struct {
	Position     fault.Position
	Keys         []ColumnName
	Sequence     sqltoken.Tokens
	DeleteWhen   sqltoken.Tokens
	TruncateWhen sqltoken.Tokens
	Columns      Selection
	IgnoreNulls  *Selection // nil without IGNORE NULL UPDATES
	History      bool       // SCD type 2
	Tracked      Selection
}

// ColumnName is a column named in a clause.
type ColumnName struct {
	Name     string
	Position fault.Position
}

// Selection is a list of columns, or * EXCEPT a list. The zero value is *.
type Selection struct {
	Only   []ColumnName
	Except []ColumnName
}

// Sink is CREATE SINK name TYPE type OPTIONS (...).
type Sink struct {
	Name    Name
	Type    string
	Options []option.Given
}

// Loop is FOR EACH ROW OF (query) DO body END FOR.
type Loop struct {
	Position fault.Position
	Query    sqltoken.Tokens
	// Body still holds the placeholders for the row's values.
	Body sqltoken.Tokens

	settings sqltoken.Tokens // the placeholders that settings filled in the body
}

// Function is CREATE FUNCTION name(parameters) RETURNS type RETURN expression.
type Function struct {
	Name       Name
	Parameters schema.Columns
	Returns    schema.Type // zero if left out
	Body       sqltoken.Tokens
}
