package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const day = 24 * time.Hour

// How long the lake keeps things, at least.
const (
	// TableRetention is for a table's removed files, and so for time travel and
	// change rows. It is also how long a dropped table's folder stays.
	TableRetention = 7 * day
	// stateRetention is for a hidden table's removed files, and for the inline
	// files of rewrites that were overtaken before a publication.
	stateRetention      = time.Hour
	quarantineRetention = 30 * day
	// History is thinned to a line a minute, and later to a line a day.
	everyVersionRetention = 2 * time.Hour
	everyMinuteRetention  = 30 * day
)

const (
	vacuumInterval = 10 * time.Minute
	// neglectInterval is how long a dataset may go without, if no run looks after it.
	neglectInterval = time.Hour
	listingInterval = day
	// vacuumBatch bounds the warehouse files that one pass deletes from a table.
	vacuumBatch = 5000
)

// Chores says which of a dataset's periodic jobs are due.
type Chores struct {
	Vacuum bool
	// Listing is for the jobs that must list the warehouse.
	Listing bool
}

// ClaimChores returns the jobs that are due, and counts them as done.
func (q Queries) ClaimChores(ctx context.Context, datasetID int64) (Chores, error) {
	claimed, err := all[Chores](ctx, q, `
		UPDATE datasets SET vacuumed_at = now(), listed_at = CASE WHEN listed_at < now() - $3::interval THEN now() ELSE listed_at END
		WHERE id = $1 AND vacuumed_at < now() - $2::interval RETURNING true, listed_at = now()`, datasetID, vacuumInterval, listingInterval)
	if len(claimed) == 0 {
		return Chores{}, err
	}
	return claimed[0], err
}

// NeglectedDatasets lists the ids of the datasets whose chores are long overdue,
// the longest first.
func (q Queries) NeglectedDatasets(ctx context.Context) ([]int64, error) {
	return values[int64](ctx, q, `SELECT id FROM datasets WHERE table_id IS NOT NULL AND vacuumed_at < now() - $1::interval ORDER BY vacuumed_at`, neglectInterval)
}

// DatasetTables lists all of a dataset's tables, discarded ones too, each
// generation before its hidden tables.
func (q Queries) DatasetTables(ctx context.Context, datasetID int64) ([]Table, error) {
	return all[Table](ctx, q, `SELECT `+tableColumns+` FROM tables t WHERE dataset_id = $1 ORDER BY id`, datasetID)
}

// Expire forgets whatever of a table is past retention, and returns the paths
// that can now be deleted from the warehouse.
func (s *Store) Expire(ctx context.Context, table Table) ([]string, error) {
	var paths []string
	collect := func(rows pgx.Rows) (err error) {
		paths, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	}
	var batch pgx.Batch
	if table.ParentID == 0 {
		batch.Queue(expireOvertaken, table.ID, stateRetention)
		batch.Queue(expireFiles, table.ID, TableRetention, vacuumBatch).Query(collect)
		batch.Queue(thinHistory, table.ID, everyVersionRetention, everyMinuteRetention)
		batch.Queue(forgetGeneration, table.ID, TableRetention)
	} else {
		const remove = `UPDATE files f SET removed_version = 0, removed_at = now() WHERE table_id = $1 AND removed_at IS NULL AND `
		switch table.Role {
		case QuarantineRole:
			batch.Queue(remove+`added_at < now() - $2::interval`, table.ID, quarantineRetention)
		case ChangesRole:
			batch.Queue(remove+commitVersionBound("maxValues")+` <= (SELECT oldest_version FROM tables WHERE id = $2)`, table.ID, table.ParentID)
		}
		batch.Queue(expireHiddenFiles, table.ID, stateRetention, vacuumBatch).Query(collect)
	}
	if err := s.db.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("expire table %d: %w", table.ID, err)
	}
	return paths, nil
}

