package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// JobPlan is the result of the BeginJob activity.
type JobPlan struct {
	Run   int64
	Tasks []Task
}

// Task is one run of a pipeline within a job. Dependencies have no cycle.
type Task struct {
	Name      string
	Pipeline  string
	DependsOn []string
	Retries   int
}

// TaskChange is the input of the RecordTask activity.
type TaskChange struct {
	Task  string
	State State
	Cause string
	// WorkflowID is that of the task's latest try, if it had one.
	WorkflowID string
}

// RunJob runs a job's tasks, each once those it depends on have completed. A
// failed task holds back only the tasks that depend on it.
func RunJob(ctx workflow.Context, input Input) (Result, error) {
	name, err := nameIn(input, "job")
	if err != nil {
		return Result{}, err
	}
	job := jobRun{}
	if job.control, err = newControl(ctx, name); err != nil {
		return Result{}, err
	}
	if err := call(ctx, beginJobActivity, name).Get(ctx, &job.plan); ctx.Err() != nil {
		return Result{}, job.stop(ctx)
	} else if err != nil {
		job.State = Failed
		return Result{}, reason(err)
	}
	job.runTasks(ctx)
	return job.finish(ctx)
}

type jobRun struct {
	*control
	plan        JobPlan
	rowsWritten int64
}

func (j *jobRun) runTasks(ctx workflow.Context) {
	j.Tasks = map[string]State{}
	open := len(j.plan.Tasks)
	for _, task := range j.plan.Tasks {
		j.Tasks[task.Name] = Queued
		workflow.Go(ctx, func(ctx workflow.Context) {
			j.recordTask(ctx, j.runTask(ctx, task))
			open--
		})
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx) // cancelled tasks are waited for too
	for open > 0 {
		_ = workflow.Await(ctx, func() bool { return open == 0 || j.pauseWanted != (j.State == Paused) })
		if open > 0 && j.pauseWanted {
			j.record(ctx, Paused)
		} else if open > 0 {
			j.record(ctx, Running)
		}
	}
}

func (j *jobRun) finish(ctx workflow.Context) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, j.stop(ctx)
	}
	var failed []string
	for _, task := range j.plan.Tasks {
		if j.Tasks[task.Name] == Failed {
			failed = append(failed, task.Name)
		}
	}
	if len(failed) == 0 {
		j.record(ctx, Completed)
		return Result{j.plan.Run, j.rowsWritten}, nil
	}
	j.State = Failed
	j.Cause = fmt.Sprintf("job %s failed in task %s; see `sluice status %[1]s`", j.Name, strings.Join(failed, ", "))
	err := call(ctx, failJobActivity).Get(ctx, nil)
	return Result{}, temporal.NewNonRetryableApplicationError(j.Cause, "TaskFailed", reason(err))
}

// runTask returns the task's last change.
func (j *jobRun) runTask(ctx workflow.Context, task Task) TaskChange {
	change := TaskChange{Task: task.Name, State: Skipped, Cause: "the job was stopped"}
	for _, dependency := range task.DependsOn {
		over := func() bool { return slices.Contains([]State{Completed, Failed, Skipped}, j.Tasks[dependency]) }
		if workflow.Await(ctx, over) != nil {
			return change
		}
		if j.Tasks[dependency] != Completed {
			return TaskChange{Task: task.Name, State: Skipped, Cause: dependency + " did not complete"}
		}
	}
	for try := 1; workflow.Await(ctx, func() bool { return !j.pauseWanted }) == nil && ctx.Err() == nil; try++ {
		id := fmt.Sprintf("%s-%d-%s-%d", j.Name, j.plan.Run, task.Name, try)
		j.recordTask(ctx, TaskChange{Task: task.Name, State: Running})
		err := j.runChild(ctx, task.Pipeline, id)
		switch {
		case err == nil:
			return TaskChange{task.Name, Completed, "", id}
		case ctx.Err() != nil:
			return change
		case try > task.Retries || temporal.IsCanceledError(err):
			return TaskChange{task.Name, Failed, causeOf(err), id}
		}
		j.recordTask(ctx, TaskChange{task.Name, Retrying, causeOf(err), id})
		_ = workflow.Sleep(ctx, backoff(try)) // fails only on a cancel
	}
	return change
}

// runChild runs one pipeline, passing the job's pauses on to it.
func (j *jobRun) runChild(ctx workflow.Context, pipeline, workflowID string) error {
	options := workflow.ChildWorkflowOptions{WorkflowID: workflowID, WaitForCancellation: true}
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), RunPipeline, PipelineInput(pipeline))
	for paused := false; workflow.Await(ctx, func() bool { return child.IsReady() || paused != j.pauseWanted }) == nil && !child.IsReady(); {
		signal := ResumeSignal
		if paused = j.pauseWanted; paused {
			signal = PauseSignal
		}
		_ = child.SignalChildWorkflow(ctx, signal, nil).Get(ctx, nil) // fails only if the child has ended
	}
	var result Result
	err := child.Get(ctx, &result)
	j.rowsWritten += result.RowsWritten
	return err
}

func (j *jobRun) recordTask(ctx workflow.Context, change TaskChange) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := call(ctx, recordTaskActivity, change).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("record a task's state", "error", err)
	}
	j.Tasks[change.Task] = change.State
}
