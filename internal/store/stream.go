package store

import "context"

// OpenStreams lists every pipeline's continuous runs that are not over, except
// those that a worker is running: one whose workflow is gone soon gives up its lease.
func (q Queries) OpenStreams(ctx context.Context) ([]Run, error) {
	return all[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE continuous AND finished_at IS NULL AND NOT (state = 'running' AND pipeline_id IN (
		SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = $1 AND granted
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))
		ORDER BY id`, leaseLockSpace)
}
