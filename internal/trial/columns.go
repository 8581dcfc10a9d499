package trial

import (
	"context"
	"slices"

	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/source"
)

// typeInputs settles each input's columns. One of the pipeline's own tables has those
// that its flows would give it, where that can be known.
func (t *trial) typeInputs(ctx context.Context) error {
	var findings fault.Findings
	var filled []*planner.Flow
	for _, in := range t.inputs {
		if in.own == nil {
			findings.Add(fault.Position{}, in.settleColumns())
		} else {
			filled = append(filled, in.own.Flows...)
		}
	}
	columns, unknown := map[*planner.Dataset]schema.Columns{}, map[*planner.Dataset]bool{}
	settle := func(dataset *planner.Dataset) {
		if unknown[dataset] {
			columns[dataset] = slices.DeleteFunc(slices.Clone(dataset.Declared.Columns), func(c schema.Column) bool { return c.Type.Kind == "" })
		}
		if in := t.inputs[dataset.Name]; in != nil {
			in.columns = columns[dataset].Visible()
			findings.Add(fault.Position{}, in.settleColumns())
			columns[dataset] = in.columns
		}
	}
	flows := t.plan.Upstream(filled)
	for i, flow := range flows {
		program := t.plan.TryBind(ctx, t.db, flow, columns, func(read *planner.Input) source.Shape { return t.shape(ctx, read) })
		if unknown[flow.Target] = unknown[flow.Target] || program == nil; program != nil {
			columns[flow.Target], _ = columns[flow.Target].Extended(program.TargetColumns()) // if they clash, the rows show them
		}
		if !slices.ContainsFunc(flows[i+1:], func(later *planner.Flow) bool { return later.Target == flow.Target }) {
			settle(flow.Target)
		}
	}
	for _, dataset := range t.plan.Datasets {
		if len(dataset.Flows) == 0 {
			unknown[dataset] = true
			settle(dataset)
		}
	}
	return findings.Err()
}

func (t *trial) shape(ctx context.Context, read *planner.Input) source.Shape {
	in := t.inputs[t.inputName(read)]
	if in.folder != "" {
		return t.describe(ctx, in.standIn(read.Source))
	}
	return read.ShapeOf(in.columns)
}

// settleColumns adds, to the columns that are known already, those that the test names.
func (in *input) settleColumns() error {
	known := len(in.columns) > 0
	var rows []project.Value
	for _, given := range in.given {
		if in.folder == "" && len(given.Files)+len(given.Copies) > 0 {
			return fault.At(given.Position, "only read_files takes files: give %s rows", given.Name)
		}
		for _, column := range given.Columns {
			if i := in.columns.Index(column.Name); i >= 0 {
				in.columns[i].Type = column.Type.Stored()
			} else {
				in.columns = append(in.columns, schema.Column{Name: column.Name, Type: column.Type.Stored()})
			}
		}
		rows = append(rows, given.Rows...)
	}
	for _, column := range inferColumns(rows) {
		if !known && in.columns.Index(column.Name) < 0 {
			in.columns = append(in.columns, column)
		}
	}
	if len(in.given) > 0 && len(in.columns) == 0 && in.folder == "" {
		return fault.At(in.given[0].Position, "no row shows the columns of %s: write them as {columns: 'id INT, name STRING'}", in.given[0].Name)
	}
	return nil
}
