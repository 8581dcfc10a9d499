package api

import (
	"context"
	"fmt"
	"sync"

	"sluice/internal/dashboard"
	"sluice/internal/duck"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/store"
)

// definition is what one deployment's files say. Nothing changes it once it is read.
type definition struct {
	version int64
	bundle  project.Bundle
	// plan is nil for a job.
	plan       *planner.Plan
	dashboards []*dashboard.Dashboard
}

// definitions keeps the latest definition of each pipeline, as pages poll.
type definitions struct {
	mu   sync.Mutex
	byID map[int64]*definition
}

func (d *definitions) of(ctx context.Context, pipeline store.Pipeline) (*definition, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.byID[pipeline.ID]; known != nil && known.version == pipeline.Version {
		return known, nil
	}
	// What is kept must not be cut short by one caller hanging up.
	read, err := readDefinition(context.WithoutCancel(ctx), pipeline)
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", pipeline.Name, err)
	}
	if d.byID == nil {
		d.byID = map[int64]*definition{}
	}
	d.byID[pipeline.ID] = read
	return read, nil
}

func readDefinition(ctx context.Context, pipeline store.Pipeline) (*definition, error) {
	bundle, err := project.Decode(pipeline.Name, pipeline.Bundle)
	d := &definition{version: pipeline.Version, bundle: bundle}
	if err != nil || pipeline.IsJob {
		return d, err
	}
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// Deploying has reported the mistakes. One that remains, such as a setting that
	// only runs are given, must not hide the parts that are right.
	d.plan, _ = planner.Build(ctx, db, d.bundle, pipeline.Settings)
	d.dashboards, _ = dashboard.Parse(ctx, db, d.bundle)
	return d, nil
}
