package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/store"
)

// Inspector gives the shape of an input from outside the pipeline, or
// source.Unseen.
type Inspector func(ctx context.Context, input *Input) (source.Shape, error)

// Rehearse binds every flow whose inputs' columns can be known, and reads no row.
// It returns a note on each input that it could not look at, and fault.Findings.
func (p *Plan) Rehearse(ctx context.Context, db duck.Session, inspect Inspector) (unseen []string, err error) {
	r := &rehearsal{plan: p, db: db, inspect: inspect, columns: map[*Dataset]schema.Columns{}, unknown: map[*Dataset]bool{}}
	for _, flow := range p.Flows {
		shapes, known := r.shapes(ctx, flow)
		if known {
			err := r.bind(ctx, flow, shapes)
			r.findings.Add(flow.Position, err)
			known = err == nil
		}
		r.unknown[flow.Target] = r.unknown[flow.Target] || !known
	}
	for _, dataset := range p.Datasets {
		if !r.unknown[dataset] {
			dataset.Rehearsed = r.columns[dataset]
		}
	}
	return r.unseen, r.findings.Err()
}

type rehearsal struct {
	plan    *Plan
	db      duck.Session
	inspect Inspector
	columns map[*Dataset]schema.Columns
	unknown map[*Dataset]bool
	// updated tables hold the complete result of an aggregate.
	updated  []*Dataset
	unseen   []string
	findings fault.Findings
}

func (r *rehearsal) shapes(ctx context.Context, flow *Flow) (shapes []source.Shape, known bool) {
	known = !flow.invalid
	for _, input := range flow.Inputs {
		shape, err := r.shape(ctx, input)
		if why, ok := errors.AsType[source.Unseen](err); !ok {
			r.findings.Add(input.Position, err)
		} else if note := fmt.Sprintf("%s: %s", input, why); !slices.Contains(r.unseen, note) {
			r.unseen = append(r.unseen, note)
		}
		known = known && err == nil && len(shape.Columns) > 0
		shapes = append(shapes, shape)
	}
	return shapes, known
}

func (r *rehearsal) shape(ctx context.Context, input *Input) (source.Shape, error) {
	if input.Own == nil {
		if r.plan.broken[input.Dataset] {
			return source.Shape{}, nil
		}
		return r.inspect(ctx, input)
	}
	if input.Stream && !input.Changes && (input.Own.receivesUpdates() || slices.Contains(r.updated, input.Own)) {
		return source.Shape{}, NotAppendOnly(r.plan.Short(input.Dataset))
	}
	if r.unknown[input.Own] {
		return source.Shape{}, nil
	}
	return input.ShapeOf(r.columns[input.Own]), nil
}

// ShapeOf is what the input reads from a dataset with these columns.
func (in *Input) ShapeOf(columns schema.Columns) source.Shape {
	columns = columns.Visible()
	for i := range columns {
		columns[i].Comment, columns[i].NotNull = "", false
	}
	if in.Changes && len(columns) > 0 {
		columns = append(columns, lake.ChangeColumns...)
	}
	return source.Shape{Columns: columns}
}

// NotAppendOnly is the refusal to stream a table whose rows change.
func NotAppendOnly(table string) error {
	return fault.Userf("%s receives updates, and STREAM reads only tables that grow: "+
		"read it in a materialized view, or read its changes with STREAM table_changes('%[1]s')", table)
}

func (d *Dataset) receivesUpdates() bool {
	return d.Kind == store.MaterializedView || slices.ContainsFunc(d.Flows, func(f *Flow) bool { return f.Kind == Merge })
}

func (r *rehearsal) bind(ctx context.Context, flow *Flow, shapes []source.Shape) error {
	program, err := r.plan.Bind(ctx, r.db, flow, shapes, r.columns[flow.Target])
	if err != nil {
		return err
	}
	r.plan.Warnings = append(r.plan.Warnings, program.Warnings...)
	if program.Updates() {
		r.updated = append(r.updated, flow.Target)
	}
	if flow.Kind != DefineViews {
		r.columns[flow.Target], err = r.columns[flow.Target].Extended(program.TargetColumns())
		return err
	}
	views, err := flow.Loop.Views(sampleRow(program.Output().Columns, "0"))
	for _, view := range views {
		body, err := r.plan.ViewFlow(ctx, r.db, view)
		if err == nil {
			_, err = r.plan.BindView(ctx, r.db, body, flow, shapes)
		}
		r.findings.Add(flow.Position, err)
	}
	return err
}
