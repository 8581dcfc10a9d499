package store

import "context"

// Folder is what the catalog expects of one folder of the warehouse.
type Folder struct {
	Location string
	// Paths and Sizes are those of its live files, other than inline ones.
	Paths []string
	Sizes []int64
	// LastCommit is the number of its Delta log's newest commit, or -1. A Frozen one may not be written yet.
	LastCommit int64
	Frozen     bool
	// Dropped means that it only waits for vacuum.
	Dropped bool
}

// Folders lists all that the catalog knows of.
func (q Queries) Folders(ctx context.Context) ([]Folder, error) {
	return all[Folder](ctx, q, `
		SELECT t.location,
			array_agg(f.path ORDER BY f.id) FILTER (WHERE f.id IS NOT NULL), array_agg(f.byte_count ORDER BY f.id) FILTER (WHERE f.id IS NOT NULL),
			coalesce(max(l.number), -1), bool_or(l.frozen IS NOT NULL), bool_and(t.dataset_id IS NULL)
		FROM tables t
		LEFT JOIN files f ON f.table_id = t.id AND f.removed_at IS NULL AND f.inline IS NULL
		LEFT JOIN delta_logs l ON l.dataset_id = t.dataset_id AND t.parent_id IS NULL
		GROUP BY t.location ORDER BY t.location`)
}

// SkipObjectIDs makes sure that no new object gets an id up to the one given.
func (q Queries) SkipObjectIDs(ctx context.Context, through int64) error {
	_, err := q.db.Exec(ctx, `SELECT setval(s, greatest(nextval(s), $1)) FROM pg_get_serial_sequence('objects', 'id') s`, through)
	return err
}

// HasLeases reports whether any worker is running a pipeline of this catalog.
func (q Queries) HasLeases(ctx context.Context) (held bool, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
			WHERE locktype = 'advisory' AND datname = current_database() AND classid = $1)`, leaseLockSpace).Scan(&held)
	return held, err
}
