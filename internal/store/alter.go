package store

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/fault"
)

// SetComment replaces an object's comment.
func (q Queries) SetComment(ctx context.Context, id int64, comment string) error {
	_, err := q.db.Exec(ctx, `UPDATE objects SET comment = $2 WHERE id = $1`, id, storable(comment))
	return err
}

// SetOwner hands an object over. A pipeline takes with it those of its datasets
// that had the same owner, and gets a new version, so that a run starts again with
// the new owner's rights.
func (q Queries) SetOwner(ctx context.Context, object Object, ownerID int64) error {
	_, err := q.db.Exec(ctx, `
		WITH renewed AS (UPDATE pipelines SET version = version + 1 WHERE id = $1 AND $2::bigint <> $3::bigint)
		UPDATE objects SET owner_id = $2
		WHERE id = $1 OR owner_id = $3 AND id IN (SELECT id FROM datasets WHERE pipeline_id = $1)`, object.ID, ownerID, object.OwnerID)
	return err
}

// Drop removes an object with its grants. A dataset's files are left to vacuum,
// and a pipeline's datasets stay. Call it in a transaction.
func (q Queries) Drop(ctx context.Context, object Object) error {
	if err := q.excludeRuns(ctx, object); err != nil {
		return err
	}
	if object.Class == DatasetClass {
		if err := q.discardOtherGenerations(ctx, Table{DatasetID: object.ID}); err != nil {
			return err
		}
		if err := q.setPoliciesAside(ctx, object); err != nil {
			return err
		}
		// Fences out a step that began before the drop.
		_, err := q.db.Exec(ctx, `
			UPDATE pipelines SET version = version + 1 WHERE id = (SELECT pipeline_id FROM datasets WHERE id = $1)`, object.ID)
		if err != nil {
			return fmt.Errorf("drop %s: %w", object.Ref(), err)
		}
	}
	_, err := q.db.Exec(ctx, `DELETE FROM objects WHERE id = $1`, object.ID)
	switch {
	case violatesReference(err) && object.Class == FunctionClass:
		return fault.Userf("%s is a row filter or mask: remove that with ALTER TABLE first", object.Ref())
	case violatesReference(err):
		return fault.Userf("%s is not empty: drop what it holds first", object.Ref())
	}
	return err
}

// excludeRuns refuses a pipeline that is running, or a dataset of one, and keeps
// it from starting until the transaction ends.
func (q Queries) excludeRuns(ctx context.Context, object Object) error {
	pipeline, err := one[Pipeline](ctx, q, selectPipelines+`WHERE id IN ($1, (SELECT pipeline_id FROM datasets WHERE id = $1))`, object.ID)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = q.db.Exec(ctx, `
		WITH patience AS MATERIALIZED (SELECT set_config('lock_timeout', $3, true))
		SELECT pg_advisory_xact_lock($1, $2::bigint::int) FROM patience`, leaseLockSpace, pipeline.ID, milliseconds(handOverAllowance))
	if isLockTimeout(err) {
		return fault.Userf("cannot drop %s while pipeline %s runs: stop it with `sluice stop %[2]s`", object.Ref(), pipeline.Name)
	}
	return err
}
