package access

import (
	"context"
	"slices"
	"strings"
	"time"

	"sluice/internal/store"
)

const (
	// repeatInterval is how long one audit record stands for its repeats.
	repeatInterval = time.Hour
	// rememberedRecords bounds the memory for that. One that is forgotten is written again.
	rememberedRecords = 2000
)

type repeatsKey struct{}

// Repeating is for reads that a page makes again and again by itself. One that is
// allowed is recorded once an hour for each principal, address and statement.
func Repeating(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatsKey{}, true)
}

// recordRead writes a read's trail, without the repeats that the context allows it to leave out.
func (a *Authorizer) recordRead(ctx context.Context, judge *Judge) error {
	if judge == nil || ctx.Value(repeatsKey{}) == nil {
		return judge.writeTrail(ctx, a.store.Queries)
	}
	*judge.trail = slices.DeleteFunc(*judge.trail, func(r store.AuditRecord) bool {
		at, known := a.recorded.Get(withoutPort(r))
		return known && r.Allowed && time.Since(at) < repeatInterval
	})
	if err := judge.writeTrail(ctx, a.store.Queries); err != nil {
		return err
	}
	for _, r := range *judge.trail {
		a.recorded.Add(withoutPort(r), time.Now())
	}
	return nil
}

// withoutPort makes one origin of a browser's connections.
func withoutPort(r store.AuditRecord) store.AuditRecord {
	r.Origin = r.Origin[:strings.LastIndex(r.Origin, ":")+1]
	return r
}
