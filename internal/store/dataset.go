package store

import (
	"context"
	"fmt"

	"sluice/internal/schema"
)

// DatasetKind says how a dataset is kept.
type DatasetKind string

// The kinds of dataset. A sink has a table with no rows, for its flows' positions.
const (
	StreamingTable   DatasetKind = "streaming table"
	MaterializedView DatasetKind = "materialized view"
	PlainView        DatasetKind = "view"
	Sink             DatasetKind = "sink"
)

// Dataset is a named table, view or sink.
type Dataset struct {
	Object
	PipelineID int64 // 0 once its pipeline has been dropped
	Kind       DatasetKind
	// Private datasets are for their own pipeline only.
	Private bool
	TableID int64 // the current generation; 0 for a view
	View    *View // nil for a table, and for a view until its inputs have columns
	Lineage []Derivation
}

// View is a view's definition, already translated.
type View struct {
	// SQL is DuckDB's, and names datasets by their three parts.
	SQL     string         `json:"sql"`
	Columns schema.Columns `json:"columns"`
	// Basis changes with anything that the view was made from.
	Basis string `json:"basis"`
	// Row holds the values of the FOR EACH row that made it, if one did.
	Row map[string]string `json:"row,omitempty"`
	// Refused is a later row that was not allowed to change the view.
	Refused *RefusedRow `json:"refused,omitempty"`
}

// RefusedRow waits for the pipeline's owner to accept it by deploying again.
type RefusedRow struct {
	Row        map[string]string `json:"row"`
	Deployment int64             `json:"deployment"`
}

const selectDatasets = `
	SELECT ` + objectColumns + `, coalesce(d.pipeline_id, 0), d.kind, d.private, coalesce(d.table_id, 0), d.view, d.lineage
	FROM datasets d JOIN objects o USING (id) `

// Dataset looks one dataset up by its full name.
func (q Queries) Dataset(ctx context.Context, name string) (Dataset, error) {
	dataset, err := one[Dataset](ctx, q, selectDatasets+`WHERE o.class = 'dataset' AND o.name = $1`, name)
	if err != nil {
		return Dataset{}, fmt.Errorf("table or view %s: %w", name, err)
	}
	return dataset, nil
}

// PipelineDatasets lists all that a pipeline has ever made, by name.
func (q Queries) PipelineDatasets(ctx context.Context, pipelineID int64) ([]Dataset, error) {
	return all[Dataset](ctx, q, selectDatasets+`WHERE d.pipeline_id = $1 ORDER BY o.name`, pipelineID)
}

// Datasets lists all datasets by name.
func (q Queries) Datasets(ctx context.Context) ([]Dataset, error) {
	return all[Dataset](ctx, q, selectDatasets+`ORDER BY o.name`)
}
