package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Level is an event's severity.
type Level string

// The levels, as Lakeflow names them.
const (
	Info  Level = "INFO"
	Warn  Level = "WARN"
	Error Level = "ERROR"
)

// Event is one line of a pipeline's event log.
type Event struct {
	ID      int64           `json:"id"`
	RunID   int64           `json:"run_id"`
	At      time.Time       `json:"timestamp"`
	Level   Level           `json:"level"`
	Type    string          `json:"event_type"`
	Flow    string          `json:"flow_name"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details,omitempty"`
}

const selectEvents = `SELECT id, run_id, at, level, type, flow, message, details FROM events`

// Log appends events that belong to no commit.
func (q Queries) Log(ctx context.Context, pipelineID int64, events ...Event) error {
	var batch pgx.Batch
	queueEvents(&batch, pipelineID, events)
	if err := q.db.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("write the event log: %w", err)
	}
	return nil
}

func queueEvents(batch *pgx.Batch, pipelineID int64, events []Event) {
	for _, event := range events {
		batch.Queue(`
			INSERT INTO events (pipeline_id, run_id, level, type, flow, message, details)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			pipelineID, event.RunID, event.Level, event.Type, event.Flow, storable(event.Message), event.Details)
	}
}

// Events lists up to limit of a pipeline's events that come after the given id.
func (q Queries) Events(ctx context.Context, pipelineID, afterID int64, limit int) ([]Event, error) {
	return all[Event](ctx, q, selectEvents+`
		WHERE pipeline_id = $1 AND id > $2 ORDER BY id LIMIT $3`, pipelineID, afterID, limit)
}

// storable replaces what Postgres refuses in text. Messages quote users' data.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// EventBefore returns the id after which a pipeline's last count events come.
func (q Queries) EventBefore(ctx context.Context, pipelineID int64, count int) (id int64, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT coalesce((SELECT id FROM events WHERE pipeline_id = $1 ORDER BY id DESC OFFSET $2 LIMIT 1), 0)`,
		pipelineID, count).Scan(&id)
	return id, err
}

// RunWarnings lists some of a run's WARN events that come after the given id.
func (q Queries) RunWarnings(ctx context.Context, run Run, afterID int64) ([]Event, error) {
	return all[Event](ctx, q, selectEvents+`
		WHERE pipeline_id = $1 AND id > $2 AND run_id = $3 AND level = 'WARN' ORDER BY id LIMIT 200`,
		run.PipelineID, afterID, run.ID)
}
