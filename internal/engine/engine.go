// Package engine runs pipelines.
//
// A run holds the pipeline's lease and repeats one step: take a bounded slice from
// each input that has one, run the flows in graph order on drafts of their tables,
// and commit rows and positions together. Every flow has its own position in each
// of its inputs, so one that fails, lags or is added later needs nothing special.
//
// All that the engine holds in memory is a cache of the catalog. A flow that fails
// drops its part of that cache; a commit that fails ends the attempt and drops all
// of it.
//
// With parallelism, the run that holds the lease is still the only one to commit. It
// divides a source's next slice into parts, shards run the stateless flows on those
// and write files, and a flow adopts the files in source order in place of running its
// program. Whatever a shard cannot do, or may have done differently, the flow does itself.
package engine

import (
	"context"
	"errors"
	"time"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/planner"
	"sluice/internal/secret"
	"sluice/internal/store"
)

// DefaultMemoryBytes bounds each pipeline's DuckDB, which spills to disk past it.
const DefaultMemoryBytes = duck.DefaultInstanceBytes

// Engine runs any number of pipelines at once, each in a DuckDB of its own.
type Engine struct {
	Store   *store.Store
	Lake    *lake.Lake
	Access  *access.Authorizer
	Secrets *secret.Vault
	// ScratchDir takes downloads and spilled rows while a pipeline runs.
	ScratchDir string
	// Memory is shared by the pipelines that are running.
	Memory duck.Budget
	// Rewire, if set, changes each plan before it runs. A pipeline's own tests put
	// their input and their sinks in with it.
	Rewire func(*planner.Plan) error
	// Stepped, if set, is told how long each step that did work took, with its commit.
	Stepped func(took time.Duration)
}

// Run processes all that a pipeline's sources hold or, for a continuous run, goes
// on until ctx ends. It calls alive at least once a second while it holds the
// lease. Flows that failed come as a *FlowsError, and fault.ClassOf says whether
// another attempt could help. It uses no shards, whatever the pipeline's parallelism.
func (e *Engine) Run(ctx context.Context, run store.Run, alive func()) error {
	return e.Lead(ctx, run, 0, alive)
}

// Lead is Run for a caller that has Serve called for the shards from 1 to before shards.
// It ends with a *ParallelismError if that is not the pipeline's number.
func (e *Engine) Lead(ctx context.Context, run store.Run, shards int, alive func()) error {
	pipeline, err := e.Store.PipelineByID(ctx, run.PipelineID)
	if err != nil {
		return err
	}
	lease, err := e.Store.AcquireLease(ctx, pipeline, run.WorkflowID)
	if err != nil {
		return err
	}
	defer lease.Release()
	watcher := &watcher{lease: lease, alive: alive}
	ctx, stop := watcher.start(ctx)
	defer stop()
	if shards > 1 {
		if err := e.Store.ClearParts(ctx, pipeline.ID); err != nil {
			return err
		}
		defer e.serveBeside(ctx, pipeline.ID)()
	}
	for {
		err := e.runDeployment(ctx, run, shards, watcher)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !errors.Is(err, store.ErrRedeployed) && !errors.Is(err, errRevoked) {
			return err
		}
	}
}

// runDeployment runs the pipeline as it is deployed now.
func (e *Engine) runDeployment(ctx context.Context, run store.Run, shards int, watcher *watcher) error {
	u, err := e.openUpdate(ctx, run, watcher, "")
	if err != nil {
		return err
	}
	defer u.close()
	if u.shards = shards; shards > 0 && shards != u.plan.Parallelism {
		return &ParallelismError{u.plan.Parallelism}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher.follow(u.pipeline.Version, cancel)
	defer watcher.follow(0, nil)
	go u.permits.watch(ctx, cancel)

	err = u.run(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	u.logEnd(ctx, err)
	return err
}
