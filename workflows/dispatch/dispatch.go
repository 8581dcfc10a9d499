// Package dispatch starts, stops and schedules the workflows, and keeps the
// catalog's runs in step with what Temporal knows of them.
//
// A run's overrides and refresh wait in the catalog under a workflow id that
// nobody can guess, so they reach only the workflow started for them.
package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/workflows"
)

const (
	// startAllowance is how long a queued run may be unknown to Temporal.
	startAllowance  = 5 * time.Second
	describeTimeout = 2 * time.Second
)

// ErrNeedsDev refuses what would outlast a stack that was started for one command.
var ErrNeedsDev = fault.Userf("streams and schedules need a stack that stays up: run `sluice dev` in another terminal, or set SLUICE_URL")

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Store *store.Store
	// Temporal returns a client. A local stack first starts what the pipeline needs.
	Temporal func(context.Context, store.Pipeline) (client.Client, error)
	// Transient means that Temporal ends with the present commands and keeps nothing.
	Transient bool
}

// New returns a Dispatcher for a Temporal server that stays up.
func New(catalog *store.Store, temporal client.Client) *Dispatcher {
	return &Dispatcher{Store: catalog, Temporal: func(context.Context, store.Pipeline) (client.Client, error) { return temporal, nil }}
}

// workflowFor returns a workflow's type and input.
func workflowFor(pipeline store.Pipeline, continuous bool) (string, workflows.Input) {
	switch {
	case pipeline.IsJob:
		return "RunJob", workflows.JobInput(pipeline.Name)
	case continuous:
		return "StreamPipeline", workflows.PipelineInput(pipeline.Name)
	default:
		return "RunPipeline", workflows.PipelineInput(pipeline.Name)
	}
}

// Start records a run and starts its workflow. Its error is a *store.BusyError
// if the pipeline has a run already.
func (d *Dispatcher) Start(ctx context.Context, pipeline store.Pipeline, run store.Run) (store.Run, error) {
	if run.Continuous && d.Transient {
		return store.Run{}, ErrNeedsDev
	}
	if err := d.RequireIdle(ctx, pipeline, ""); err != nil {
		return store.Run{}, err
	}
	temporal, err := d.Temporal(ctx, pipeline)
	if err != nil {
		return store.Run{}, err
	}
	run.PipelineID, run.WorkflowID = pipeline.ID, pipeline.Name+"-"+strings.ToLower(rand.Text()[:16])
	if run, err = d.Store.QueueRun(ctx, run); err != nil {
		return store.Run{}, fmt.Errorf("queue a run of %s: %w", pipeline.Name, err)
	}
	kind, input := workflowFor(pipeline, run.Continuous)
	options := client.StartWorkflowOptions{ID: run.WorkflowID, TaskQueue: workflows.TaskQueue}
	if _, err := temporal.ExecuteWorkflow(ctx, options, kind, input); err != nil {
		err = fault.Publicf(err, "could not start the workflow in Temporal")
		return store.Run{}, errors.Join(err, d.Store.SetRunState(context.WithoutCancel(ctx), run, store.RunFailed, err.Error()))
	}
	return run, nil
}

// RequireIdle returns a *store.BusyError if a live workflow has an open run of
// the pipeline, other than a run queued for the workflow given.
func (d *Dispatcher) RequireIdle(ctx context.Context, pipeline store.Pipeline, workflowID string) error {
	runs, err := d.Store.OpenRuns(ctx, pipeline.ID)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.Suspended || run.ExecutionID == "" && run.WorkflowID == workflowID {
			continue
		}
		if run, err = d.Settle(ctx, pipeline, run); err != nil {
			return err
		} else if !run.State.Final() {
			return fault.As(fault.User, &store.BusyError{Pipeline: pipeline.Name, Holder: run.WorkflowID})
		}
	}
	return nil
}

