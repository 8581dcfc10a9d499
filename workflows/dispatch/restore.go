package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"sluice/internal/store"
	"sluice/workflows"
)

const (
	restoreInterval = 3 * time.Second
	restoreTimeout  = time.Minute
)

// KeepRestored restores the schedules now. Until stop is called, it then puts
// streams and schedules back whenever Temporal has lost them. Any number of
// processes may do so at once.
func (d *Dispatcher) KeepRestored(ctx context.Context, namespace string) (stop func(), err error) {
	if d.Transient {
		return func() {}, nil
	}
	var restored string
	if err := d.restoreIfNew(ctx, namespace, &restored); err != nil {
		return nil, err
	}
	ctx, stop = context.WithCancel(ctx)
	go d.watch(ctx, namespace, restored)
	return stop, nil
}

func (d *Dispatcher) watch(ctx context.Context, namespace, restored string) {
	for reported := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(restoreInterval):
		}
		bounded, cancel := context.WithTimeout(ctx, restoreTimeout)
		err := errors.Join(d.settleStreams(bounded), d.restoreIfNew(bounded, namespace, &restored))
		cancel()
		if err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.Warn("cannot see whether Temporal has every stream and schedule; will look again", "error", err)
		}
	}
}

func (d *Dispatcher) settleStreams(ctx context.Context) error {
	runs, err := d.Store.OpenStreams(ctx)
	errs := []error{err}
	for _, run := range runs {
		pipeline, err := d.Store.PipelineByID(ctx, run.PipelineID)
		if err == nil {
			_, err = d.Settle(ctx, pipeline, run)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// restoreIfNew restores the schedules unless the namespace still has the id
// that it had last time. A new database gives it another.
func (d *Dispatcher) restoreIfNew(ctx context.Context, namespace string, restored *string) error {
	temporal, err := d.Temporal(ctx, store.Pipeline{})
	if err != nil {
		return err
	}
	described, err := temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: cmp.Or(namespace, client.DefaultNamespace)})
	if err != nil {
		return fmt.Errorf("look up namespace %s: %w", namespace, err)
	}
	if id := described.GetNamespaceInfo().GetId(); id != *restored {
		if err := d.RestoreSchedules(ctx); err != nil {
			return err
		}
		*restored = id
	}
	return nil
}

// restoreStream starts a lost stream's workflow again. It has the same id, so it
// claims the same run, and two who restore at once start one workflow.
func (d *Dispatcher) restoreStream(ctx context.Context, pipeline store.Pipeline, run store.Run) error {
	temporal, err := d.Temporal(ctx, pipeline)
	if err != nil {
		return err
	}
	kind, input := workflowFor(pipeline, true)
	options := client.StartWorkflowOptions{ID: run.WorkflowID, TaskQueue: workflows.TaskQueue}
	if run.State == store.RunPaused {
		_, err = temporal.SignalWithStartWorkflow(ctx, run.WorkflowID, workflows.PauseSignal, nil, options, kind, input)
	} else {
		_, err = temporal.ExecuteWorkflow(ctx, options, kind, input)
	}
	if err != nil {
		return fmt.Errorf("start the lost workflow %s again: %w", run.WorkflowID, err)
	}
	slog.Warn("Temporal had lost a stream, which is started again", "pipeline", pipeline.Name, "workflow", run.WorkflowID)
	return nil
}
