package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/workflows"
)

const recordTimeout = 3 * time.Second

// Process makes one attempt at a pipeline's run. Only the engine beats its
// heart, so an attempt that is stuck times out.
func (a *Activities) Process(ctx context.Context, work workflows.Work) (workflows.Result, error) {
	_, leave := a.shares.enter(ctx, work.Attempt)
	defer leave()
	pipeline, err := a.deployed(ctx, work.Pipeline, false)
	if err != nil {
		return workflows.Result{}, err
	}
	run, err := a.claim(ctx, pipeline, work.Continuous)
	if err != nil {
		return workflows.Result{}, err
	}
	if run.State != store.RunCompleted { // else only the last attempt's answer was lost
		if err := a.attempt(ctx, pipeline, run, max(1, work.Shards)); err != nil {
			return workflows.Result{}, err
		}
	}
	total, err := a.total(ctx, run)
	return workflows.Result{Run: run.ID, RowsWritten: total.Written}, unavailable(err)
}

func (a *Activities) attempt(ctx context.Context, pipeline store.Pipeline, run store.Run, shards int) error {
	working, stop := untilWorkerStops(ctx)
	defer stop()
	failure := a.Engine.Lead(working, run, shards, func() { activity.RecordHeartbeat(ctx) })
	switch other, reshard := errors.AsType[*engine.ParallelismError](failure); {
	case failure == nil:
		return a.end(ctx, run, store.RunCompleted, "")
	case ctx.Err() != nil:
		return ctx.Err() // the workflow knows why, and records it
	case working.Err() != nil:
		return handOver()
	case reshard:
		return temporal.NewApplicationErrorWithOptions(other.Error(), workflows.Reshard,
			temporal.ApplicationErrorOptions{Details: []any{other.Shards}, Category: temporal.ApplicationErrorCategoryBenign})
	}
	class, state := fault.ClassOf(failure), store.RunFailed
	// The run is ours, so whoever has the lease is about to find out that theirs is over.
	if _, busy := errors.AsType[*store.BusyError](failure); busy || class == fault.Passing || class == fault.Fenced {
		state = store.RunRetrying
	}
	if err := a.end(ctx, run, state, failure.Error()); err != nil {
		return err
	}
	return temporal.NewApplicationErrorWithOptions(summarize(failure, pipeline), string(class),
		temporal.ApplicationErrorOptions{NonRetryable: state.Final()})
}

func handOver() error {
	return temporal.NewApplicationErrorWithOptions("the worker is shutting down", workflows.HandOver,
		temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

// end records the outcome here and not through the workflow, which saves
// `sluice run` two round trips to Temporal.
func (a *Activities) end(ctx context.Context, run store.Run, state store.RunState, cause string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return unavailable(a.Engine.Store.SetRunState(ctx, run, state, cause))
}

// summarize quotes no data and no secret.
func summarize(failure error, pipeline store.Pipeline) string {
	summary := "pipeline " + pipeline.Name + " could not run"
	if flows, ok := errors.AsType[*engine.FlowsError](failure); ok {
		summary = flows.Summary()
	} else if findings, ok := errors.AsType[fault.Findings](failure); ok && len(findings) > 0 && findings[0].File != "" {
		summary += " because of " + findings[0].Position.String()
	}
	return fmt.Sprintf("%.2000s; `sluice status %s` has the cause", summary, pipeline.Name)
}

func untilWorkerStops(ctx context.Context) (context.Context, context.CancelFunc) {
	working, stop := context.WithCancel(ctx)
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			stop()
		case <-working.Done():
		}
	}()
	return working, stop
}

func (a *Activities) total(ctx context.Context, run store.Run) (total store.Counters, err error) {
	flows, err := a.Engine.Store.Progress(ctx, run.ID)
	for _, flow := range flows {
		total = total.Plus(flow.Counters)
	}
	return total, err
}
