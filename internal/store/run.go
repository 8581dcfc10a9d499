package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// RunState is how far a run has come.
type RunState string

// The states of a run. The last three are final.
const (
	RunQueued    RunState = "queued"
	RunRunning   RunState = "running"
	RunRetrying  RunState = "retrying"
	RunPaused    RunState = "paused"
	RunCompleted RunState = "completed"
	RunFailed    RunState = "failed"
	RunStopped   RunState = "stopped"
)

// Final reports whether a run in this state is over.
func (s RunState) Final() bool { return s == RunCompleted || s == RunFailed || s == RunStopped }

// Run is one triggered update of a pipeline, or one stretch of streaming. It
// spans the retries of its workflow.
type Run struct {
	ID         int64  `json:"id"`
	PipelineID int64  `json:"-"`
	WorkflowID string `json:"workflow_id"`
	Continuous bool   `json:"continuous"`
	// Overrides are settings for this run only.
	Overrides  map[string]string `json:"overrides,omitempty"`
	Refresh    *Refresh          `json:"refresh,omitempty"`
	State      RunState          `json:"state"`
	Error      string            `json:"error,omitempty"`
	StartedAt  time.Time         `json:"started_at"`
	FinishedAt *time.Time        `json:"finished_at,omitempty"`
	// ExecutionID is Temporal's run id of the workflow that claimed the run. A
	// pipeline has at most one claimed run that is neither over nor suspended.
	ExecutionID string `json:"-"`
	// Attempt counts claims.
	Attempt int `json:"attempt"`
	// Suspended marks a stream whose Temporal server is known to be off.
	Suspended bool `json:"suspended,omitempty"`
}

// Refresh narrows a run to some tables, or rebuilds them from their sources.
type Refresh struct {
	// Tables are names as the pipeline's SQL would write them; none means all.
	Tables []string `json:"tables,omitempty"`
	// Full rebuilds the tables and all that is downstream of them.
	Full bool `json:"full,omitempty"`
	// Force rebuilds even if a source has lost history.
	Force bool `json:"force,omitempty"`
}

// ErrRunActive says that another workflow's run of the pipeline is not over.
var ErrRunActive = errors.New("another run is active")

const runColumns = ` id, pipeline_id, workflow_id, continuous, overrides, refresh, state, error,
	started_at, finished_at, execution_id, attempt, suspended `

// QueueRun records a run for the workflow that is about to start.
func (q Queries) QueueRun(ctx context.Context, run Run) (Run, error) {
	return one[Run](ctx, q, `
		INSERT INTO runs (pipeline_id, workflow_id, continuous, overrides, refresh, state)
		VALUES ($1, $2, $3, coalesce($4::jsonb, '{}'), $5, 'queued') RETURNING`+runColumns,
		run.PipelineID, run.WorkflowID, run.Continuous, run.Overrides, run.Refresh)
}

// ClaimRun starts an attempt at the run of the workflow execution that claim
// names: the one it claimed before, the one queued for it, or else a new one.
//
// A triggered run belongs to one execution for good, so its overrides are used
// once; if it is over, it is returned as it is. A stream passes from each
// execution of its workflow to the next.
func (q Queries) ClaimRun(ctx context.Context, claim Run) (Run, error) {
	run, err := one[Run](ctx, q, `
		WITH own AS (
			SELECT * FROM runs WHERE pipeline_id = $1 AND workflow_id = $2 AND continuous = $3
				AND CASE WHEN continuous THEN finished_at IS NULL ELSE execution_id IN ('', $4) END
			ORDER BY id DESC LIMIT 1 FOR UPDATE),
		again AS (
			UPDATE runs SET execution_id = $4, attempt = attempt + 1, state = 'running', error = ''
			WHERE id = (SELECT id FROM own WHERE finished_at IS NULL) RETURNING *),
		fresh AS (
			INSERT INTO runs (pipeline_id, workflow_id, continuous, execution_id, attempt, state)
			SELECT $1, $2, $3, $4, 1, 'running' WHERE NOT EXISTS (TABLE own) RETURNING *)
		SELECT`+runColumns+`FROM (TABLE again UNION ALL TABLE fresh UNION ALL SELECT * FROM own WHERE finished_at IS NOT NULL) r`,
		claim.PipelineID, claim.WorkflowID, claim.Continuous, claim.ExecutionID)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.ConstraintName == "one_active_run" {
		err = ErrRunActive
	}
	return run, err
}

// SetRunState moves a run on, unless it is over or was claimed again since the
// caller read it.
func (q Queries) SetRunState(ctx context.Context, run Run, state RunState, cause string) error {
	_, err := q.db.Exec(ctx, `
		UPDATE runs SET state = $3, error = $4, finished_at = CASE WHEN $5 THEN clock_timestamp() END
		WHERE id = $1 AND attempt = $2 AND finished_at IS NULL`, run.ID, run.Attempt, state, storable(cause), state.Final())
	if err != nil {
		return fmt.Errorf("record run %d as %s: %w", run.ID, state, err)
	}
	return nil
}

// Run looks one of a pipeline's runs up.
func (q Queries) Run(ctx context.Context, pipelineID, id int64) (Run, error) {
	run, err := one[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE pipeline_id = $1 AND id = $2`, pipelineID, id)
	if err != nil {
		return Run{}, fmt.Errorf("run %d: %w", id, err)
	}
	return run, nil
}

// WorkflowRun looks up the latest run of a workflow.
func (q Queries) WorkflowRun(ctx context.Context, workflowID string) (Run, error) {
	return one[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE workflow_id = $1 ORDER BY id DESC LIMIT 1`, workflowID)
}

// OpenRuns lists a pipeline's runs that are not over, the claimed one first.
func (q Queries) OpenRuns(ctx context.Context, pipelineID int64) ([]Run, error) {
	return all[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE pipeline_id = $1 AND finished_at IS NULL
		ORDER BY suspended, execution_id = '', id`, pipelineID)
}

// Runs lists a pipeline's latest runs: open ones first, then newest first.
func (q Queries) Runs(ctx context.Context, pipelineID int64, limit int) ([]Run, error) {
	return all[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE pipeline_id = $1
		ORDER BY finished_at IS NOT NULL, id DESC LIMIT $2`, pipelineID, limit)
}
