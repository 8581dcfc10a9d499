package api

import (
	"cmp"
	"context"
	"errors"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/store"
	"sluice/workflows/dispatch"
)

// NewSchedule asks for a pipeline or job to run by itself.
type NewSchedule struct {
	Cron string `json:"cron"`
	// Timezone is an IANA name. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
}

func (s *Server) scheduleRoutes() []route {
	pause := func(paused bool) scheduleChange {
		return func(ctx context.Context, pipeline store.Pipeline, schedule store.Schedule) error {
			schedule.Paused = paused
			return s.Dispatcher.PutSchedule(ctx, pipeline, schedule)
		}
	}
	trigger := func(ctx context.Context, pipeline store.Pipeline, _ store.Schedule) error {
		return s.Dispatcher.TriggerSchedule(ctx, pipeline)
	}
	remove := func(ctx context.Context, pipeline store.Pipeline, _ store.Schedule) error {
		return s.Dispatcher.DeleteSchedule(ctx, pipeline)
	}
	return []route{
		endpoint("GET /schedules", "List schedules", s.listSchedules),
		endpoint("PUT /schedules/{name}", "Make or replace the schedule of a pipeline or job", s.putSchedule),
		endpoint("POST /schedules/{name}/pause", "Pause a schedule", s.changeSchedule(pause(true))),
		endpoint("POST /schedules/{name}/resume", "Resume a schedule", s.changeSchedule(pause(false))),
		endpoint("POST /schedules/{name}/trigger", "Fire a schedule now", s.changeSchedule(trigger)),
		endpoint("DELETE /schedules/{name}", "Delete a schedule", s.changeSchedule(remove)),
	}
}

func (s *Server) listSchedules(ctx context.Context, c call, _ None) ([]dispatch.Timetable, error) {
	return eachPipeline(ctx, s, c, func(pipeline store.Pipeline) (*dispatch.Timetable, error) {
		timetable, err := s.Dispatcher.Timetable(ctx, pipeline)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		}
		return &timetable, err
	})
}

func (s *Server) putSchedule(ctx context.Context, c call, in NewSchedule) (dispatch.Timetable, error) {
	pipeline, err := s.pipeline(ctx, c, access.Refresh)
	if err != nil {
		return dispatch.Timetable{}, err
	}
	if err := (project.Schedule{Cron: in.Cron, TimeZone: in.Timezone}).Validate(); err != nil {
		return dispatch.Timetable{}, fault.As(fault.User, err)
	}
	if err := s.Dispatcher.PutSchedule(ctx, pipeline, store.Schedule{Cron: in.Cron, Timezone: cmp.Or(in.Timezone, "UTC")}); err != nil {
		return dispatch.Timetable{}, err
	}
	return s.Dispatcher.Timetable(ctx, pipeline)
}

type scheduleChange func(context.Context, store.Pipeline, store.Schedule) error

func (s *Server) changeSchedule(change scheduleChange) func(context.Context, call, None) (None, error) {
	return func(ctx context.Context, c call, _ None) (None, error) {
		pipeline, err := s.pipeline(ctx, c, access.Refresh)
		if err != nil {
			return None{}, err
		}
		schedule, err := s.Store.Schedule(ctx, pipeline)
		if err != nil {
			return None{}, err
		}
		return None{}, change(ctx, pipeline, schedule)
	}
}
