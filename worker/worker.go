// Package worker runs the workflows and activities of the task queue.
//
// A worker keeps nothing that another needs, so any number can run and any can
// be killed. One that is told to stop hands its pipelines over first.
package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"sluice/activities"
	"sluice/internal/engine"
	"sluice/workflows"
	"sluice/workflows/dispatch"
)

const (
	// heartbeatInterval bounds how long a cancel takes to arrive, as it comes in a heartbeat's answer.
	// Each is a write to Temporal's database, and most of what an idle stream costs.
	heartbeatInterval = 2 * time.Second
	// stickyTimeout is how long a workflow waits for its last worker, which may have died.
	stickyTimeout = time.Second
	stopTimeout   = 10 * time.Second
)

// Run works until ctx ends, which is no error.
func Run(ctx context.Context, temporal client.Client, e *engine.Engine) error {
	w := worker.New(temporal, workflows.TaskQueue, worker.Options{
		MaxHeartbeatThrottleInterval: heartbeatInterval,
		StickyScheduleToStartTimeout: stickyTimeout,
		WorkerStopTimeout:            stopTimeout,
		// A starved process is not a deadlocked workflow.
		DeadlockDetectionTimeout: 5 * time.Second,
	})
	w.RegisterWorkflow(workflows.RunPipeline)
	w.RegisterWorkflow(workflows.StreamPipeline)
	w.RegisterWorkflow(workflows.RunJob)
	w.RegisterActivity(&activities.Activities{Engine: e, Dispatcher: dispatch.New(e.Store, temporal)})

	ctx, stop := context.WithCancel(ctx)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { tidy(ctx, e) })
	defer upkeep.Wait()
	defer stop()

	interrupt := make(chan any)
	defer context.AfterFunc(ctx, func() { close(interrupt) })()
	if err := w.Run(interrupt); err != nil {
		return fmt.Errorf("run the worker: %w", err)
	}
	return nil
}
