package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// FlowState is what a flow is doing in a run.
type FlowState string

// The states of a flow. Message says more about the last four.
const (
	FlowQueued    FlowState = "queued"
	FlowRunning   FlowState = "running"
	FlowIdle      FlowState = "idle"
	FlowCompleted FlowState = "completed"
	FlowWaiting   FlowState = "waiting"
	FlowRetrying  FlowState = "retrying"
	FlowSkipped   FlowState = "skipped"
	FlowFailed    FlowState = "failed"
)

// FlowProgress is one flow's part in one run.
type FlowProgress struct {
	Flow   string    `json:"flow"`
	Target string    `json:"target"`
	Order  int       `json:"order"` // in the graph
	State  FlowState `json:"state"`
	// Message is the failure, what the flow waits for, or a warning.
	Message string `json:"message,omitempty"`
	Counters
	// TableRows is the target's size; views and sinks have none.
	TableRows *int64    `json:"table_rows,omitempty"`
	Lag       string    `json:"lag,omitempty"`
	Watermark time.Time `json:"watermark,omitzero"`
	// HeldBy is the input that holds the watermark back.
	HeldBy string `json:"held_by,omitempty"`
	// AsOf is a time up to which the target has all of the flow's input, rounded
	// down to a few seconds. Until it first catches up, it is when the flow began.
	AsOf time.Time `json:"as_of,omitzero"`
	// NoInput marks a skipped flow whose sources are all empty, so that nothing is left undone.
	NoInput bool `json:"no_input,omitempty"`
	// Shards divides Read, in a pipeline with parallelism. The owner read the rest undivided.
	Shards []ShardProgress `json:"shards,omitempty"`
}

// ShardProgress is one shard's part in a flow's committed work.
type ShardProgress struct {
	Shard int `json:"shard"`
	// Worker is the host and process id of where it last ran.
	Worker string        `json:"worker"`
	Read   int64         `json:"rows_read"`
	Busy   time.Duration `json:"busy_nanoseconds"`
}

// CreditShard adds to a shard's work, and leaves earlier copies of p as they are.
func (p *FlowProgress) CreditShard(work ShardProgress) {
	p.Shards = slices.Clone(p.Shards)
	i, known := slices.BinarySearchFunc(p.Shards, work.Shard, func(s ShardProgress, shard int) int { return s.Shard - shard })
	if !known {
		p.Shards = slices.Insert(p.Shards, i, work)
		return
	}
	work.Read, work.Busy = work.Read+p.Shards[i].Read, work.Busy+p.Shards[i].Busy
	p.Shards[i] = work
}

// Counters add up a flow's committed work.
type Counters struct {
	Read           int64              `json:"rows_read"`
	Written        int64              `json:"rows_written"`
	Deleted        int64              `json:"rows_deleted"`
	Quarantined    int64              `json:"rows_quarantined"`
	Late           int64              `json:"rows_late"`
	FilesRewritten int64              `json:"files_rewritten"`
	Busy           time.Duration      `json:"busy_nanoseconds"`
	Expectations   []ExpectationCount `json:"expectations,omitempty"`
}

// ExpectationCount is how many rows passed and failed one expectation.
type ExpectationCount struct {
	Name    string `json:"name"`
	Dataset string `json:"dataset"`
	Action  string `json:"action"`
	Passed  int64  `json:"passed_records"`
	Failed  int64  `json:"failed_records"`
}

// Plus returns the sum of two sets of counters.
func (c Counters) Plus(more Counters) Counters {
	c.Read += more.Read
	c.Written += more.Written
	c.Deleted += more.Deleted
	c.Quarantined += more.Quarantined
	c.Late += more.Late
	c.FilesRewritten += more.FilesRewritten
	c.Busy += more.Busy
	c.Expectations = slices.Clone(c.Expectations)
	for _, count := range more.Expectations {
		i := slices.IndexFunc(c.Expectations, func(e ExpectationCount) bool {
			return e.Name == count.Name && e.Dataset == count.Dataset
		})
		if i < 0 {
			c.Expectations = append(c.Expectations, count)
			continue
		}
		c.Expectations[i].Passed += count.Passed
		c.Expectations[i].Failed += count.Failed
	}
	return c
}

// Progress lists a run's flows in graph order.
func (q Queries) Progress(ctx context.Context, runID int64) ([]FlowProgress, error) {
	progress, err := values[FlowProgress](ctx, q, `SELECT progress FROM run_flows WHERE run_id = $1 ORDER BY progress->'order'`, runID)
	if err != nil {
		return nil, fmt.Errorf("read the progress of run %d: %w", runID, err)
	}
	return progress, nil
}

// Stalled reports that a table's pipeline is not bringing it up to date: its last run
// neither completed nor goes on, or a flow into the table has failed or lags by over maxLag.
func (q Queries) Stalled(ctx context.Context, table Dataset, maxLag time.Duration) (stalled bool, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM (SELECT id, state FROM runs WHERE pipeline_id = $1 ORDER BY id DESC LIMIT 1) r
			WHERE state <> 'completed' AND (state <> 'running' OR EXISTS (
				SELECT FROM run_flows, jsonb_to_record(progress) f(target text, state text, as_of timestamptz)
				WHERE run_id = r.id AND right('.' || $2, length(f.target) + 1) = '.' || lower(f.target)
					AND f.state <> 'completed' AND (f.state IN ('failed', 'retrying') OR f.as_of < now() - $3::interval))))`,
		table.PipelineID, table.Name, maxLag).Scan(&stalled)
	if err != nil {
		return false, fmt.Errorf("read the progress of %s: %w", table.Name, err)
	}
	return stalled, nil
}

// KeepProgress forgets a run's flows other than those named, which a deploy has removed.
func (q Queries) KeepProgress(ctx context.Context, runID int64, flows []string) error {
	_, err := q.db.Exec(ctx, `DELETE FROM run_flows WHERE run_id = $1 AND progress->>'flow' <> ALL($2)`, runID, flows)
	return err
}

func queueProgress(batch *pgx.Batch, runID int64, flows []FlowProgress) {
	for _, flow := range flows {
		flow.Message = storable(flow.Message)
		batch.Queue(`
			INSERT INTO run_flows (run_id, flow, progress) VALUES ($1, $2, $3)
			ON CONFLICT (run_id, flow) DO UPDATE SET progress = excluded.progress`, runID, flow.Flow, flow)
	}
}

// Behind is how long ago a flow of the run last had all of its input.
func (f FlowProgress) Behind(run Run, now time.Time) time.Duration {
	if f.AsOf.IsZero() { // an earlier release wrote it
		return now.Sub(run.StartedAt)
	}
	return max(0, now.Sub(f.AsOf))
}

// SetTaskProgress records how far a job's tasks have come, each as one flow.
func (q Queries) SetTaskProgress(ctx context.Context, runID int64, tasks ...FlowProgress) error {
	var batch pgx.Batch
	queueProgress(&batch, runID, tasks)
	return q.db.SendBatch(ctx, &batch).Close()
}
