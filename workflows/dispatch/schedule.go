package dispatch

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/store"
	"sluice/workflows"
)

const (
	schedulePrefix = "sluice-"

	schedulerPatience = 30 * time.Second
	schedulerPoll     = 200 * time.Millisecond
)

// Timetable is a schedule as it stands in Temporal.
type Timetable struct {
	Name string `json:"name"`
	store.Schedule
	// Next is absent while the schedule is paused or no stack stays up.
	Next time.Time `json:"next,omitzero"`
}

// Declare applies the schedule in a deployed pipeline's or job's file, or the
// lack of one. A schedule set by a command goes only if replace is set and the
// file has another.
func (d *Dispatcher) Declare(ctx context.Context, pipeline store.Pipeline, declared *project.Schedule, replace bool) error {
	stored, err := d.Store.Schedule(ctx, pipeline)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	byCommand := err == nil && !stored.Declared
	if declared == nil && stored.Declared {
		return d.DeleteSchedule(ctx, pipeline)
	}
	if declared == nil || byCommand && !replace || stored.Declared && stored.Cron == declared.Cron && stored.Timezone == declared.TimeZone {
		return nil
	}
	return d.PutSchedule(ctx, pipeline, store.Schedule{Cron: declared.Cron, Timezone: declared.TimeZone, Paused: stored.Paused, Declared: true})
}

// PutSchedule makes or replaces a schedule.
func (d *Dispatcher) PutSchedule(ctx context.Context, pipeline store.Pipeline, schedule store.Schedule) error {
	schedule.PipelineID = pipeline.ID
	return d.Store.Transact(ctx, func(q store.Queries) error {
		if err := q.PutSchedule(ctx, schedule); err != nil {
			return err
		}
		return d.withSchedules(ctx, pipeline, func(schedules client.ScheduleClient) error {
			return install(ctx, schedules, pipeline, schedule, func(state *client.ScheduleState) { state.Paused = schedule.Paused })
		})
	})
}

// DeleteSchedule removes a schedule. A run that it started goes on.
func (d *Dispatcher) DeleteSchedule(ctx context.Context, pipeline store.Pipeline) error {
	return d.Store.Transact(ctx, func(q store.Queries) error {
		if err := q.DeleteSchedule(ctx, pipeline.ID); err != nil {
			return err
		}
		return d.withSchedules(ctx, pipeline, func(schedules client.ScheduleClient) error {
			return remove(ctx, schedules, schedulePrefix+pipeline.Name)
		})
	})
}

// TriggerSchedule fires a schedule now, unless its last run is still going.
func (d *Dispatcher) TriggerSchedule(ctx context.Context, pipeline store.Pipeline) error {
	if d.Transient {
		return ErrNeedsDev
	}
	return d.withSchedules(ctx, pipeline, func(schedules client.ScheduleClient) error {
		return schedules.GetHandle(ctx, schedulePrefix+pipeline.Name).Trigger(ctx, client.ScheduleTriggerOptions{})
	})
}

// Timetable looks a schedule up.
func (d *Dispatcher) Timetable(ctx context.Context, pipeline store.Pipeline) (Timetable, error) {
	schedule, err := d.Store.Schedule(ctx, pipeline)
	if err != nil {
		return Timetable{}, err
	}
	timetable := Timetable{Name: pipeline.Name, Schedule: schedule}
	err = d.withSchedules(ctx, pipeline, func(schedules client.ScheduleClient) error {
		described, err := schedules.GetHandle(ctx, schedulePrefix+pipeline.Name).Describe(ctx)
		if isNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		timetable.Paused = described.Schedule.State.Paused
		if next := described.Info.NextActionTimes; len(next) > 0 && !timetable.Paused {
			timetable.Next = next[0]
		}
		return nil
	})
	return timetable, err
}

// RestoreSchedules makes Temporal's schedules those of the catalog, which may
// have changed while Temporal was off or have outlived its database.
func (d *Dispatcher) RestoreSchedules(ctx context.Context) error {
	return d.withSchedules(ctx, store.Pipeline{}, func(schedules client.ScheduleClient) error {
		unwanted, err := listSchedules(ctx, schedules) // first, so that one made meanwhile is not in it
		if err != nil {
			return err
		}
		pipelines, err := d.Store.Pipelines(ctx)
		if err != nil {
			return err
		}
		for _, pipeline := range pipelines {
			schedule, err := d.Store.Schedule(ctx, pipeline)
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			delete(unwanted, schedulePrefix+pipeline.Name)
			keepPause := func(state *client.ScheduleState) { state.Paused = state.Paused || schedule.Paused }
			if err := install(ctx, schedules, pipeline, schedule, keepPause); err != nil {
				return err
			}
		}
		for id := range unwanted {
			err = errors.Join(err, remove(ctx, schedules, id))
		}
		return err
	})
}

// withSchedules does nothing on a transient stack: RestoreSchedules catches up.
func (d *Dispatcher) withSchedules(ctx context.Context, pipeline store.Pipeline, use func(client.ScheduleClient) error) error {
	if d.Transient {
		return nil
	}
	temporal, err := d.Temporal(ctx, pipeline)
	if err == nil {
		err = awaitScheduler(ctx, func() error { return use(temporal.ScheduleClient()) })
	}
	if err != nil {
		return fault.Publicf(err, "could not reach the schedules in Temporal")
	}
	return nil
}

// awaitScheduler repeats a call that Temporal refuses because it has only just
// started, and its own worker for schedules is not polling yet.
func awaitScheduler(ctx context.Context, call func() error) error {
	ctx, cancel := context.WithTimeout(ctx, schedulerPatience)
	defer cancel()
	for {
		err := call()
		if _, early := errors.AsType[*serviceerror.FailedPrecondition](err); !early {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(schedulerPoll):
		}
	}
}

// install creates a schedule, or else updates it and lets adjust change its state.
func install(ctx context.Context, schedules client.ScheduleClient, pipeline store.Pipeline, schedule store.Schedule, adjust func(*client.ScheduleState)) error {
	kind, input := workflowFor(pipeline, false)
	options := client.ScheduleOptions{
		ID:      schedulePrefix + pipeline.Name,
		Spec:    client.ScheduleSpec{CronExpressions: []string{schedule.Cron}, TimeZoneName: schedule.Timezone},
		Action:  &client.ScheduleWorkflowAction{ID: pipeline.Name, Workflow: kind, Args: []any{input}, TaskQueue: workflows.TaskQueue},
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		Paused:  schedule.Paused,
	}
	if _, err := schedules.Create(ctx, options); !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return schedules.GetHandle(ctx, options.ID).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(old client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			updated := old.Description.Schedule
			updated.Spec, updated.Action = &options.Spec, options.Action
			adjust(updated.State)
			return &client.ScheduleUpdate{Schedule: &updated}, nil
		},
	})
}

func remove(ctx context.Context, schedules client.ScheduleClient, id string) error {
	if err := schedules.GetHandle(ctx, id).Delete(ctx); !isNotFound(err) {
		return err
	}
	return nil
}

// listSchedules returns the ids of the schedules that Sluice made.
func listSchedules(ctx context.Context, schedules client.ScheduleClient) (map[string]bool, error) {
	ids := map[string]bool{}
	list, err := schedules.List(ctx, client.ScheduleListOptions{})
	for err == nil && list.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = list.Next(); err == nil && strings.HasPrefix(entry.ID, schedulePrefix) {
			ids[entry.ID] = true
		}
	}
	return ids, err
}
