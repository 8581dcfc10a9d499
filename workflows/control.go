package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// CallAttempts lets a short activity wait out about a minute.
const CallAttempts = 7

// Change asks the Record activity to note a workflow's state in the catalog.
type Change struct {
	State State
	// Cause is used unless the catalog has a fuller one.
	Cause    string
	Failures int
}

// control is a workflow's side of the status query and the pause and resume signals.
type control struct {
	Status
	pauseWanted bool
}

func newControl(ctx workflow.Context, name string) (*control, error) {
	c := &control{Status: Status{Name: name, State: Running}}
	signals := workflow.NewSelector(ctx)
	for _, signal := range []string{PauseSignal, ResumeSignal} {
		signals.AddReceive(workflow.GetSignalChannel(ctx, signal), func(channel workflow.ReceiveChannel, _ bool) {
			channel.Receive(ctx, nil)
			c.pauseWanted = signal == PauseSignal
		})
	}
	for signals.HasPending() {
		signals.Select(ctx)
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			signals.Select(ctx)
		}
	})
	return c, workflow.SetQueryHandler(ctx, StatusQuery, func() (Status, error) { return c.Status, nil })
}

// record notes a state, even after a cancel. Should the catalog stay out of
// reach, it learns of a closed workflow from Temporal later.
func (c *control) record(ctx workflow.Context, state State) {
	c.State = state
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := call(ctx, recordActivity, Change{state, c.Cause, c.Failures}).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("record the run's state", "error", err)
	}
}

// stop ends a cancelled workflow.
func (c *control) stop(ctx workflow.Context) error {
	c.record(ctx, Stopped)
	return temporal.NewCanceledError()
}

// call starts a short activity, which Temporal retries through a brief outage.
func call(ctx workflow.Context, activity string, arguments ...any) workflow.Future {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 30 * time.Second,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: CallAttempts},
	})
	return workflow.ExecuteActivity(ctx, activity, arguments...)
}

// reason returns the activity's own error, without Temporal's wrapping.
func reason(err error) error {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure
	}
	return err
}

// causeOf says in a few words why a child workflow did not complete.
func causeOf(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return "its run was stopped"
}
