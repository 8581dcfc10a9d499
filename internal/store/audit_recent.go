package store

import "context"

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
