package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// The types of errors that are no faults, and after which the workflow tries again at once.
const (
	// Reshard comes from a Process that was given the wrong number of shards. Its detail
	// is the right one. So a pipeline without shards has no trace of them in its history.
	Reshard = "Reshard"
	// Crowded comes from a Shard whose worker already has a share of the pipeline.
	Crowded = "Crowded"
)

// ShardWork is the input of the Shard activity.
type ShardWork struct {
	Pipeline string
	Shard    int
	Attempt  int
	// Declined counts the times that a worker has answered Crowded.
	Declined int
}

// runShards keeps shards going until the function it returns is called. Process itself
// is shard 0, and does without any that is missing, so no shard's failure is the run's.
func (r *pipelineRun) runShards(ctx workflow.Context) (dismiss func()) {
	ctx, dismiss = workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: attemptTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		// Temporal's own retries cost no history.
		RetryPolicy:           &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1},
		DisableEagerExecution: true, // it would favour the worker that runs this workflow
	}))
	for shard := 1; shard < r.shards; shard++ {
		work := ShardWork{Pipeline: r.Name, Shard: shard, Attempt: r.attempts}
		workflow.Go(ctx, func(ctx workflow.Context) {
			for ; ; work.Declined++ {
				err := workflow.ExecuteActivity(ctx, shardActivity, work).Get(ctx, nil)
				if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != Crowded {
					return
				}
			}
		})
	}
	return dismiss
}
