package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/schema"
)

// DeliveryState says what will happen to an entry of the outbox.
type DeliveryState string

// The states of an entry.
const (
	// DeliveryWaiting entries are sent when they are due.
	DeliveryWaiting DeliveryState = "waiting"
	// DeliveryParked entries stay until someone resends or discards them.
	DeliveryParked DeliveryState = "parked"
	// DeliveryUncertain entries only record that their rows may have arrived twice.
	DeliveryUncertain DeliveryState = "uncertain"
)

// OutboxBatch is some rows for a sink.
type OutboxBatch struct {
	SinkID int64
	// Origin and a row's number, counted from FirstRow, identify the row for good.
	Origin   string
	FirstRow int
	Columns  schema.Columns
	Payload  []byte
	// Unsent counts the rows that are still this batch's to send.
	Unsent int
}

// OutboxEntry is a batch in the outbox.
type OutboxEntry struct {
	ID int64
	OutboxBatch
	State DeliveryState
	// Marks are the dispatcher's notes on each row, and empty at first.
	Marks     []byte
	Attempts  int
	Cause     string
	CreatedAt time.Time
}

// OutboxChange is what a dispatcher records at one time.
type OutboxChange struct {
	// Marked entries get their Marks, Unsent and Cause stored, or are deleted if
	// no row is unsent.
	Marked []OutboxEntry
	Added  []SetAside
}

// SetAside is an entry to make from rows of another.
type SetAside struct {
	OutboxEntry
	Delay time.Duration // until it is due
}

// DeliveryCounts counts a sink's rows in each state.
type DeliveryCounts struct {
	Waiting   int64 `json:"waiting"`
	Parked    int64 `json:"parked"`
	Uncertain int64 `json:"uncertain"`
}

// DeliveryFilter selects entries of some sinks.
type DeliveryFilter struct {
	SinkIDs []int64
	// IDs and State, unless empty, narrow the selection.
	IDs   []int64
	State DeliveryState
}

const (
	selectOutbox = `
		SELECT id, sink_id, origin, first_row, columns, payload, unsent, state, marks, attempts, cause, created_at FROM outbox `
	whereDelivery = `
		WHERE sink_id = ANY($1) AND (coalesce(cardinality($2::bigint[]), 0) = 0 OR id = ANY($2)) AND $3 IN ('', state) `
)

func queueOutbox(batch *pgx.Batch, batches []OutboxBatch) {
	for _, b := range batches {
		batch.Queue(`INSERT INTO outbox (sink_id, origin, first_row, columns, payload, unsent) VALUES ($1, $2, $3, $4, $5, $6)`,
			b.SinkID, b.Origin, b.FirstRow, b.Columns, b.Payload, b.Unsent)
	}
}

// DueOutbox lists up to limit of a sink's entries that are due, in the order in
// which to send them, except those with the given ids.
func (q Queries) DueOutbox(ctx context.Context, sinkID int64, except []int64, limit int) ([]OutboxEntry, error) {
	entries, err := all[OutboxEntry](ctx, q, selectOutbox+`
		WHERE sink_id = $1 AND state = 'waiting' AND due_at <= now() AND id <> ALL(coalesce($2::bigint[], '{}'))
		ORDER BY due_at, id LIMIT $3`, sinkID, except, limit)
	if err != nil {
		return nil, fmt.Errorf("read the outbox: %w", err)
	}
	return entries, nil
}

