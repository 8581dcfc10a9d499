package store

import (
	"context"
	"time"
)

// AuditEntry is a row of the audit table.
type AuditEntry struct {
	ID         int64     `json:"id"`
	At         time.Time `json:"event_time"`
	Principal  string    `json:"principal"`
	Origin     string    `json:"origin"`
	Action     string    `json:"action"`
	ObjectType Class     `json:"object_type"`
	Object     string    `json:"object"`
	Allowed    bool      `json:"allowed"`
	Reason     string    `json:"reason"`
	Detail     string    `json:"detail"`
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
func (q Queries) RecentAuditRecords(ctx context.Context, filter AuditFilter, limit int) ([]AuditEntry, error) {
	return all[AuditEntry](ctx, q, `
		SELECT id, at, principal, origin, action, object_type, object, allowed, reason, detail FROM audit
		WHERE id < coalesce(nullif($1::bigint, 0), 9223372036854775807)
			AND strpos(lower(concat_ws(' ', principal, action, object)), lower($2)) > 0
			AND NOT (allowed AND ($3 OR $4 AND action IN ('SELECT', 'BROWSE', 'OWN', 'MANAGE', 'ADMINISTER')))
		ORDER BY id DESC LIMIT $5`, filter.BeforeID, storable(filter.Text), filter.OnlyRefusals, filter.NoReads, limit)
}
