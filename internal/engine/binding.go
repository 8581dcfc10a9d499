package engine

import (
	"context"
	"slices"

	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
)

// binding is a flow's program, and what it was bound to. It is zero until the flow has run.
type binding struct {
	program *planner.Program
	shapes  []source.Shape
	// kept describes the columns of the program's state.
	kept []string
	// growing is the input that a materialized view's program can take in parts.
	growing *planner.Input
}

// bind plans the flow again if its inputs' columns have changed.
func (x *execution) bind(ctx context.Context, shapes []source.Shape) (err error) {
	f, growing := x.flow, x.refresh.growing
	if f.program != nil && f.growing == growing && slices.EqualFunc(shapes, f.shapes, func(a, b source.Shape) bool { return a.Columns.Equal(b.Columns) }) {
		return nil
	}
	var existing schema.Columns
	if f.target != nil {
		existing = f.target.draft.Columns
	}
	var program *planner.Program
	if growing != nil {
		program, err = f.pass.plan.BindGrowing(ctx, f.lane.conn, f.Flow, shapes, growing)
	} else {
		program, err = f.pass.plan.Bind(ctx, f.lane.conn, f.Flow, shapes, existing)
	}
	if err != nil {
		return err
	}
	if misfit := f.checkpoint.misfit(f.Flow, program); misfit != "" {
		return fault.Userf("%s: undo the change, or run with --full-refresh=%s", misfit, f.progress.Target)
	}
	f.dropProgram()
	f.binding = binding{program: program, shapes: shapes, kept: program.Kept(), growing: growing}
	return nil
}

// dropProgram forgets the program and its copies of the state, which may be ahead of
// what has been committed.
func (f *flow) dropProgram() {
	for _, table := range f.program.Tables() {
		_ = table.Close(context.Background(), f.lane.conn) // or else it goes with the connection
	}
	f.binding = binding{}
}
