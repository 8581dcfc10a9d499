package planner

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/source"
	"sluice/internal/sqltoken"
	"sluice/internal/stateful"
	"sluice/internal/stateful/split"
	"sluice/internal/store"
)

// State is how a program runs whose query must remember earlier rows.
type State struct {
	// Stages take the place of the program's, and have operators among them.
	Stages     []*Stage
	Watermarks []stateful.Watermark
	// Complete means that the last stage gives the target's rows as they now are, not
	// additions. With Keyed, it gives only those of the groups that have changed.
	Complete bool
	Keyed    *stateful.Aggregate
	Limits   stateful.Limits
}

// Updates reports whether the program changes rows that it has written.
func (p *Program) Updates() bool { return p.State != nil && p.State.Complete }

// Tables lists the state of all the program's operators.
func (p *Program) Tables() (tables []*stateful.Table) {
	if p == nil || p.State == nil {
		return nil
	}
	for _, stage := range p.State.Stages {
		if stage.Operator != nil {
			tables = append(tables, stage.Operator.Tables()...)
		}
	}
	return tables
}

// Kept describes the columns of the program's state. An edit may do without some, but
// one that needs another cannot have it for the rows that are already stored.
func (p *Program) Kept() (columns []string) {
	for _, table := range p.Tables() {
		columns = append(columns, table.Kept()...)
	}
	return columns
}

// Aggregates guesses, before its columns are known, that the flow is all its table's
// input and sums streams up.
func (f *Flow) Aggregates() bool {
	if f.Kind != Append || len(f.Target.Flows) > 1 || slices.ContainsFunc(f.Inputs, func(in *Input) bool { return !in.Stream }) {
		return false
	}
	return f.query.says("GROUP")
}

func (q *query) says(keyword string) bool {
	return q != nil && (slices.ContainsFunc(q.tokens, func(t sqltoken.Token) bool { return t.Is(keyword) }) ||
		slices.ContainsFunc(q.reads, func(r read) bool { return r.view.says(keyword) }))
}

// BindGrowing binds a materialized view so that, given only the new rows of one input,
// the program brings it up to date. If it cannot, the program is Bind's and has an Obstacle.
func (p *Plan) BindGrowing(ctx context.Context, db duck.Session, flow *Flow, shapes []source.Shape, growing *Input) (*Program, error) {
	program, err := p.Bind(ctx, db, flow, shapes, nil)
	if err != nil {
		return nil, err
	}
	result, err := split.Split(ctx, db, program.request(flow, shapes, growing))
	switch remark, refused := errors.AsType[*split.Remark](err); {
	case refused:
		program.Obstacle = remark.What
	case fault.ClassOf(err) == fault.User && err != nil:
		program.Obstacle = "a correlated subquery"
	case err != nil:
		return nil, err
	default:
		program.Signature = strings.Join(append(result.Signature, "incremental"), ", ")
		return program, program.adopt(result, flow.Target)
	}
	return program, nil
}

// request describes the program for splitting. Growing is nil for a stream.
func (p *Program) request(flow *Flow, shapes []source.Shape, growing *Input) split.Request {
	request := split.Request{Exact: growing != nil, Watermarks: map[string]split.Watermark{}}
	for i, input := range flow.Inputs {
		request.Inputs = append(request.Inputs, split.Input{
			Relation: input.Relation, Key: input.Key, Columns: slices.Concat(shapes[i].Columns, shapes[i].Hidden), Stream: input.Stream || input == growing,
		})
	}
	for _, stage := range p.Stages {
		request.Stages = append(request.Stages, split.Stage{Relation: stage.Relation, Query: stage.Query, Columns: stage.Columns, Windows: stage.windows})
		if stage.written == nil || request.Exact {
			continue
		}
		for i, relation := range stage.written.parsed.Relations {
			if w := relation.Watermark; w != nil && relation.Stream {
				request.Watermarks[stage.Reads[i]] = split.Watermark{Column: w.Column, Delay: w.Delay}
			}
		}
	}
	return request
}

func (p *Program) stage(relation string) *Stage {
	if i := slices.IndexFunc(p.Stages, func(s *Stage) bool { return s.Relation == relation }); i >= 0 {
		return p.Stages[i]
	}
	return &Stage{}
}

func (p *Program) adopt(result *split.Result, target *Dataset) error {
	if len(result.Signature) == 0 {
		return nil
	}
	p.State = &State{Watermarks: result.Watermarks, Complete: result.Complete, Keyed: result.Keyed}
	for _, stage := range result.Stages {
		p.State.Stages = append(p.State.Stages, &Stage{
			Relation: stage.Relation, Query: stage.Query, Operator: stage.Operator, Columns: stage.Columns, Checks: p.stage(stage.Relation).Checks,
		})
	}
	var err error
	if p.State.Limits, err = stateful.ReadLimits(target.Declared.Properties); err != nil {
		return fault.At(target.Position, "%s", err)
	}
	if target.Kind == store.MaterializedView { // whose state only saves work, and so must not stop it
		p.State.Limits.MaxRows = math.MaxInt64
	}
	return nil
}

// splitStream makes a streaming program correct over many batches, or refuses it.
func (b *binder) splitStream(ctx context.Context) error {
	program := b.program
	result, err := split.Split(ctx, b.translator.DB, program.request(b.flow, b.shapes, nil))
	if remark, refused := errors.AsType[*split.Remark](err); refused {
		return fault.At(b.locate(remark), "a stream cannot have %s", remark)
	} else if err != nil {
		return err
	}
	// The warnings are of state that only grows, and whoever sets a limit knows of that.
	if _, limited := b.flow.Target.Declared.Properties[stateful.MaxRowsProperty]; !limited {
		for _, remark := range result.Warnings {
			program.Warnings.Addf(b.locate(remark), "%s; if it is meant to grow, set the table property %s", remark, stateful.MaxRowsProperty)
		}
	}
	if description := strings.Join(result.Signature, ", then "); program.CDC == nil && description != "" {
		program.Signature = description
	} else if description != "" {
		program.Signature = description + ", then " + program.Signature
	}
	if target := b.flow.Target; result.Complete && (target.Kind == store.Sink || b.flow.Kind == Merge || len(target.Flows) > 1) {
		return fault.At(b.flow.Position, "%s aggregates with no watermarked key, so its rows keep changing and need a streaming table of their own: "+
			"give it one, or group by a window of a column with a WATERMARK", b.flow.Name)
	}
	return program.adopt(result, b.flow.Target)
}

// locate finds a remark's keyword. Translation keeps no positions, so of several it
// takes the first after a stream, which is where clauses that follow FROM are.
func (b *binder) locate(remark *split.Remark) fault.Position {
	q := b.program.stage(remark.Stage).written
	if q == nil {
		return b.flow.Position
	}
	at, afterStream := q.tokens[0].Position, false
	for _, token := range q.tokens {
		if remark.Keyword != "" && token.Is(remark.Keyword) {
			if at = token.Position; afterStream {
				break
			}
		}
		afterStream = afterStream || token.Is("STREAM")
	}
	return at
}
