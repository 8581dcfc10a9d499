// Package activities adapts the engine and the catalog to Temporal.
//
// An activity finds its run by the workflow id that Temporal gives it, never by
// its input. An error's full text may quote rows, so that goes to the catalog,
// and Temporal gets a summary.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/workflows"
	"sluice/workflows/dispatch"
)

// Activities has one exported method for each activity.
type Activities struct {
	Engine     *engine.Engine
	Dispatcher *dispatch.Dispatcher
	shares     shares
}

// Record notes the state of the workflow's run.
func (a *Activities) Record(ctx context.Context, change workflows.Change) error {
	run, err := a.ownRun(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil // it never came to claim one
	} else if err != nil {
		return unavailable(err)
	}
	cause := ""
	if change.State == workflows.Failed {
		cause = fmt.Sprintf("gave up after %d attempts: %s", change.Failures, cmp.Or(run.Error, change.Cause))
	}
	return unavailable(a.Engine.Store.SetRunState(ctx, run, store.RunState(change.State), cause))
}

func (a *Activities) ownRun(ctx context.Context) (store.Run, error) {
	return a.Engine.Store.WorkflowRun(ctx, activity.GetInfo(ctx).WorkflowExecution.ID)
}

// deployed looks up what a workflow's input names. Its error is for Temporal.
func (a *Activities) deployed(ctx context.Context, name string, job bool) (store.Pipeline, error) {
	pipeline, err := a.Engine.Store.Pipeline(ctx, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return pipeline, refusal("no pipeline or job named %.130q is deployed: run `sluice deploy` on its folder first", name)
	case err != nil:
		return pipeline, unavailable(err)
	case pipeline.IsJob && !job:
		return pipeline, refusal(`%s is a job: start RunJob with {"job": %[1]q}`, name)
	case !pipeline.IsJob && job:
		return pipeline, refusal(`%s is a pipeline: start RunPipeline with {"pipeline": %[1]q}`, name)
	}
	return pipeline, nil
}

// claim starts an attempt at the workflow's run. Its error is for Temporal.
func (a *Activities) claim(ctx context.Context, pipeline store.Pipeline, continuous bool) (store.Run, error) {
	execution := activity.GetInfo(ctx).WorkflowExecution
	claim := store.Run{PipelineID: pipeline.ID, WorkflowID: execution.ID, ExecutionID: execution.RunID, Continuous: continuous}
	run, err := a.Engine.Store.ClaimRun(ctx, claim)
	if errors.Is(err, store.ErrRunActive) {
		if err = a.Dispatcher.RequireIdle(ctx, pipeline, execution.ID); err == nil { // the other's workflow has gone
			run, err = a.Engine.Store.ClaimRun(ctx, claim)
		}
	}
	if busy, ok := errors.AsType[*store.BusyError](err); ok {
		if queued, err := a.ownRun(ctx); err == nil && queued.ExecutionID == "" {
			// Should this fail, the run is settled when someone next looks at it.
			_ = a.Engine.Store.SetRunState(ctx, queued, store.RunFailed, busy.Error())
		}
		return run, refusal("%s", busy)
	}
	if err == nil && run.State.Final() && run.State != store.RunCompleted {
		return run, refusal("run %d of %s has already %s; see `sluice status %[2]s`", run.ID, pipeline.Name, run.State)
	}
	return run, unavailable(err)
}

// refusal is an error for Temporal that no retry cures.
func refusal(format string, args ...any) error {
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), string(fault.User), nil)
}

// unavailable sends the detail of an outage to the worker's log, as the catalog cannot take it.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		slog.Error("activity failed", "error", err)
	}
	return temporal.NewApplicationError("the worker cannot reach the catalog database or Temporal; see its log", string(fault.Passing))
}
