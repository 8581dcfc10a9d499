package store

import (
	"context"
	"fmt"
)

// ViewChange defines one of a pipeline's views, making it if it is new.
type ViewChange struct {
	Name    string
	Comment string
	View    View
	Lineage []Derivation
}

func (q Queries) changeViews(ctx context.Context, pipelineID int64, changes []ViewChange) error {
	if len(changes) == 0 {
		return nil
	}
	pipeline, err := q.PipelineByID(ctx, pipelineID)
	if err != nil {
		return err
	}
	for _, change := range changes {
		declared := DeclaredDataset{Name: change.Name, Kind: PlainView, Comment: change.Comment, Lineage: change.Lineage}
		id, err := q.declareDataset(ctx, pipeline.Object, declared)
		if err != nil {
			return err
		}
		if _, err := q.db.Exec(ctx, `UPDATE datasets SET view = $2 WHERE id = $1`, id, change.View); err != nil {
			return fmt.Errorf("define view %s: %w", change.Name, err)
		}
	}
	return nil
}
