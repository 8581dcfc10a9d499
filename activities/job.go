package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/incident"
	"sluice/internal/project"
	"sluice/internal/store"
	"sluice/workflows"
)

// BeginJob claims a job's run and returns its tasks.
func (a *Activities) BeginJob(ctx context.Context, name string) (workflows.JobPlan, error) {
	job, err := a.deployed(ctx, name, true)
	if err != nil {
		return workflows.JobPlan{}, err
	}
	run, err := a.claim(ctx, job, false)
	if err != nil {
		return workflows.JobPlan{}, err
	}
	definition, err := a.permitted(ctx, job)
	if fault.ClassOf(err) == fault.User {
		return workflows.JobPlan{}, cmp.Or(a.end(ctx, run, store.RunFailed, err.Error()), refusal("job %s: %s", name, err))
	} else if err != nil {
		return workflows.JobPlan{}, unavailable(err)
	}
	plan := workflows.JobPlan{Run: run.ID}
	var queued []store.FlowProgress
	for i, task := range definition.Tasks {
		plan.Tasks = append(plan.Tasks, workflows.Task(task))
		queued = append(queued, store.FlowProgress{Flow: task.Name, Target: task.Pipeline, Order: i, State: store.FlowQueued})
	}
	return plan, unavailable(a.Engine.Store.SetTaskProgress(ctx, run.ID, queued...))
}

// permitted returns a job's definition if its owner may still run all its pipelines.
func (a *Activities) permitted(ctx context.Context, job store.Pipeline) (project.Job, error) {
	definition, err := definitionOf(job)
	for i := 0; i < len(definition.Tasks) && err == nil; i++ {
		err = a.Engine.Access.Require(ctx, store.Principal{ID: job.OwnerID}, access.Refresh, store.PipelineClass.Named(definition.Tasks[i].Pipeline))
	}
	return definition, err
}

func definitionOf(job store.Pipeline) (project.Job, error) {
	bundle, err := project.Decode(job.Name, job.Bundle)
	if err != nil {
		return project.Job{}, err
	}
	return bundle.Job()
}

// RecordTask notes a task's state, with the counters of its pipeline's run.
func (a *Activities) RecordTask(ctx context.Context, change workflows.TaskChange) error {
	return unavailable(a.recordTask(ctx, change))
}

func (a *Activities) recordTask(ctx context.Context, change workflows.TaskChange) error {
	run, err := a.ownRun(ctx)
	if err != nil {
		return err
	}
	tasks, err := a.Engine.Store.Progress(ctx, run.ID)
	for _, task := range tasks {
		if task.Flow != change.Task {
			continue
		}
		task.State, task.Message = store.FlowState(change.State), change.Cause
		if child, err := a.Engine.Store.WorkflowRun(ctx, change.WorkflowID); err == nil {
			if task.Counters, err = a.total(ctx, child); err != nil {
				return err
			}
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return a.Engine.Store.SetTaskProgress(ctx, run.ID, task)
	}
	return err
}

// FailJob tells those whom the job names, and ends its run as failed. Like the
// tasks' messages, the notice quotes no data.
func (a *Activities) FailJob(ctx context.Context) error {
	run, err := a.ownRun(ctx)
	if err != nil {
		return unavailable(err)
	}
	tasks, err := a.Engine.Store.Progress(ctx, run.ID)
	if err != nil {
		return unavailable(err)
	}
	var lines []string
	for _, task := range tasks {
		if task.State != store.FlowCompleted {
			lines = append(lines, fmt.Sprintf("task %s %s: %s", task.Flow, task.State, task.Message))
		}
	}
	cause := strings.Join(lines, "\n")
	if err := a.notifyFailure(ctx, run, cause); err != nil {
		cause += "\nthe notice of it was not sent: " + err.Error()
		if fault.ClassOf(err) == fault.Passing && activity.GetInfo(ctx).Attempt < workflows.CallAttempts {
			return cmp.Or(a.end(ctx, run, store.RunRetrying, cause), temporal.NewApplicationError("the mail server or webhook does not take the notice", string(fault.Passing)))
		}
	}
	return a.end(ctx, run, store.RunFailed, cause)
}

func (a *Activities) notifyFailure(ctx context.Context, run store.Run, cause string) error {
	job, err := a.Engine.Store.PipelineByID(ctx, run.PipelineID)
	if err != nil {
		return err
	}
	definition, err := definitionOf(job)
	if err != nil || definition.OnFailure == nil {
		return err
	}
	sender := incident.Sender{Access: a.Engine.Access, Secrets: a.Engine.Secrets}
	return sender.SendAll(ctx, job, definition.OnFailure, incident.Notice{
		ID: run.ExecutionID, Pipeline: job.Name, Run: run.ID, Condition: incident.Failed, At: time.Now(),
		Subject: "Sluice job " + job.Name + " failed",
		Text:    fmt.Sprintf("Run %d of the job %s failed.\n\n%s", run.ID, job.Name, cause),
	})
}
