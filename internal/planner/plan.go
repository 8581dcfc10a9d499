// Package planner turns a pipeline's files into a graph of flows, and a flow into
// the DuckDB SQL that runs it.
//
// Build needs only the files: it resolves names, checks options and orders the
// flows. Bind needs the columns of a flow's inputs, which a source may reveal only
// when it is read and may add to later, so the engine binds a flow when it first
// has them and again when they change.
package planner

import (
	"slices"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/option"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/sink"
	"sluice/internal/source"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// Plan is a pipeline's graph.
type Plan struct {
	project.Pipeline
	Bundle project.Bundle
	// Datasets are what the catalog will hold, in the order of the files.
	Datasets []*Dataset
	// Flows are in graph order: each comes after all that it reads.
	Flows    []*Flow
	Warnings fault.Findings

	functions []*lakeflow.Function
	uses      lakeflow.Uses
	named     map[string]*Dataset
	temporary map[string]*lakeflow.Dataset
	broken    map[string]bool
}

// Dataset is a table, view or sink of the pipeline.
type Dataset struct {
	// Name has all three parts.
	Name     string
	Kind     store.DatasetKind
	Position fault.Position
	// Declared is its CREATE statement; a sink's is empty.
	Declared *lakeflow.Dataset
	Sink     *Sink
	Flows    []*Flow
	// Rehearsed are its columns, if Rehearse could tell them.
	Rehearsed schema.Columns

	// rowFilter and masks are DuckDB expressions.
	rowFilter string
	masks     map[string]string
}

// Sink is where a sink's rows go.
type Sink struct {
	Kind    sink.Kind
	Options option.Checked
}

// FlowKind says what a flow does with its query's rows.
type FlowKind string

// The kinds of flow.
const (
	Append      FlowKind = "append"
	AppendOnce  FlowKind = "append once"
	Merge       FlowKind = "auto cdc"
	Recompute   FlowKind = "materialized view"
	DefineView  FlowKind = "view"
	DefineViews FlowKind = "for each"
)

// Flow is one query and where its rows go.
type Flow struct {
	// Name identifies the flow's positions within its target.
	Name     string
	Kind     FlowKind
	Position fault.Position
	// Target is nil for DefineViews.
	Target *Dataset
	CDC    *lakeflow.CDC
	Loop   *lakeflow.Loop
	// Inputs are the leaves of the query, with the views that it reads opened up.
	Inputs []*Input
	// Fingerprint changes with the flow's meaning, not with its layout.
	Fingerprint string

	query *query
	// invalid means that Build has reported a mistake in it.
	invalid bool
}

// Streams reports whether the flow reads each row of some input only once.
func (f *Flow) Streams() bool {
	return slices.ContainsFunc(f.Inputs, func(in *Input) bool { return in.Stream })
}

// Input is one source call or dataset that a flow reads.
type Input struct {
	// Key names the input's position, and survives edits to the rest of the query.
	Key string
	// Relation is the name by which the flow's SQL reads it.
	Relation string
	Position fault.Position
	Stream   bool
	// ColumnsOnly inputs belong to a view's definition; their rows are not read.
	ColumnsOnly bool

	// An input is either a source call, or the dataset with this name.
	Source  *Source
	Dataset string
	// Own is that dataset, if this pipeline makes it.
	Own *Dataset
	// Changes reads the dataset's table_changes, from FromVersion on.
	Changes     bool
	FromVersion int64
}

// String names the input for people.
func (in *Input) String() string {
	if in.Source == nil {
		return in.Dataset
	}
	if subject := in.Source.subject(); subject != "" {
		return in.Source.Kind.Name + "(" + subject + ")"
	}
	return in.Source.Kind.Name
}

// Source is a call such as read_files(...).
type Source struct {
	Kind    source.Kind
	Options option.Checked
}

// query is a flow's own query, or a view's within it.
type query struct {
	// name is the view's, or the flow's.
	name         string
	tokens       sqltoken.Tokens
	parsed       *sparksql.Query
	declared     *lakeflow.Dataset // of a view
	expectations []lakeflow.Expectation
	// reads has one item for each of parsed.Relations.
	reads     []read
	streaming bool
}

// read is an input, or a view that has been opened up.
type read struct {
	input *Input
	view  *query
}
