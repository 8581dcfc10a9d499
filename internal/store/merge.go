package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// LiveFile is a file of a table's newest version, listed without its inline bytes.
type LiveFile struct {
	File
	// Place orders the files of one version.
	Place     int64
	IsInline  bool
	Published bool
	// AddedAt is when its newest row was committed.
	AddedAt time.Time
	// Bulk is the decoded size of its wide rows, or -1 until that is measured.
	Bulk int64
	// Era counts the times that the table's types had widened when its rows came.
	Era int64
	// Narrow means that it may have been written under narrower types than the table's.
	Narrow bool
}

const selectLiveFiles = `
	SELECT path, NULL::bytea, row_count, byte_count, width, stats, first_version, last_version,
		id, inline IS NOT NULL, published, added_at, bulk,
		(SELECT count(*) FROM unnest(widenings) w WHERE w <= first_version), typed_at < ANY(widenings)
	FROM files, (SELECT widenings FROM tables WHERE id = $1) t WHERE table_id = $1 AND removed_at IS NULL `

// UnpublishedFiles lists, oldest first, a table's live files that no Delta log
// names. They all come after those that one does.
func (q Queries) UnpublishedFiles(ctx context.Context, tableID int64) ([]LiveFile, error) {
	return all[LiveFile](ctx, q, selectLiveFiles+`AND NOT published ORDER BY first_version, id`, tableID)
}

// NarrowFiles lists, oldest first, a table's published files that are Narrow.
func (q Queries) NarrowFiles(ctx context.Context, tableID int64) ([]LiveFile, error) {
	return all[LiveFile](ctx, q, selectLiveFiles+`AND widenings <> '{}' AND published AND typed_at < ANY(widenings)
		ORDER BY first_version, id`, tableID)
}

// NewestFiles lists, oldest first, up to limit of a table's last live files.
func (q Queries) NewestFiles(ctx context.Context, tableID int64, limit int) ([]LiveFile, error) {
	return all[LiveFile](ctx, q, `SELECT * FROM (`+selectLiveFiles+`ORDER BY first_version DESC, id DESC LIMIT $2) f
		ORDER BY first_version, id`, tableID, limit)
}

// WithInlineBytes completes listed files, so that they can be read. It returns
// ErrConflict if one has been merged since.
func (q Queries) WithInlineBytes(ctx context.Context, listed []LiveFile) ([]File, error) {
	files, err := all[File](ctx, q, `SELECT `+fileColumns+` FROM files f WHERE path = ANY($1) ORDER BY first_version, id`, pathsOf(listed))
	if err == nil && len(files) != len(listed) {
		err = ErrConflict
	}
	if err != nil {
		return nil, fmt.Errorf("read inline files: %w", err)
	}
	return files, nil
}

func pathsOf(files []LiveFile) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

// FileCensus counts a table's live files.
type FileCensus struct {
	Table
	Current                    bool // the dataset's current generation
	Stored, Inline, InlineSize int64
}

// Census counts the files of all a dataset's tables that are not discarded.
func (q Queries) Census(ctx context.Context, datasetID int64) ([]FileCensus, error) {
	return all[FileCensus](ctx, q, `
		SELECT `+tableColumns+`, t.id = d.table_id, f.*
		FROM datasets d JOIN tables t ON t.dataset_id = d.id, LATERAL (
			SELECT count(*) - count(inline) AS stored, count(inline), coalesce(sum(octet_length(inline)), 0)
			FROM files WHERE table_id = t.id AND removed_at IS NULL) f
		WHERE d.id = $1 AND t.discarded_at IS NULL ORDER BY t.id`, datasetID)
}

// Merge puts one warehouse file in the place of neighbours with the same rows,
// which are either all inline or all in the warehouse.
type Merge struct {
	Inputs []LiveFile
	Output LiveFile
	// TypedAt is a version of the table whose types the output has.
	TypedAt int64
}

// MergeFiles applies merges of files that no Delta log names, or returns
// ErrConflict if one of them has changed since it was listed.
func (s *Store) MergeFiles(ctx context.Context, tableID int64, merges ...Merge) error {
	return s.changeFiles(ctx, tableID, func(batch *pgx.Batch) {
		for _, merge := range merges {
			merge.queue(batch, tableID)
		}
	})
}

// RecordBulk saves measuring the files again.
func (s *Store) RecordBulk(ctx context.Context, tableID int64, files []LiveFile) error {
	return s.changeFiles(ctx, tableID, func(batch *pgx.Batch) {
		for _, file := range files {
			batch.Queue(`UPDATE files SET bulk = $2 WHERE path = $1`, file.Path, file.Bulk)
		}
	})
}

// changeFiles runs statements in one transaction, under the lock that commits take.
func (s *Store) changeFiles(ctx context.Context, tableID int64, queue func(*pgx.Batch)) error {
	var batch pgx.Batch
	batch.Queue(`SELECT FROM tables WHERE id = $1 AND discarded_at IS NULL FOR NO KEY UPDATE`, tableID).Exec(affects(1))
	queue(&batch)
	return s.Transact(ctx, func(q Queries) error { return q.db.SendBatch(ctx, &batch).Close() })
}

// queue gives the output its first input's id, which keeps the files' order.
func (m Merge) queue(batch *pgx.Batch, tableID int64) {
	first, out := m.Inputs[0], m.Output
	retire := `UPDATE files SET id = DEFAULT, merged = true, removed_at = now()`
	if first.IsInline {
		retire = `DELETE FROM files` // its readers hold its bytes
	}
	batch.Queue(retire+` WHERE path = ANY($1) AND removed_at IS NULL AND published = $2 AND (inline IS NOT NULL) = $3`,
		pathsOf(m.Inputs), first.Published, first.IsInline).Exec(affects(len(m.Inputs)))
	// If the inputs are gone, their id is taken. The check above reports that.
	batch.Queue(`
		INSERT INTO files (id, table_id, path, row_count, byte_count, width, stats, first_version, last_version, added_at, bulk, typed_at)
		OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING`,
		first.Place, tableID, out.Path, out.Rows, out.Bytes, out.Width, out.Stats,
		out.FirstVersion, out.LastVersion, out.AddedAt, out.Bulk, m.TypedAt).Exec(affects(1))
}