// Settle returns a run as it really is. It starts a lost stream again, ends any
// other run whose workflow is gone, and shows one that no worker has as queued.
// On an error it returns the run as given.
func (d *Dispatcher) Settle(ctx context.Context, pipeline store.Pipeline, run store.Run) (store.Run, error) {
	if run.State.Final() || run.Suspended || run.ExecutionID == "" && time.Since(run.StartedAt) < startAllowance {
		return run, nil
	}
	status, activities, err := d.describe(ctx, pipeline, run)
	if err != nil {
		return run, err
	}
	state, cause := store.RunFailed, "its workflow ended without recording why; see it in Temporal"
	switch status {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_PAUSED:
		working := len(activities) > 0 && activities[0].GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED
		if run.State == store.RunRunning && !working && !pipeline.IsJob {
			run.State = store.RunQueued
		}
		return run, nil
	case enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED:
		if run.Continuous && !d.Transient {
			return run, d.restoreStream(ctx, pipeline, run)
		}
		cause = "Temporal no longer knows its workflow; no data is lost: start it again"
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		state, cause = store.RunStopped, "its workflow was ended in Temporal"
	}
	if err := d.Store.SetRunState(ctx, run, state, cause); err != nil {
		return run, err
	}
	settled, err := d.Store.Run(ctx, pipeline.ID, run.ID)
	if err != nil {
		return run, err
	}
	return settled, nil
}

// describe gives the unspecified status for a workflow that Temporal does not know.
func (d *Dispatcher) describe(ctx context.Context, pipeline store.Pipeline, run store.Run) (enums.WorkflowExecutionStatus, []*workflow.PendingActivityInfo, error) {
	temporal, err := d.Temporal(ctx, pipeline)
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	described, err := temporal.DescribeWorkflow(ctx, run.WorkflowID, execution(run))
	if isNotFound(err) {
		return enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED, nil, nil
	} else if err != nil {
		return 0, nil, fault.Publicf(err, "could not ask Temporal about workflow %s", run.WorkflowID)
	}
	info := described.RawResponse.GetWorkflowExecutionInfo()
	if kind, _ := workflowFor(pipeline, run.Continuous); info.GetType().GetName() != kind { // its id was used again
		return enums.WORKFLOW_EXECUTION_STATUS_TERMINATED, nil, nil
	}
	return info.GetStatus(), described.RawResponse.GetPendingActivities(), nil
}

// execution is the run id to address: for a stream, whichever is the latest.
func execution(run store.Run) string {
	if run.Continuous {
		return ""
	}
	return run.ExecutionID
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// Stop asks a run's workflow to end cleanly, and does not wait for that.
func (d *Dispatcher) Stop(ctx context.Context, pipeline store.Pipeline, run store.Run) error {
	if run.Suspended {
		return d.Store.StopSuspended(ctx, run)
	}
	return d.tell(ctx, pipeline, run, func(temporal client.Client) error {
		return temporal.CancelWorkflow(ctx, run.WorkflowID, execution(run))
	})
}

// Signal sends a run's workflow the pause or the resume signal.
func (d *Dispatcher) Signal(ctx context.Context, pipeline store.Pipeline, run store.Run, signal string) error {
	return d.tell(ctx, pipeline, run, func(temporal client.Client) error {
		return temporal.SignalWorkflow(ctx, run.WorkflowID, execution(run), signal, nil)
	})
}

// tell takes a workflow that has ended for no error: Settle reports that.
func (d *Dispatcher) tell(ctx context.Context, pipeline store.Pipeline, run store.Run, send func(client.Client) error) error {
	if run.State.Final() {
		return nil
	}
	if run.Suspended {
		return ErrNeedsDev
	}
	temporal, err := d.Temporal(ctx, pipeline)
	if err != nil {
		return err
	}
	if err = send(temporal); isNotFound(err) && run.Continuous { // a lost stream would come back without having heard
		if _, err = d.Settle(ctx, pipeline, run); err == nil {
			err = send(temporal)
		}
	}
	if err != nil && !isNotFound(err) {
		return fault.Publicf(err, "could not reach workflow %s in Temporal", run.WorkflowID)
	}
	return nil
}
