package planner

import (
	"context"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/source"
	"sluice/internal/store"
)

// BindView gives the stored form of a DefineView flow's view. The columns of what
// it reads come from the shapes of owner's inputs; owner is the flow itself, or the
// FOR EACH that made it.
func (p *Plan) BindView(ctx context.Context, db duck.Session, view, owner *Flow, shapes []source.Shape) (store.ViewChange, error) {
	own := make([]source.Shape, len(view.Inputs))
	for i, input := range view.Inputs {
		at := slices.IndexFunc(owner.Inputs, func(in *Input) bool { return in.Dataset == input.Dataset })
		if at < 0 {
			return store.ViewChange{}, fault.At(input.Position, "a row of FOR EACH cannot choose the table that its view reads")
		}
		own[i] = shapes[at]
	}
	program, err := p.Bind(ctx, db, view, own, nil)
	if err != nil {
		return store.ViewChange{}, err
	}
	lineage, err := program.Lineage(ctx, db, view, own)
	if err != nil {
		return store.ViewChange{}, err
	}
	relations := map[string]string{}
	for _, stage := range program.Stages {
		relations[stage.Relation] = stage.Over(relations)
	}
	return store.ViewChange{
		Name: view.Target.Name, Comment: view.Target.Declared.Comment, Lineage: lineage,
		View: store.View{SQL: relations[program.Output().Relation], Columns: program.Output().Columns},
	}, nil
}

// Declarations describes the pipeline's datasets for the catalog.
func (p *Plan) Declarations() []store.DeclaredDataset {
	declared := make([]store.DeclaredDataset, len(p.Datasets))
	for i, dataset := range p.Datasets {
		declared[i] = store.DeclaredDataset{
			Name: dataset.Name, Kind: dataset.Kind, Private: dataset.Declared.Private,
			Comment: dataset.Declared.Comment, Lineage: lineageOf(dataset.Flows...),
			RowFilter: dataset.rowFilter, Masks: dataset.masks,
		}
	}
	return declared
}
