package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/cdc"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// ClockVariable is the DuckDB variable behind current_timestamp(), so that all
// of a step sees one instant.
const ClockVariable = schema.InternalPrefix + "clock"

// Clock is the DuckDB expression for it.
const Clock = "CAST(getvariable('" + ClockVariable + "') AS TIMESTAMPTZ)"

// Program is a flow bound to the columns of its inputs.
type Program struct {
	// Stages run in order. The last gives the rows for the target.
	Stages []*Stage
	// CDC is set for a Merge flow.
	CDC *cdc.Spec
	// ReadsClock means that the result can change while the inputs do not.
	ReadsClock bool
	// Signature changes when what the flow has stored no longer suits it.
	Signature string
	// State is nil if each batch can be run alone.
	State    *State
	Warnings fault.Findings
	// Obstacle is what keeps a materialized view from being refreshed incrementally.
	Obstacle string
}

// Stage is one query of a program.
type Stage struct {
	// Relation is the name by which later stages read it.
	Relation string
	stateful.Query
	// Operator, if set, gives the rows in place of the query.
	Operator stateful.Operator
	Columns  schema.Columns
	// Checks are applied to its rows before they go on.
	Checks []Check

	// written is nil for a stage that Sluice adds.
	written *query
	windows []sparksql.TimeWindow
}

// Output is the stage that gives the target's rows.
func (p *Program) Output() *Stage { return p.Stages[len(p.Stages)-1] }

// TargetColumns are the columns that the program gives its target.
func (p *Program) TargetColumns() schema.Columns {
	if p.CDC != nil {
		return p.CDC.TargetColumns()
	}
	return p.Output().Columns
}

// Bind translates a flow for the given shapes, one for each of its inputs.
// Existing are the columns that its target has so far.
func (p *Plan) Bind(ctx context.Context, db duck.Session, flow *Flow, shapes []source.Shape, existing schema.Columns) (*Program, error) {
	b := &binder{
		plan: p, flow: flow, shapes: shapes, program: &Program{Signature: string(flow.Kind)},
		translator: sparksql.Translator{DB: db, TimeZone: p.TimeZone, Functions: p.functions},
	}
	if flow.Kind != DefineView {
		b.translator.Clock = Clock
	}
	_, err := b.query(ctx, flow.query)
	if err == nil && flow.Target != nil {
		err = b.target(ctx, existing)
	}
	if err == nil && flow.Streams() {
		err = b.splitStream(ctx)
	}
	if err != nil {
		if fault.ClassOf(err) != fault.User {
			return nil, err
		}
		var findings fault.Findings
		findings.Add(flow.Position, err)
		return nil, findings.Err()
	}
	return b.program, nil
}

type binder struct {
	plan       *Plan
	flow       *Flow
	shapes     []source.Shape
	translator sparksql.Translator
	program    *Program
}

func (b *binder) query(ctx context.Context, q *query) (*Stage, error) {
	inputs := make([]sparksql.Input, len(q.reads))
	var reads []string
	for i, read := range q.reads {
		input, err := b.read(ctx, read)
		if err != nil {
			return nil, err
		}
		if inputs[i] = input; len(input.Table) == 1 {
			reads = append(reads, input.Table[0])
		}
	}
	translation, err := b.translator.Query(ctx, q.parsed, inputs)
	if err != nil {
		return nil, err
	}
	if err := b.allow(translation.Tree, q.tokens[0].Position, inputs); err != nil {
		return nil, err
	}
	b.program.ReadsClock = b.program.ReadsClock || translation.ReadsClock
	stage := b.add(translation.SQL, translation.Columns, reads...)
	stage.written, stage.windows = q, translation.Windows
	if q.declared == nil {
		return stage, nil
	}
	if stage, err = b.conform(ctx, q.declared, nil); err != nil {
		return nil, err
	}
	return stage, b.expect(ctx, q.name, q.expectations)
}

func (b *binder) read(ctx context.Context, read read) (sparksql.Input, error) {
	if read.view != nil {
		stage, err := b.query(ctx, read.view)
		if err != nil {
			return sparksql.Input{}, err
		}
		return sparksql.Input{Table: []string{stage.Relation}, Columns: stage.Columns}, nil
	}
	shape := b.shapes[slices.Index(b.flow.Inputs, read.input)]
	input := sparksql.Input{Table: []string{read.input.Relation}, Columns: shape.Columns, Hidden: shape.Hidden}
	if read.input.ColumnsOnly {
		input.Table = strings.SplitN(read.input.Dataset, ".", 3)
	}
	return input, nil
}

func (b *binder) add(sql string, columns schema.Columns, reads ...string) *Stage {
	stage := &Stage{
		Relation: fmt.Sprintf("%sstage_%d", schema.InternalPrefix, len(b.program.Stages)),
		Query:    stateful.Query{SQL: sql, Reads: reads}, Columns: columns,
	}
	b.program.Stages = append(b.program.Stages, stage)
	return stage
}

// expression translates an expression over the last stage's columns.
func (b *binder) expression(ctx context.Context, tokens sqltoken.Tokens) (string, schema.Type, error) {
	return b.expressionOver(ctx, tokens, b.program.Output().Columns)
}

func (b *binder) expressionOver(ctx context.Context, tokens sqltoken.Tokens, columns schema.Columns) (string, schema.Type, error) {
	sql, typ, err := b.translator.Expression(ctx, tokens, columns)
	if err != nil {
		return "", typ, err
	}
	tree, err := sqltree.Parse(ctx, b.translator.DB, "SELECT "+sql)
	if err != nil {
		return "", typ, err
	}
	return sql, typ, b.allow(tree, tokens[0].Position, nil)
}

// condition translates a condition so that it is never NULL.
func (b *binder) condition(ctx context.Context, tokens sqltoken.Tokens) (string, error) {
	if len(tokens) == 0 {
		return "false", nil
	}
	sql, typ, err := b.expression(ctx, tokens)
	if err == nil && typ.Kind != schema.Boolean && typ.Kind != schema.Void {
		err = fault.At(tokens[0].Position, "this must be true or false, but it is a %s", typ)
	}
	return "coalesce(CAST(" + sql + " AS BOOLEAN), false)", err
}

// allow holds a pipeline's SQL to the same allow-list as a reader's, and to its
// inputs: DuckDB would take any other table's name for a file's.
func (b *binder) allow(tree *sqltree.Node, at fault.Position, inputs []sparksql.Input) error {
	also := []string{"getvariable"} // for the clock
	if b.flow.Kind == DefineView {
		also = guard.IdentityFunctions
	}
	if err := guard.Check(tree, also...); err != nil {
		if guard.Check(tree, slices.Concat(also, guard.IdentityFunctions)...) == nil {
			return fault.At(at, "a table is the same for every reader: current_user() and is_account_group_member() belong in a view, a row filter or a mask")
		}
		return fault.At(at, "%v", err)
	}
	for _, table := range sqltree.Tables(tree) {
		isTable := func(in sparksql.Input) bool { return slices.Equal(in.Table, table.Name()) }
		if table.Type() == "BASE_TABLE" && !slices.ContainsFunc(inputs, isTable) {
			return fault.At(at, "this way of reading %s is not supported", strings.Join(table.Name(), "."))
		}
	}
	return nil
}
