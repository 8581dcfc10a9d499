package store

import (
	"context"
	"fmt"
)

// NewGeneration starts an empty table that can later take the place of current,
// and discards any that an earlier attempt left unfinished.
func (s *Store) NewGeneration(ctx context.Context, lease *Lease, deployment int64, current Table) (Table, error) {
	var table Table
	err := s.fenced(ctx, lease, deployment, func(q Queries) error {
		err := q.discardOtherGenerations(ctx, current)
		if err != nil {
			return err
		}
		// Version numbers are never used twice, so that none can mean two states.
		table, err = one[Table](ctx, q, `
			INSERT INTO tables AS t (dataset_id, location, version, first_version)
			SELECT $1, $2, max(version), $3 FROM tables WHERE dataset_id = $1 AND parent_id IS NULL
			RETURNING `+tableColumns, current.DatasetID, current.Location, neverCurrent)
		return err
	})
	return table, err
}

// neverCurrent is the FirstVersion of a generation that is still being built.
const neverCurrent int64 = 1<<63 - 1

// Swap makes the given generations the current ones of their datasets, all at
// one instant.
func (s *Store) Swap(ctx context.Context, lease *Lease, deployment int64, generations []Table) error {
	return s.fenced(ctx, lease, deployment, func(q Queries) error {
		for _, table := range generations {
			_, err := q.db.Exec(ctx, `
				WITH current AS (UPDATE tables SET first_version = version WHERE id = $2 RETURNING version),
				history AS (
					UPDATE table_versions SET committed_at = clock_timestamp(), operation = $3
					WHERE table_id = $2 AND version = (TABLE current))
				UPDATE datasets SET table_id = $2 WHERE id = $1`, table.DatasetID, table.ID, FullRefreshOperation)
			if err != nil {
				return fmt.Errorf("swap in table %d: %w", table.ID, err)
			}
			if err := q.discardOtherGenerations(ctx, table); err != nil {
				return err
			}
		}
		return nil
	})
}

// discardOtherGenerations leaves to vacuum the dataset's other generations and
// their hidden tables. Their old versions stay readable until then.
func (q Queries) discardOtherGenerations(ctx context.Context, keep Table) error {
	_, err := q.db.Exec(ctx, `
		WITH discarded AS (
			UPDATE tables SET discarded_at = now()
			WHERE dataset_id = $1 AND coalesce(parent_id, id) <> $2 AND discarded_at IS NULL RETURNING id, version)
		UPDATE files f SET removed_version = d.version + 1, removed_at = now()
		FROM discarded d WHERE f.table_id = d.id AND f.removed_at IS NULL`, keep.DatasetID, keep.ID)
	if err != nil {
		return fmt.Errorf("discard old generations: %w", err)
	}
	return nil
}
