package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// OpenStreams lists every pipeline's continuous runs that are not over, except
// those that a worker is running: one whose workflow is gone soon gives up its lease.
func (q Queries) OpenStreams(ctx context.Context) ([]Run, error) {
	return all[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE continuous AND finished_at IS NULL AND NOT (state = 'running' AND pipeline_id IN (
		SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = $1 AND granted
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))
		ORDER BY id`, leaseLockSpace)
}

// SuspendStreams is for a local stack that starts without its lasting Temporal
// server. Streams wait for that server, and no other open run can go on.
func (q Queries) SuspendStreams(ctx context.Context) error {
	var batch pgx.Batch
	batch.Queue(abandonRuns + `NOT continuous`)
	batch.Queue(`UPDATE runs SET suspended = true WHERE finished_at IS NULL`)
	return q.db.SendBatch(ctx, &batch).Close()
}

// ReleaseStreams undoes SuspendStreams, and ends the runs that began since and
// stand in a stream's way.
func (q Queries) ReleaseStreams(ctx context.Context) error {
	var batch pgx.Batch
	batch.Queue(abandonRuns + `NOT suspended AND pipeline_id IN (SELECT pipeline_id FROM runs WHERE suspended)`)
	batch.Queue(`UPDATE runs SET suspended = false WHERE suspended`)
	return q.db.SendBatch(ctx, &batch).Close()
}

const abandonRuns = `UPDATE runs SET state = 'stopped', error = 'the local stack stopped', finished_at = now()
	WHERE finished_at IS NULL AND `

// StopSuspended ends a suspended stream's run. Its workflow is disowned, since
// the Temporal server that has it is off.
func (q Queries) StopSuspended(ctx context.Context, run Run) error {
	_, err := q.db.Exec(ctx, `
		UPDATE runs SET state = 'stopped', error = '', finished_at = now(), suspended = false, disowned = true
		WHERE id = $1 AND suspended`, run.ID)
	return err
}

// DisownedWorkflows lists the ids of workflows that must not go on.
func (q Queries) DisownedWorkflows(ctx context.Context) ([]string, error) {
	return values[string](ctx, q, `SELECT workflow_id FROM runs WHERE disowned`)
}

// ForgetDisowned records that a disowned workflow has ended.
func (q Queries) ForgetDisowned(ctx context.Context, workflowID string) error {
	_, err := q.db.Exec(ctx, `UPDATE runs SET disowned = false WHERE workflow_id = $1 AND disowned`, workflowID)
	return err
}
