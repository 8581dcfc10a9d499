package planner

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/cdc"
	"sluice/internal/duck"
	"sluice/internal/lineage"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// lineageOf lists what each flow reads. Its columns are known only once it is bound.
func lineageOf(flows ...*Flow) []store.Derivation {
	var derivations []store.Derivation
	for _, flow := range flows {
		for _, input := range flow.Inputs {
			if derivation := (store.Derivation{Flow: flow.Name, Input: input.String()}); !slices.ContainsFunc(derivations, derivation.SameEdge) {
				derivations = append(derivations, derivation)
			}
		}
	}
	return derivations
}

// Lineage says from which columns of its inputs a flow computes each of its
// target's. The program is what Bind gave for the flow and the shapes.
func (p *Program) Lineage(ctx context.Context, db duck.Session, flow *Flow, shapes []source.Shape) ([]store.Derivation, error) {
	tables := map[string]lineage.Relation{}
	for i, input := range flow.Inputs {
		name := input.Relation
		if input.ColumnsOnly {
			name = input.Dataset
		}
		tables[sqltree.Fold(name)] = lineage.Input(input.String(), slices.Concat(shapes[i].Columns, shapes[i].Hidden).Names())
	}
	trace := func(sql string) (lineage.Relation, error) {
		tree, err := sqltree.Parse(ctx, db, sql)
		return lineage.Trace(tree, tables), err
	}
	var err error
	for _, stage := range p.Stages {
		if tables[stage.Relation], err = trace(stage.SQL); err != nil {
			return nil, err
		}
	}
	columns := tables[p.Output().Relation]
	if p.CDC != nil {
		if columns, err = trace(mergedColumns(p.CDC) + " FROM " + p.Output().Relation); err != nil {
			return nil, err
		}
	}
	derivations := lineageOf(flow)
	for i, derivation := range derivations {
		derivations[i].Columns = columns.From(derivation.Input)
	}
	return derivations, nil
}

// mergedColumns is a select list of what AUTO CDC puts into each visible column.
func mergedColumns(spec *cdc.Spec) string {
	items := make([]string, len(spec.Columns))
	for i, column := range spec.Columns {
		items[i] = spec.Values[i] + " AS " + column.Quoted()
	}
	if spec.History {
		items = append(items, spec.Sequence+" AS "+schema.QuoteName(cdc.StartColumn), spec.Sequence+" AS "+schema.QuoteName(cdc.EndColumn))
	}
	return "SELECT " + strings.Join(items, ", ")
}
