package store

import (
	"context"
	"fmt"

	"sluice/internal/schema"
)

// Roles of the hidden tables that every generation may have. Operators add
// their own for their state.
const (
	QuarantineRole = "quarantine"
	ChangesRole    = "changes"
)

// Table is one generation of a dataset's rows, or a hidden table beside one.
type Table struct {
	ID        int64
	DatasetID int64  // 0 once the dataset has been dropped
	ParentID  int64  // of a hidden table: its generation
	Role      string // of a hidden table
	// Location is the table's folder below the warehouse. All generations of a
	// dataset share one.
	Location string
	// Columns only ever widen, or grow at the end, unless a commit replaces every file.
	// Internal columns are among them. There are none before the first commit.
	Columns schema.Columns
	// Version counts changes to the rows or columns; merging files is neither.
	// A new generation counts on from the one before.
	Version int64
	// FirstVersion is the first at which this generation was the current one.
	FirstVersion int64
	Rows         int64
	// AppendOnly tables have never had a row changed, and can be streamed.
	AppendOnly bool
	// Loaded means that its flows have once caught up with their inputs.
	Loaded bool
	// Partial means that Version is in the middle of catching up.
	Partial bool
}

const tableColumns = `t.id, coalesce(t.dataset_id, 0), coalesce(t.parent_id, 0), t.role, t.location, t.columns,
	t.version, t.first_version, t.row_count, t.append_only, t.loaded, t.partial`

// Table looks one table up.
func (q Queries) Table(ctx context.Context, id int64) (Table, error) {
	table, err := one[Table](ctx, q, `SELECT `+tableColumns+` FROM tables t WHERE id = $1`, id)
	if err != nil {
		return Table{}, fmt.Errorf("table %d: %w", id, err)
	}
	return table, nil
}

// HiddenTables lists the hidden tables of one generation.
func (q Queries) HiddenTables(ctx context.Context, parentID int64) ([]Table, error) {
	return all[Table](ctx, q, `SELECT `+tableColumns+` FROM tables t WHERE parent_id = $1 ORDER BY id`, parentID)
}

// EnsureHiddenTable returns a generation's hidden table with that role, making
// it empty if need be. Its files lie outside the Delta folder, which others read.
func (q Queries) EnsureHiddenTable(ctx context.Context, parent Table, role string) (Table, error) {
	table, err := one[Table](ctx, q, `
		INSERT INTO tables AS t (dataset_id, parent_id, role, location)
		VALUES ($1, $2, $3, '_sluice/' || gen_random_uuid())
		ON CONFLICT (parent_id, role) DO UPDATE SET role = excluded.role
		RETURNING `+tableColumns, parent.DatasetID, parent.ID, role)
	if err != nil {
		return Table{}, fmt.Errorf("create hidden table %s: %w", role, err)
	}
	return table, nil
}

// File is an immutable Parquet file of a table.
type File struct {
	// Path, below the warehouse, identifies the file for ever.
	Path string
	// Inline holds the bytes of a small file that is not in the warehouse.
	Inline []byte
	Rows   int64
	Bytes  int64
	// Width is how many of the table's columns the file has; the rest are NULL.
	Width int
	// Stats is the Delta log's statistics for the file.
	Stats string
	// The versions at which its rows were added. Where they differ, the file is
	// a merged one and carries each row's version.
	FirstVersion int64
	LastVersion  int64
}

const fileColumns = `f.path, f.inline, f.row_count, f.byte_count, f.width, f.stats, f.first_version, f.last_version`

// Files lists, oldest first, the files of a table as of version through that
// hold rows added after version after. Merged files may hold rows outside that
// range too.
func (q Queries) Files(ctx context.Context, tableID, after, through int64) ([]File, error) {
	files, err := all[File](ctx, q, `
		SELECT `+fileColumns+` FROM files f
		WHERE table_id = $1 AND last_version > $2 AND first_version <= $3 AND NOT merged
		  AND (removed_version IS NULL OR removed_version > $3)
		ORDER BY first_version, id`, tableID, after, through)
	if err != nil {
		return nil, fmt.Errorf("list files of table %d: %w", tableID, err)
	}
	return files, nil
}
