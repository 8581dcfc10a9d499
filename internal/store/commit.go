package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/fault"
)

// Reasons for which a commit changes nothing.
var (
	ErrFenced     = fault.As(fault.Fenced, errors.New("another attempt has taken over the pipeline"))
	ErrRedeployed = errors.New("the pipeline was deployed again")
	ErrConflict   = errors.New("a table, file or position changed since it was read")
)

// Commit is everything that one step makes true.
type Commit struct {
	// Deployment is the pipeline's version that the step ran.
	Deployment int64
	RunID      int64
	Tables     []TableChange
	Flows      []FlowChange
	Views      []ViewChange
	Lineage    []LineageChange
	Progress   []FlowProgress
	Events     []Event
	Outbox     []OutboxBatch
}

// TableChange takes a table from one state to the next. The version rises by
// one, or stays if neither rows nor columns change.
type TableChange struct {
	Before, After Table
	Operation     string
	// Origin says where its new rows came from.
	Origin string
	// Widened says that a column's type has grown while its rows stay.
	Widened bool
	// RemoveAll removes every live file; Removed only those with these paths.
	RemoveAll bool
	Removed   []string
	Added     []File
}

// FlowChange moves a flow on from where Before had it.
type FlowChange struct {
	Before Flow
	State  json.RawMessage
	// Outline is nil if it stays.
	Outline json.RawMessage
	Ledger  []LedgerEntry
}

// Commit applies a step wholly or not at all. After an error other than the
// three above, the outcome is unknown.
func (s *Store) Commit(ctx context.Context, lease *Lease, commit Commit) error {
	var batch pgx.Batch
	// Locks are taken in one order: the pipeline, then tables by id.
	for _, change := range slices.SortedFunc(slices.Values(commit.Tables), func(a, b TableChange) int {
		return cmp.Compare(a.Before.ID, b.Before.ID)
	}) {
		change.queue(&batch)
	}
	for _, change := range commit.Flows {
		change.queue(&batch)
	}
	queueLineage(&batch, commit.Lineage)
	queueProgress(&batch, commit.RunID, commit.Progress)
	queueEvents(&batch, lease.PipelineID, commit.Events)
	queueOutbox(&batch, commit.Outbox)

	return s.fenced(ctx, lease, commit.Deployment, func(q Queries) error {
		if err := q.db.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return q.changeViews(ctx, lease.PipelineID, commit.Views)
	})
}

// fenced runs change in a transaction that succeeds only while the lease and
// the deployment are the current ones.
func (s *Store) fenced(ctx context.Context, lease *Lease, deployment int64, change func(Queries) error) error {
	err := s.Transact(ctx, func(q Queries) error {
		var epoch, version int64
		err := q.db.QueryRow(ctx, `SELECT epoch, version FROM pipelines WHERE id = $1 FOR SHARE`, lease.PipelineID).Scan(&epoch, &version)
		switch {
		case err != nil:
			return err
		case epoch != lease.epoch:
			return ErrFenced
		case version != deployment:
			return ErrRedeployed
		}
		return change(q)
	})
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

func (c TableChange) queue(batch *pgx.Batch) {
	t := c.After
	var newColumns []byte
	if !reflect.DeepEqual(c.Before.Columns, t.Columns) {
		newColumns, _ = json.Marshal(t.Columns) // plain data always marshals
	}
	batch.Queue(`
		UPDATE tables SET version = $3, columns = coalesce($4, columns), row_count = $5, append_only = $6, loaded = $7, partial = $8
		WHERE id = $1 AND version = $2 AND discarded_at IS NULL`,
		t.ID, c.Before.Version, t.Version, newColumns, t.Rows, t.AppendOnly, t.Loaded, t.Partial).Exec(affects(1))

	if c.Widened {
		batch.Queue(`UPDATE tables SET widenings = widenings || version WHERE id = $1`, t.ID)
	}

	const remove = `UPDATE files SET removed_version = $2, removed_at = now() WHERE table_id = $1 AND removed_at IS NULL`
	if c.RemoveAll {
		batch.Queue(remove, t.ID, t.Version)
	} else if len(c.Removed) > 0 {
		batch.Queue(remove+` AND path = ANY($3)`, t.ID, t.Version, c.Removed).Exec(affects(len(c.Removed)))
	}
	for _, file := range c.Added {
		batch.Queue(`
			INSERT INTO files (table_id, path, inline, row_count, byte_count, width, stats, first_version, last_version, typed_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9)`,
			t.ID, file.Path, file.Inline, file.Rows, file.Bytes, file.Width, file.Stats, t.Version, c.Before.Version)
	}
	if t.Version != c.Before.Version && t.ParentID == 0 {
		batch.Queue(`INSERT INTO table_versions (table_id, version, operation, row_count, columns, origin) VALUES ($1, $2, $3, $4, $5, $6)`,
			t.ID, t.Version, c.Operation, t.Rows, newColumns, storable(c.Origin))
	}
}

func (c FlowChange) queue(batch *pgx.Batch) {
	batch.Queue(`UPDATE flows SET sequence = sequence + 1, state = $3, outline = coalesce($4, outline) WHERE id = $1 AND sequence = $2`,
		c.Before.ID, c.Before.Sequence, c.State, c.Outline).Exec(affects(1))
	if len(c.Ledger) == 0 {
		return
	}
	var inputs, versions []string
	var keys [][]byte
	for _, entry := range c.Ledger {
		inputs, keys, versions = append(inputs, entry.Input), append(keys, []byte(entry.Key)), append(versions, entry.Version)
	}
	batch.Queue(`
		WITH entries (input, key, version) AS (SELECT * FROM unnest($2::text[], $3::bytea[], $4::text[])),
		deleted AS (DELETE FROM ledger l USING entries e WHERE (l.flow_id, l.input, l.key) = ($1, e.input, e.key) AND e.version = '')
		INSERT INTO ledger (flow_id, input, key, version) SELECT $1, * FROM entries WHERE version <> ''
		ON CONFLICT (flow_id, input, key) DO UPDATE SET version = excluded.version`, c.Before.ID, inputs, keys, versions)
}

// affects fails the batch unless a statement changed exactly that many rows.
func affects(rows int) func(pgconn.CommandTag) error {
	return func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() != int64(rows) {
			return ErrConflict
		}
		return nil
	}
}