// ChangeOutbox applies a change wholly or not at all, and only while the lease
// is the current one. It returns the ids of the marked entries that someone has
// discarded.
func (s *Store) ChangeOutbox(ctx context.Context, lease *Lease, change OutboxChange) (discarded []int64, err error) {
	var batch pgx.Batch
	// Unlike a commit, this holds across a new deployment: what was sent was sent.
	batch.Queue(`SELECT FROM pipelines WHERE id = $1 AND epoch = $2 FOR SHARE`, lease.PipelineID, lease.epoch).
		Exec(func(tag pgconn.CommandTag) error {
			if tag.RowsAffected() == 0 {
				return ErrFenced
			}
			return nil
		})
	for _, entry := range change.Marked {
		if entry.Unsent == 0 {
			batch.Queue(`DELETE FROM outbox WHERE id = $1`, entry.ID)
			continue
		}
		batch.Queue(`UPDATE outbox SET marks = $2, unsent = $3, cause = $4 WHERE id = $1`,
			entry.ID, entry.Marks, entry.Unsent, storable(entry.Cause)).
			Exec(func(tag pgconn.CommandTag) error {
				if tag.RowsAffected() == 0 {
					discarded = append(discarded, entry.ID)
				}
				return nil
			})
	}
	for _, a := range change.Added {
		batch.Queue(`
			INSERT INTO outbox (sink_id, state, origin, first_row, columns, payload, unsent, attempts, cause, created_at, due_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, now() + $11) ON CONFLICT DO NOTHING`,
			a.SinkID, a.State, a.Origin, a.FirstRow, a.Columns, a.Payload, a.Unsent, a.Attempts, storable(a.Cause), a.CreatedAt, a.Delay)
	}
	if err := s.Transact(ctx, func(q Queries) error { return q.db.SendBatch(ctx, &batch).Close() }); err != nil {
		return nil, fmt.Errorf("record deliveries: %w", err)
	}
	return discarded, nil
}

// CountDeliveries counts what the outbox holds for some sinks.
func (q Queries) CountDeliveries(ctx context.Context, sinkIDs ...int64) (DeliveryCounts, error) {
	counts, err := one[DeliveryCounts](ctx, q, `
		SELECT coalesce(sum(unsent) FILTER (WHERE state = 'waiting'), 0),
		       coalesce(sum(unsent) FILTER (WHERE state = 'parked'), 0),
		       coalesce(sum(unsent) FILTER (WHERE state = 'uncertain'), 0)
		FROM outbox WHERE sink_id = ANY($1)`, sinkIDs)
	if err != nil {
		return DeliveryCounts{}, fmt.Errorf("count deliveries: %w", err)
	}
	return counts, nil
}

// Deliveries lists up to limit entries: parked, uncertain, then waiting ones,
// each oldest first.
func (q Queries) Deliveries(ctx context.Context, filter DeliveryFilter, limit int) ([]OutboxEntry, error) {
	entries, err := all[OutboxEntry](ctx, q, selectOutbox+whereDelivery+`ORDER BY state, id LIMIT $4`,
		filter.SinkIDs, filter.IDs, filter.State, limit)
	if err != nil {
		return nil, fmt.Errorf("list deliveries: %w", err)
	}
	return entries, nil
}

// ResendDeliveries makes the selected entries that have failed due at once, and
// counts their rows.
func (q Queries) ResendDeliveries(ctx context.Context, filter DeliveryFilter) (int64, error) {
	return q.changeDeliveries(ctx, `UPDATE outbox SET state = 'waiting', attempts = 0, due_at = now()`+
		whereDelivery+`AND state <> 'uncertain' AND attempts > 0`, filter)
}

// DiscardDeliveries deletes the selected entries, and counts their rows.
func (q Queries) DiscardDeliveries(ctx context.Context, filter DeliveryFilter) (int64, error) {
	return q.changeDeliveries(ctx, `DELETE FROM outbox`+whereDelivery, filter)
}

func (q Queries) changeDeliveries(ctx context.Context, statement string, filter DeliveryFilter) (int64, error) {
	var rows int64
	err := q.db.QueryRow(ctx, `WITH changed AS (`+statement+` RETURNING unsent) SELECT coalesce(sum(unsent), 0) FROM changed`,
		filter.SinkIDs, filter.IDs, filter.State).Scan(&rows)
	if err != nil {
		return 0, fmt.Errorf("change deliveries: %w", err)
	}
	return rows, nil
}
