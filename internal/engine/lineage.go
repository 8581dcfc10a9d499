package engine

import (
	"context"
	"maps"
	"slices"

	"sluice/internal/planner"
	"sluice/internal/store"
)

// traced is the lineage of the program that a flow last ran.
type traced struct {
	program *planner.Program
	lineage []store.Derivation
}

// storeLineage adds a newly bound flow's column lineage to the step's commit,
// unless the catalog has it. A view's is stored with the view.
func (f *flow) storeLineage(ctx context.Context) error {
	if f.target == nil || f.traced.program == f.program {
		return nil
	}
	lineage, err := f.program.Lineage(ctx, f.lane.conn, f.Flow, f.shapes)
	if err != nil {
		return err
	}
	stored := f.traced.lineage
	if f.traced.program == nil {
		stored = slices.DeleteFunc(slices.Clone(f.target.dataset.Lineage), func(d store.Derivation) bool { return d.Flow != f.Name })
	}
	same := func(a, b store.Derivation) bool {
		return a.SameEdge(b) && maps.EqualFunc(a.Columns, b.Columns, slices.Equal)
	}
	if !slices.EqualFunc(lineage, stored, same) {
		f.lane.commit.Lineage = append(f.lane.commit.Lineage, store.LineageChange{DatasetID: f.target.dataset.ID, Flow: f.Name, Lineage: lineage})
	}
	f.traced = traced{f.program, lineage}
	return nil
}