// expireOvertaken deletes the copies that frequent rewrites of a small table
// leave in the catalog. Appended rows stay, since the change feed reads them.
const expireOvertaken = `
	WITH gone AS (
		DELETE FROM files f
		WHERE table_id = $1 AND removed_at < now() - $2::interval AND inline IS NOT NULL AND NOT ` + addedByAppend + `
		RETURNING first_version,
			(SELECT min(version) FROM table_versions WHERE table_id = $1 AND version >= f.removed_version - 1) AS last_version)
	UPDATE table_versions v SET expired = true FROM gone
	WHERE v.table_id = $1 AND v.version BETWEEN gone.first_version AND gone.last_version`

// expireFiles spares every file that a Delta reader may still be led to.
const expireFiles = `
	WITH gone AS (
		DELETE FROM files WHERE id IN (
			SELECT id FROM files
			WHERE table_id = $1 AND removed_at < now() - $2::interval AND NOT published
			  AND (withdrawn_at IS NULL OR withdrawn_at < now() - $2::interval AND NOT EXISTS (
				SELECT FROM delta_logs l JOIN tables t USING (dataset_id) WHERE t.id = $1 AND frozen IS NOT NULL))
			ORDER BY removed_at LIMIT $3)
		RETURNING path, inline IS NULL AS stored, removed_version),
	horizon AS (
		UPDATE tables SET oldest_version = (SELECT max(removed_version) FROM gone)
		WHERE id = $1 AND oldest_version < (SELECT max(removed_version) FROM gone))
	SELECT path FROM gone WHERE stored`

const expireHiddenFiles = `
	WITH inline AS (DELETE FROM files WHERE table_id = $1 AND removed_at < now() - $2::interval AND inline IS NOT NULL)
	DELETE FROM files WHERE id IN (
		SELECT id FROM files WHERE table_id = $1 AND removed_at < now() - $2::interval AND inline IS NULL ORDER BY removed_at LIMIT $3)
	RETURNING path`

// thinHistory deletes the lines that the next one can stand for, and those that
// have expired. Lines with columns stay, since later ones rely on them.
const thinHistory = `
	DELETE FROM table_versions WHERE table_id = $1 AND columns IS NULL AND version IN (
		SELECT version FROM (
			SELECT version, line = lead(line) OVER (ORDER BY version) AS repeated
			FROM (
				SELECT version, concat_ws(' ', operation, expired,
					date_trunc(CASE WHEN committed_at < now() - $3::interval THEN 'day' ELSE 'minute' END, committed_at)) AS line
				FROM table_versions WHERE table_id = $1 AND committed_at < now() - $2::interval) v) v
		WHERE repeated OR version < (SELECT oldest_version FROM tables WHERE id = $1))`

const forgetGeneration = `
	DELETE FROM tables WHERE id = $1 AND discarded_at < now() - $2::interval
		AND NOT EXISTS (SELECT FROM files WHERE table_id = $1) AND NOT EXISTS (SELECT FROM tables WHERE parent_id = $1)`

// UnknownPaths returns those of the paths that are no table's file.
func (q Queries) UnknownPaths(ctx context.Context, paths []string) ([]string, error) {
	return values[string](ctx, q, `SELECT p FROM unnest($1::text[]) p WHERE NOT EXISTS (SELECT FROM files WHERE path = p)`, paths)
}

// AbandonedLocations discards the tables of dropped datasets, and lists the
// folders whose every table was discarded before retention, hidden ones first.
func (q Queries) AbandonedLocations(ctx context.Context) ([]string, error) {
	return values[string](ctx, q, `
		WITH dropped AS (UPDATE tables SET discarded_at = now() WHERE dataset_id IS NULL AND discarded_at IS NULL)
		SELECT location FROM tables GROUP BY location
		HAVING bool_and(coalesce(discarded_at < now() - $1::interval, false))
		ORDER BY bool_and(parent_id IS NULL), location`, TableRetention)
}

// ForgetLocation deletes the tables of an abandoned folder that has been emptied.
// A generation waits for its hidden tables, whose folders would be lost with it.
func (q Queries) ForgetLocation(ctx context.Context, location string) error {
	_, err := q.db.Exec(ctx, `DELETE FROM tables t WHERE location = $1 AND NOT EXISTS (SELECT FROM tables WHERE parent_id = t.id)`, location)
	return err
}
