package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
	"sluice/workflows/dispatch"
)

// Schedules lists the schedules of the pipelines and jobs that the caller may run.
func (c *Client) Schedules(ctx context.Context) ([]dispatch.Timetable, error) {
	return request[[]dispatch.Timetable](ctx, c, http.MethodGet, "/schedules", nil)
}

// PutSchedule makes or replaces the schedule of a pipeline or job.
func (c *Client) PutSchedule(ctx context.Context, name string, schedule api.NewSchedule) (dispatch.Timetable, error) {
	return request[dispatch.Timetable](ctx, c, http.MethodPut, path("/schedules/%s", name), schedule)
}

// TellSchedule has a schedule "pause", "resume" or "trigger".
func (c *Client) TellSchedule(ctx context.Context, name, verb string) error {
	return c.send(ctx, http.MethodPost, path("/schedules/%s/%s", name, verb), nil)
}

// DeleteSchedule removes a schedule.
func (c *Client) DeleteSchedule(ctx context.Context, name string) error {
	return c.send(ctx, http.MethodDelete, path("/schedules/%s", name), nil)
}
