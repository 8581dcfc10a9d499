package access

import (
	"cmp"
	"context"
	"slices"

	"sluice/internal/store"
)

// maxAuditText keeps one request from filling the audit table.
const maxAuditText = 16 << 10

type (
	originKey    struct{}
	statementKey struct{}
	refusalsKey  struct{}
)

// WithOrigin names, for the audit table, the door and address of a request.
func WithOrigin(ctx context.Context, origin string) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// WithStatement names, for the audit table, the SQL that decisions are made for.
func WithStatement(ctx context.Context, sql string) context.Context {
	return context.WithValue(ctx, statementKey{}, sql)
}

// RecordingRefusalsOnly is for asking again what the audit table has as allowed.
func RecordingRefusalsOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, refusalsKey{}, true)
}

func newRecord(ctx context.Context, principal, action string, object store.Ref, d Decision, detail string) store.AuditRecord {
	origin, _ := ctx.Value(originKey{}).(string)
	statement, _ := ctx.Value(statementKey{}).(string)
	clip := func(text string) string { return text[:min(len(text), maxAuditText)] }
	return store.AuditRecord{
		Principal: principal, Origin: origin, Action: action, ObjectType: object.Class, Object: clip(object.Name),
		Allowed: d.Allowed, Reason: clip(d.Reason), Detail: clip(cmp.Or(detail, statement)),
	}
}

// Record adds a change to what is written to the audit table.
func (j *Judge) Record(ctx context.Context, action string, object store.Ref, detail string) {
	j.note(newRecord(ctx, j.Name, action, object, Decision{Allowed: true}, detail))
}

// Refuse adds a refusal that was no matter of privilege, and returns its cause.
func (j *Judge) Refuse(ctx context.Context, action string, cause error) error {
	j.note(newRecord(ctx, j.Name, action, store.Ref{}, Decision{Reason: cause.Error()}, ""))
	return cause
}

func (j *Judge) note(record store.AuditRecord) {
	if !slices.Contains(*j.trail, record) {
		*j.trail = append(*j.trail, record)
	}
}

func (j *Judge) keepRefusals() {
	*j.trail = slices.DeleteFunc(*j.trail, func(r store.AuditRecord) bool { return r.Allowed })
}

func (j *Judge) writeTrail(ctx context.Context, q store.Queries) error {
	if j == nil || len(*j.trail) == 0 {
		return nil
	}
	// Hanging up must not erase an attempt.
	return q.Audit(context.WithoutCancel(ctx), *j.trail...)
}
