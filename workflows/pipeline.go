package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// heartbeatTimeout is most of the time that a crash costs.
	heartbeatTimeout = 6 * time.Second
	// attemptTimeout only satisfies Temporal: heartbeats show that work goes on.
	attemptTimeout = 365 * 24 * time.Hour

	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// triggeredAttempts lets a triggered run wait out about a minute and a half.
	triggeredAttempts = 8
	// healthyAfter is how long a stream must run for its earlier failures to be forgotten.
	// Were it longer, a few unrelated faults in a row would each cost the longest wait.
	healthyAfter = 3 * time.Second
	// attemptsPerExecution bounds a stream's history.
	attemptsPerExecution = 100
)

// Work is the input of the Process activity.
type Work struct {
	Pipeline   string
	Continuous bool
	// Shards is how many the workflow keeps going, if more than one. They have the same Attempt.
	Shards  int `json:",omitempty"`
	Attempt int
}

// RunPipeline processes all that the pipeline's sources hold now.
func RunPipeline(ctx workflow.Context, input Input) (Result, error) {
	return runPipeline(ctx, input, false)
}

// StreamPipeline keeps the pipeline's tables current until it is cancelled.
func StreamPipeline(ctx workflow.Context, input Input) error {
	_, err := runPipeline(ctx, input, true)
	return err
}

type pipelineRun struct {
	*control
	continuous bool
	shards     int
	attempts   int
}

func runPipeline(ctx workflow.Context, input Input, continuous bool) (Result, error) {
	name, err := nameIn(input, "pipeline")
	if err != nil {
		return Result{}, err
	}
	control, err := newControl(ctx, name)
	if err != nil {
		return Result{}, err
	}
	run := &pipelineRun{control: control, continuous: continuous}
	for ; ; run.attempts++ {
		run.waitOutPause(ctx)
		if ctx.Err() != nil {
			return Result{}, run.stop(ctx)
		}
		// No activity is running and no pause is wanted, so there is nothing to carry over.
		if continuous && (run.attempts >= attemptsPerExecution || workflow.GetInfo(ctx).GetContinueAsNewSuggested()) {
			return Result{}, workflow.NewContinueAsNewError(ctx, StreamPipeline, input)
		}
		result, err := run.attempt(ctx)
		if err == nil {
			run.Status = Status{Name: name, State: Completed}
			return result, nil
		}
		if err := run.recover(ctx, err); err != nil {
			return Result{}, err
		}
	}
}

func (r *pipelineRun) waitOutPause(ctx workflow.Context) {
	if r.pauseWanted && ctx.Err() == nil {
		r.record(ctx, Paused)
		_ = workflow.Await(ctx, func() bool { return !r.pauseWanted }) // fails only on a cancel
	}
}

// attempt runs the activity until it ends, or has wound down for a pause or a cancel.
func (r *pipelineRun) attempt(ctx workflow.Context) (result Result, err error) {
	r.State = Running
	activityCtx, interrupt := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: attemptTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}))
	started := workflow.Now(ctx)
	work := workflow.ExecuteActivity(activityCtx, processActivity, Work{r.Name, r.continuous, r.shards, r.attempts})
	defer r.runShards(activityCtx)()
	if workflow.Await(ctx, func() bool { return work.IsReady() || r.pauseWanted }) == nil && !work.IsReady() {
		interrupt()
	}
	err = work.Get(ctx, &result)
	if r.continuous && workflow.Now(ctx).Sub(started) > healthyAfter {
		r.Failures, r.Cause = 0, ""
	}
	return result, err
}

// recover waits until the next attempt is due, or returns the error that ends the workflow.
func (r *pipelineRun) recover(ctx workflow.Context, err error) error {
	failure, reported := errors.AsType[*temporal.ApplicationError](err)
	if temporal.IsCanceledError(err) || reported && failure.Type() == HandOver {
		return nil
	}
	if reported && failure.Type() == Reshard {
		return failure.Details(&r.shards)
	}
	r.Failures++
	r.Cause = "its worker stopped answering"
	if reported {
		r.Cause = failure.Message()
	}
	switch {
	case reported && failure.NonRetryable():
		r.State = Failed // the activity has recorded it
		return failure
	case !r.continuous && r.Failures >= triggeredAttempts:
		r.record(ctx, Failed)
		return temporal.NewNonRetryableApplicationError(fmt.Sprintf("gave up after %d attempts: %s", r.Failures, r.Cause), "GaveUp", nil)
	case reported:
		r.State = Retrying
		_, _ = workflow.AwaitWithTimeout(ctx, backoff(r.Failures), func() bool { return r.pauseWanted }) // fails only on a cancel
	}
	return nil
}

func backoff(failures int) time.Duration {
	return min(firstBackoff<<min(failures-1, 10), maxBackoff)
}
