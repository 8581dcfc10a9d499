package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/internal/fault"
)

// Operations by which a table reaches a version.
const (
	// AppendOperation removed no file.
	AppendOperation = "APPEND"
	// MergeOperation rewrote files and recorded its change rows.
	MergeOperation = "MERGE"
	// ReplaceOperation rewrote files and recorded no change rows.
	ReplaceOperation = "REPLACE"
	// FullRefreshOperation swapped in a new generation.
	FullRefreshOperation = "FULL REFRESH"
)

// TableVersion is one line of a table's history. Where old history has been
// thinned, it stands also for the versions since the line before, which had the
// same operation and were committed shortly before it.
type TableVersion struct {
	Version     int64
	CommittedAt time.Time
	Operation   string
	Rows        int64
}

const versionColumns = `v.version, v.committed_at, v.operation, v.row_count`

// onceCurrent joins a dataset's generations with the versions that readers saw.
const onceCurrent = `
	FROM tables t JOIN table_versions v ON v.table_id = t.id AND v.version >= t.first_version
	WHERE t.dataset_id = $1 AND t.parent_id IS NULL `

// History lists up to limit of a dataset's versions, newest first.
func (q Queries) History(ctx context.Context, dataset Dataset, limit int) ([]TableVersion, error) {
	history, err := all[TableVersion](ctx, q, `SELECT `+versionColumns+onceCurrent+`
		AND v.version >= t.oldest_version ORDER BY v.version DESC LIMIT $2`, dataset.ID, limit)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", dataset.Name, err)
	}
	return history, nil
}

// TableAsOf returns the generation that was current at a version, with the
// version and the columns that it had then. Its Rows may be those of a slightly
// later version. List its files in the same Snapshot.
func (q Queries) TableAsOf(ctx context.Context, dataset Dataset, version int64) (Table, error) {
	type pastTable struct {
		Table
		Expired bool
	}
	past, err := one[pastTable](ctx, q, `
		SELECT t.id, t.dataset_id, 0, t.role, t.location, c.columns, $2::bigint, t.first_version, v.row_count,
			t.append_only, t.loaded, false, v.expired OR $2 < t.oldest_version
		FROM tables t,
			LATERAL (SELECT * FROM table_versions WHERE table_id = t.id AND version >= $2 ORDER BY version LIMIT 1) v,
			LATERAL (SELECT columns FROM table_versions
				WHERE table_id = t.id AND version <= $2 AND columns IS NOT NULL ORDER BY version DESC LIMIT 1) c
		WHERE t.dataset_id = $1 AND t.parent_id IS NULL AND $2 BETWEEN t.first_version AND t.version
		ORDER BY t.id DESC LIMIT 1`, dataset.ID, version)
	switch {
	case errors.Is(err, ErrNotFound):
		return Table{}, fault.Userf("%s has no version %d: it never was current, or has expired; see DESCRIBE HISTORY", dataset.Name, version)
	case err != nil:
		return Table{}, fmt.Errorf("look up version %d of %s: %w", version, dataset.Name, err)
	case past.Expired:
		return Table{}, fault.Userf("version %d of %s has expired: its files are past retention; choose a later one", version, dataset.Name)
	}
	return past.Table, nil
}

// TableAsOfTime is TableAsOf for the version that was current at a time.
func (q Queries) TableAsOfTime(ctx context.Context, dataset Dataset, at time.Time) (Table, error) {
	found, err := one[TableVersion](ctx, q, `SELECT `+versionColumns+onceCurrent+`
		AND v.committed_at <= $2 ORDER BY t.id DESC, v.version DESC LIMIT 1`, dataset.ID, at)
	if errors.Is(err, ErrNotFound) {
		return Table{}, fault.Userf("%s has no version as old as %s; see DESCRIBE HISTORY", dataset.Name, at.UTC().Format(time.RFC3339))
	}
	if err != nil {
		return Table{}, fmt.Errorf("look up the versions of %s: %w", dataset.Name, err)
	}
	return q.TableAsOf(ctx, dataset, found.Version)
}

