package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// AuditRecord is one decision or change.
type AuditRecord struct {
	ID        int64     `json:"id"`
	At        time.Time `json:"event_time"`
	Principal string    `json:"principal"`
	// Origin is the door and the address that the request came through.
	Origin     string `json:"origin"`
	Action     string `json:"action"`
	ObjectType Class  `json:"object_type"`
	Object     string `json:"object"`
	Allowed    bool   `json:"allowed"`
	Reason     string `json:"reason"`
	// Detail is the statement, or what a change did.
	Detail string `json:"detail"`
}

// Audit appends records.
func (q Queries) Audit(ctx context.Context, records ...AuditRecord) error {
	var batch pgx.Batch
	for _, r := range records {
		batch.Queue(`
			INSERT INTO audit (principal, origin, action, object_type, object, allowed, reason, detail)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, storable(r.Principal), storable(r.Origin), r.Action,
			storable(string(r.ObjectType)), storable(r.Object), r.Allowed, storable(r.Reason), storable(r.Detail))
	}
	if err := q.db.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("write the audit table: %w", err)
	}
	return nil
}

// AuditFilter selects audit records. Its zero value selects all.
type AuditFilter struct {
	BeforeID int64
	// Text is part of the principal, the action or the object, in any case.
	Text string
	// OnlyRefusals leaves out all that was allowed, and NoReads the queries that were.
	OnlyRefusals, NoReads bool
}

// RecentAuditRecords lists up to limit records, newest first.
func (q Queries) RecentAuditRecords(ctx context.Context, filter AuditFilter, limit int) ([]AuditRecord, error) {
	return all[AuditRecord](ctx, q, `
		SELECT id, at, principal, origin, action, object_type, object, allowed, reason, detail FROM audit
		WHERE id < coalesce(nullif($1::bigint, 0), 9223372036854775807)
			AND strpos(lower(concat_ws(' ', principal, action, object)), lower($2)) > 0
			AND NOT (allowed AND ($3 OR $4 AND action IN ('SELECT', 'BROWSE', 'OWN', 'MANAGE', 'ADMINISTER')))
		ORDER BY id DESC LIMIT $5`, filter.BeforeID, storable(filter.Text), filter.OnlyRefusals, filter.NoReads, limit)
}
