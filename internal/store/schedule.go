package store

import (
	"context"
	"fmt"
)

// Schedule says when a pipeline or job runs by itself.
type Schedule struct {
	PipelineID int64  `json:"-"`
	Cron       string `json:"cron"`
	Timezone   string `json:"timezone"`
	Paused     bool   `json:"paused"`
	// Declared means that it comes from pipeline.yml or job.yml, not from a command.
	Declared bool `json:"declared"`
}

// Schedule looks up the schedule of a pipeline or job.
func (q Queries) Schedule(ctx context.Context, pipeline Pipeline) (Schedule, error) {
	schedule, err := one[Schedule](ctx, q, `
		SELECT pipeline_id, cron, timezone, paused, declared FROM schedules WHERE pipeline_id = $1`, pipeline.ID)
	if err != nil {
		return Schedule{}, fmt.Errorf("schedule of %s: %w", pipeline.Name, err)
	}
	return schedule, nil
}

// PutSchedule stores a schedule in place of any earlier one.
func (q Queries) PutSchedule(ctx context.Context, s Schedule) error {
	_, err := q.db.Exec(ctx, `
		INSERT INTO schedules (pipeline_id, cron, timezone, paused, declared) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (pipeline_id) DO UPDATE SET cron = $2, timezone = $3, paused = $4, declared = $5`,
		s.PipelineID, s.Cron, s.Timezone, s.Paused, s.Declared)
	return err
}

// DeleteSchedule removes a schedule, if there is one.
func (q Queries) DeleteSchedule(ctx context.Context, pipelineID int64) error {
	_, err := q.db.Exec(ctx, `DELETE FROM schedules WHERE pipeline_id = $1`, pipelineID)
	return err
}
