package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sluice/internal/fault"
)

// Deployment is a pipeline's or job's definition, to be stored.
type Deployment struct {
	Name  string
	IsJob bool
	// OwnerID owns the pipeline if it is new.
	OwnerID  int64
	Bundle   json.RawMessage
	Settings map[string]string
	Datasets []DeclaredDataset
	// Renew counts the deployment as a new version even if nothing changed.
	Renew bool
}

// DeclaredDataset is a dataset that a pipeline's SQL creates.
type DeclaredDataset struct {
	Name    string
	Kind    DatasetKind
	Private bool
	Comment string
	Lineage []Derivation
	// RowFilter and Masks are as for DeclarePolicies.
	RowFilter string
	Masks     map[string]string
}

// Deploy stores a definition and makes the datasets that it newly declares.
// Those that it no longer declares stay as they are. Call it in a transaction.
func (q Queries) Deploy(ctx context.Context, d Deployment) (Pipeline, error) {
	object, err := q.EnsureObject(ctx, PipelineClass.Named(d.Name), d.OwnerID)
	if err != nil {
		return Pipeline{}, err
	}
	stored, err := q.db.Exec(ctx, `
		INSERT INTO pipelines AS p (id, is_job, bundle, settings) VALUES ($1, $2, $3, coalesce($4::jsonb, '{}'))
		ON CONFLICT (id) DO UPDATE SET bundle = excluded.bundle, settings = excluded.settings, version = p.version + 1
		WHERE p.is_job = $2 AND ($5 OR (p.bundle, p.settings) IS DISTINCT FROM (excluded.bundle, excluded.settings))`,
		object.ID, d.IsJob, d.Bundle, d.Settings, d.Renew)
	if err != nil {
		return Pipeline{}, fmt.Errorf("store pipeline %s: %w", d.Name, err)
	}
	pipeline, err := q.PipelineByID(ctx, object.ID)
	if err != nil {
		return Pipeline{}, err
	}
	if pipeline.IsJob != d.IsJob {
		return Pipeline{}, fault.Userf("a pipeline and a job cannot share the name %s: rename one", d.Name)
	}
	if stored.RowsAffected() == 0 {
		return pipeline, nil
	}
	return pipeline, q.DeclareDatasets(ctx, object, d.Datasets)
}

// DeclareDatasets makes a pipeline's datasets, or updates their descriptions.
// Call it in a transaction.
func (q Queries) DeclareDatasets(ctx context.Context, pipeline Object, datasets []DeclaredDataset) error {
	for _, dataset := range datasets {
		id, err := q.declareDataset(ctx, pipeline, dataset)
		if err != nil {
			return err
		}
		if err := q.DeclarePolicies(ctx, id, dataset.RowFilter, dataset.Masks); err != nil {
			return err
		}
	}
	return nil
}

var unsafeInFolderName = regexp.MustCompile(`[^a-z0-9_/]`)

func (q Queries) declareDataset(ctx context.Context, pipeline Object, d DeclaredDataset) (int64, error) {
	existing, err := q.Dataset(ctx, d.Name)
	if err == nil {
		err = checkClaim(existing, pipeline, d)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return 0, err
	}
	object, err := q.EnsureObject(ctx, Ref{DatasetClass, d.Name}, pipeline.OwnerID)
	if err != nil {
		return 0, err
	}
	// The id keeps a new table out of the folder of a dropped one.
	folder := strings.Replace(strings.ReplaceAll(d.Name, "/", "_"), ".", "/", 2)
	location := fmt.Sprintf("%s-%d", unsafeInFolderName.ReplaceAllString(folder, "_"), object.ID)
	_, err = q.db.Exec(ctx, `
		WITH described AS (UPDATE objects SET comment = $7 WHERE id = $1 AND $7 <> ''),
		generation AS (
			INSERT INTO tables (dataset_id, location) SELECT $1, $6
			WHERE $3 <> 'view' AND NOT EXISTS (SELECT FROM datasets WHERE id = $1) RETURNING id)
		INSERT INTO datasets (id, pipeline_id, kind, private, lineage, table_id)
		VALUES ($1, $2, $3, $4, coalesce($5::jsonb, '[]'), (TABLE generation))
		ON CONFLICT (id) DO UPDATE SET pipeline_id = $2, private = $4, lineage = excluded.lineage`,
		object.ID, pipeline.ID, d.Kind, d.Private, keepColumns(d.Lineage, existing.Lineage), location, d.Comment)
	if err != nil {
		return 0, fmt.Errorf("create %s %s: %w", d.Kind, d.Name, err)
	}
	if existing.ID == 0 {
		err = q.restorePolicies(ctx, object, pipeline)
	}
	return object.ID, err
}

// checkClaim refuses a name that is taken by something else.
func checkClaim(existing Dataset, pipeline Object, d DeclaredDataset) error {
	switch {
	case existing.PipelineID != pipeline.ID && (existing.PipelineID != 0 || existing.OwnerID != pipeline.OwnerID):
		return fault.Userf("%s already belongs to another pipeline: choose another name, or drop it first", d.Name)
	case existing.Kind != d.Kind:
		return fault.Userf("%s is a %s and cannot become a %s: choose another name, or drop it first", d.Name, existing.Kind, d.Kind)
	}
	return nil
}
