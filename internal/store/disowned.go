package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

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
	rows, _ := q.db.Query(ctx, `SELECT workflow_id FROM runs WHERE disowned`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ForgetDisowned records that a disowned workflow has ended.
func (q Queries) ForgetDisowned(ctx context.Context, workflowID string) error {
	_, err := q.db.Exec(ctx, `UPDATE runs SET disowned = false WHERE workflow_id = $1 AND disowned`, workflowID)
	return err
}