// ChangeVersions lists, oldest first, the lines of history that cover the
// versions in (after, through]. It fails if their changes cannot be told.
func (q Queries) ChangeVersions(ctx context.Context, table Table, after, through int64) ([]TableVersion, error) {
	var first, oldest, reshaped int64
	var discarded bool
	err := q.db.QueryRow(ctx, `
		SELECT first_version, oldest_version, discarded_at IS NOT NULL, (
			SELECT coalesce(max(version), 0) FROM table_versions
			WHERE table_id = $1 AND columns IS NOT NULL AND operation = $2 AND version <= $3)
		FROM tables WHERE id = $1`, table.ID, ReplaceOperation, table.Version).Scan(&first, &oldest, &discarded, &reshaped)
	switch {
	case err != nil:
		return nil, fmt.Errorf("look up table %d: %w", table.ID, err)
	case discarded:
		return nil, fault.Userf("the table has been fully refreshed or dropped, and its earlier changes are gone")
	case after < first && first != neverCurrent:
		return nil, fault.Userf("the table was fully refreshed at version %d, so its changes start at version %d", first, first+1)
	case after < reshaped: // older files do not fit the table's columns
		return nil, fault.Userf("version %d replaced the table's rows and columns, so its changes start at version %d", reshaped, reshaped+1)
	case after < oldest:
		return nil, fault.As(fault.DataLost, fmt.Errorf("the changes of versions %d to %d have expired: start at version %d or later", after+1, oldest, oldest+1))
	}
	versions, err := all[TableVersion](ctx, q, `
		SELECT `+versionColumns+` FROM table_versions v
		WHERE table_id = $1 AND version > $2 AND $2 < $3::bigint
		  AND version <= (SELECT min(version) FROM table_versions WHERE table_id = $1 AND version >= $3)
		ORDER BY version`, table.ID, after, through)
	if err != nil {
		return nil, fmt.Errorf("list versions of table %d: %w", table.ID, err)
	}
	for _, v := range versions {
		if v.Operation != AppendOperation && v.Operation != MergeOperation {
			return nil, fault.Userf("version %d replaced the table's rows and recorded no changes: start at a later version", min(v.Version, through))
		}
	}
	return versions, nil
}

// AppendedFiles lists, oldest first, the files that may hold rows which an
// append added in (after, through], even if they have been removed since.
// Unless marker is negative, so may any warehouse file that has the column at that index.
func (q Queries) AppendedFiles(ctx context.Context, tableID, after, through int64, marker int) ([]File, error) {
	files, err := all[File](ctx, q, `
		SELECT `+fileColumns+` FROM files f
		WHERE table_id = $1 AND last_version > $2 AND first_version <= $3 AND NOT merged
		  AND (first_version < last_version OR inline IS NULL AND $4::int BETWEEN 0 AND width - 1 OR `+addedByAppend+`)
		ORDER BY first_version, id`, tableID, after, through, marker)
	if err != nil {
		return nil, fmt.Errorf("list files of table %d: %w", tableID, err)
	}
	return files, nil
}

// addedByAppend is true of a file f whose first version was an append.
const addedByAppend = `coalesce((
	SELECT operation = '` + AppendOperation + `' FROM table_versions
	WHERE table_id = f.table_id AND version >= f.first_version ORDER BY version LIMIT 1), false)`

// commitVersionBound is the least or greatest table version among the change
// rows in a file f, from its statistics.
func commitVersionBound(side string) string {
	return `(f.stats::json->'` + side + `'->>'_commit_version')::bigint`
}

// ChangeFiles lists, oldest first, the files that may hold a generation's
// change rows for the versions in (after, through].
func (q Queries) ChangeFiles(ctx context.Context, tableID, after, through int64) ([]File, error) {
	files, err := all[File](ctx, q, `
		WITH f AS MATERIALIZED (
			SELECT f.* FROM tables t JOIN files f ON f.table_id = t.id
			WHERE t.parent_id = $1 AND t.role = $4 AND f.removed_at IS NULL)
		SELECT `+fileColumns+` FROM f
		WHERE `+commitVersionBound("maxValues")+` > $2 AND `+commitVersionBound("minValues")+` <= $3
		ORDER BY first_version, id`, tableID, after, through, ChangesRole)
	if err != nil {
		return nil, fmt.Errorf("list change files of table %d: %w", tableID, err)
	}
	return files, nil
}

// Origin says where the rows of one version came from, or is "".
func (q Queries) Origin(ctx context.Context, tableID, version int64) (origin string, err error) {
	err = q.db.QueryRow(ctx, `SELECT coalesce(max(origin), '') FROM table_versions WHERE table_id = $1 AND version = $2`, tableID, version).Scan(&origin)
	return origin, err
}
