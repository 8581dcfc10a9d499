package store

import (
	"context"
	"time"
)

// DatasetUsage is what one of a pipeline's tables or sinks holds.
type DatasetUsage struct {
	PipelineID int64
	Name       string
	Kind       DatasetKind
	// Rows, Bytes and Files are of the current generation's live files.
	Rows, Bytes, Files int64
	// StateRows and StateBytes are of its flows' windows, join buffers and CDC records.
	StateRows, StateBytes int64
	// ChangedAt is nil if it has no version yet.
	ChangedAt *time.Time
	// Waiting and Parked count a sink's rows.
	Waiting, Parked int64
}

// Usage lists the tables and sinks of some pipelines.
func (q Queries) Usage(ctx context.Context, pipelineIDs []int64) ([]DatasetUsage, error) {
	return all[DatasetUsage](ctx, q, `
		SELECT d.pipeline_id, o.name, d.kind, t.row_count, live.*, state.*,
			(SELECT committed_at FROM table_versions WHERE table_id = t.id ORDER BY version DESC LIMIT 1), unsent.*
		FROM datasets d JOIN objects o USING (id) JOIN tables t ON t.id = d.table_id,
		LATERAL (SELECT coalesce(sum(byte_count), 0), count(*) FROM files WHERE table_id = t.id AND removed_at IS NULL) live,
		LATERAL (
			SELECT coalesce(sum(f.row_count), 0), coalesce(sum(f.byte_count), 0) FROM tables h JOIN files f ON f.table_id = h.id
			WHERE h.parent_id = t.id AND h.role NOT IN ($2, $3) AND f.removed_at IS NULL) state,
		LATERAL (
			SELECT coalesce(sum(unsent) FILTER (WHERE state = 'waiting'), 0), coalesce(sum(unsent) FILTER (WHERE state = 'parked'), 0)
			FROM outbox WHERE sink_id = d.id) unsent
		WHERE d.pipeline_id = ANY($1)`, pipelineIDs, QuarantineRole, ChangesRole)
}
