package workflows

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"
)

// These tests skip time, for the decisions that take minutes to show. Those in
// tools/sluice run the workflows on a real server with the real activities.

var (
	outage   = temporal.NewApplicationError("the broker is away", "passing")
	mistake  = temporal.NewNonRetryableApplicationError("flow a failed", "user", nil)
	handOver = temporal.NewApplicationError("the worker is shutting down", HandOver)
)

type rehearsal struct {
	*testsuite.TestWorkflowEnvironment
	attempts int
	recorded []State
}

// rehearse gives each attempt the next outcome, and the last one from then on.
func rehearse(outcomes ...error) *rehearsal {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	r := &rehearsal{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	r.RegisterActivityWithOptions(func(context.Context, Work) (Result, error) {
		r.attempts++
		return Result{}, outcomes[min(r.attempts, len(outcomes))-1]
	}, activity.RegisterOptions{Name: processActivity})
	r.RegisterActivityWithOptions(func(_ context.Context, change Change) error {
		r.recorded = append(r.recorded, change.State)
		return nil
	}, activity.RegisterOptions{Name: recordActivity})
	return r
}

func TestRunPipeline_Retries(t *testing.T) {
	for name, c := range map[string]struct {
		outcomes []error
		attempts int
		waited   time.Duration
		failure  string
		recorded []State
	}{
		"a user's error is final":         {[]error{mistake}, 1, 0, "flow a failed", nil},
		"an outage is waited out":         {[]error{outage, outage, nil}, 3, 3 * time.Second, "", nil},
		"but not for ever":                {[]error{outage}, 8, 91 * time.Second, "gave up after 8 attempts: the broker is away", []State{Failed}},
		"hand-overs are free of all cost": {append(slices.Repeat([]error{handOver}, 20), nil), 21, 0, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(c.outcomes...)
			began := r.Now()
			r.ExecuteWorkflow(RunPipeline, PipelineInput("p"))
			if err := r.GetWorkflowError(); (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("ended with %v, want %q", err, c.failure)
			}
			if waited := r.Now().Sub(began); r.attempts != c.attempts || waited != c.waited || !slices.Equal(r.recorded, c.recorded) {
				t.Errorf("%d attempts in %s, recording %v; want %d in %s, recording %v", r.attempts, waited, r.recorded, c.attempts, c.waited, c.recorded)
			}
		})
	}
}

func TestStreamPipeline_RetriesForEverInBoundedHistory(t *testing.T) {
	r := rehearse(outage)
	var status Status
	r.RegisterDelayedCallback(func() {
		answer, err := r.QueryWorkflow(StatusQuery)
		if err != nil || answer.Get(&status) != nil {
			t.Errorf("query: %v", err)
		}
	}, 10*time.Minute)
	r.ExecuteWorkflow(StreamPipeline, PipelineInput("p"))
	if _, goesOn := errors.AsType[*workflow.ContinueAsNewError](r.GetWorkflowError()); !goesOn || r.attempts != attemptsPerExecution {
		t.Errorf("ended with %v after %d attempts", r.GetWorkflowError(), r.attempts)
	}
	if status.State != Retrying || status.Cause != "the broker is away" {
		t.Errorf("meanwhile its status was %+v", status)
	}
}

func TestStreamPipeline_PausesAndStopsBetweenAttempts(t *testing.T) {
	r := rehearse(outage)
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(PauseSignal, nil) }, 2*time.Second)
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Hour)
	r.ExecuteWorkflow(StreamPipeline, PipelineInput("p"))
	if !temporal.IsCanceledError(r.GetWorkflowError()) || r.attempts != 2 || !slices.Equal(r.recorded, []State{Paused, Stopped}) {
		t.Errorf("ended with %v after %d attempts, recording %v", r.GetWorkflowError(), r.attempts, r.recorded)
	}
}
