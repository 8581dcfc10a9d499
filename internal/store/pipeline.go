package store

import (
	"context"
	"encoding/json"
	"fmt"
)

// Pipeline is a deployed pipeline or job.
type Pipeline struct {
	Object
	IsJob bool
	// Bundle is its folder: a project.Bundle.
	Bundle json.RawMessage
	// Settings were given with --set at deploy.
	Settings map[string]string
	// Version counts deployments that changed something.
	Version int64
}

const selectPipelines = `
	SELECT ` + objectColumns + `, p.is_job, p.bundle, p.settings, p.version
	FROM pipelines p JOIN objects o USING (id) `

// Pipeline looks a pipeline or job up by name.
func (q Queries) Pipeline(ctx context.Context, name string) (Pipeline, error) {
	pipeline, err := one[Pipeline](ctx, q, selectPipelines+`WHERE o.class = 'pipeline' AND o.name = lower($1)`, name)
	if err != nil {
		return Pipeline{}, fmt.Errorf("pipeline %s: %w", name, err)
	}
	return pipeline, nil
}

// PipelineByID looks a pipeline or job up by its id.
func (q Queries) PipelineByID(ctx context.Context, id int64) (Pipeline, error) {
	pipeline, err := one[Pipeline](ctx, q, selectPipelines+`WHERE id = $1`, id)
	if err != nil {
		return Pipeline{}, fmt.Errorf("pipeline %d: %w", id, err)
	}
	return pipeline, nil
}

// Pipelines lists all pipelines and jobs by name.
func (q Queries) Pipelines(ctx context.Context) ([]Pipeline, error) {
	return all[Pipeline](ctx, q, selectPipelines+`ORDER BY o.name`)
}
