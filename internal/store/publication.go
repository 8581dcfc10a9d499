package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// DeltaLog is the newest commit of a dataset's Delta log.
type DeltaLog struct {
	// Number is -1 before the first commit.
	Number int64
	// TableID, Version and Metadata are what the log shows as of that commit.
	TableID  int64
	Version  int64
	Metadata []byte
	// Frozen is the commit's bytes, until they are known to be in the warehouse.
	Frozen []byte
	// Checkpoint is the Number of the newest checkpoint, or 0.
	Checkpoint int64
}

// Publishable is a dataset's current generation, and how far its log has come.
type Publishable struct {
	Table
	// DeltaID tells this Delta table from any other that was in its folder.
	DeltaID string
	Name    string
	Comment string
	Log     DeltaLog
}

// Publishable looks up a dataset that has a table.
func (q Queries) Publishable(ctx context.Context, datasetID int64) (Publishable, error) {
	var p Publishable
	t, log := &p.Table, &p.Log
	err := q.db.QueryRow(ctx, `
		SELECT t.id, t.dataset_id, t.location, t.columns, t.version, t.append_only,
			md5(t.location || extract(epoch FROM o.created_at))::uuid::text, o.name, o.comment,
			coalesce(l.number, -1), coalesce(l.table_id, 0), coalesce(l.version, 0), l.metadata, l.frozen, coalesce(l.checkpoint, 0)
		FROM datasets d JOIN objects o USING (id) JOIN tables t ON t.id = d.table_id LEFT JOIN delta_logs l ON l.dataset_id = d.id
		WHERE d.id = $1`, datasetID).Scan(
		&t.ID, &t.DatasetID, &t.Location, &t.Columns, &t.Version, &t.AppendOnly, &p.DeltaID, &p.Name, &p.Comment,
		&log.Number, &log.TableID, &log.Version, &log.Metadata, &log.Frozen, &log.Checkpoint)
	if err != nil {
		return Publishable{}, fmt.Errorf("look up the Delta log: %w", err)
	}
	return p, nil
}

// LoggedFile is a file that a Delta log names.
type LoggedFile struct {
	Path    string
	Bytes   int64
	Stats   string
	AddedAt time.Time
	// WithdrawnAt is when the log removed it, if it has.
	WithdrawnAt *time.Time
}

const ofDataset = ` FROM tables t JOIN files f ON f.table_id = t.id WHERE t.dataset_id = $1 AND t.parent_id IS NULL `

// loggedRemovals keeps a checkpoint as small after a week as after an hour. No
// reader needs its removals; they are only for another program's VACUUM.
const loggedRemovals = 1000

// LoggedFiles lists the files that a dataset's log has as live, and the last that
// it has removed and vacuum has not yet.
func (q Queries) LoggedFiles(ctx context.Context, datasetID int64) ([]LoggedFile, error) {
	return all[LoggedFile](ctx, q, `
		SELECT path, byte_count, CASE WHEN published THEN stats ELSE '' END, added_at, withdrawn_at FROM (
			SELECT f.*`+ofDataset+`AND published UNION ALL
			(SELECT f.*`+ofDataset+`AND NOT published AND withdrawn_at IS NOT NULL ORDER BY withdrawn_at DESC LIMIT $2)) f
		ORDER BY first_version, id`, datasetID, loggedRemovals)
}

// OutdatedPaths lists the files, of any generation, that are live in a
// dataset's log but no longer in the catalog.
func (q Queries) OutdatedPaths(ctx context.Context, datasetID int64) ([]string, error) {
	return values[string](ctx, q, `SELECT path`+ofDataset+`AND published AND removed_at IS NOT NULL ORDER BY f.id`, datasetID)
}

// Publication is the next commit of a Delta log.
type Publication struct {
	// Log has the commit's number and bytes.
	Log DeltaLog
	// Merges are applied first, so their outputs can be added and their inputs removed.
	Merges  []Merge
	Added   []LiveFile
	Removed []string
}

// Freeze fixes a commit's number and bytes for good. It returns ErrConflict if
// the number is taken, or if a file has changed since it was listed.
func (s *Store) Freeze(ctx context.Context, datasetID int64, p Publication) error {
	log := p.Log
	return s.changeFiles(ctx, log.TableID, func(batch *pgx.Batch) {
		batch.Queue(`
			INSERT INTO delta_logs AS l (dataset_id, number, table_id, version, metadata, frozen) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (dataset_id) DO UPDATE SET number = $2, table_id = $3, version = $4, metadata = $5, frozen = $6
			WHERE l.number = $2 - 1 AND l.frozen IS NULL`,
			datasetID, log.Number, log.TableID, log.Version, log.Metadata, log.Frozen).Exec(affects(1))
		for _, merge := range p.Merges {
			merge.queue(batch, log.TableID)
		}
		batch.Queue(`UPDATE files SET published = true WHERE path = ANY($1) AND removed_at IS NULL AND inline IS NULL`,
			pathsOf(p.Added)).Exec(affects(len(p.Added)))
		batch.Queue(`UPDATE files SET published = false, withdrawn_at = now() WHERE path = ANY($1) AND published`,
			p.Removed).Exec(affects(len(p.Removed)))
	})
}

// Written records that a frozen commit is in the warehouse.
func (q Queries) Written(ctx context.Context, datasetID, number int64) error {
	_, err := q.db.Exec(ctx, `UPDATE delta_logs SET frozen = NULL WHERE dataset_id = $1 AND number = $2`, datasetID, number)
	return err
}

// Checkpointed records that a checkpoint is in the warehouse.
func (q Queries) Checkpointed(ctx context.Context, datasetID, number int64) error {
	_, err := q.db.Exec(ctx, `UPDATE delta_logs SET checkpoint = greatest(checkpoint, $2) WHERE dataset_id = $1`, datasetID, number)
	return err
}
