package store

import "context"

// OpenStreams lists every pipeline's continuous runs that are not over.
func (q Queries) OpenStreams(ctx context.Context) ([]Run, error) {
	return all[Run](ctx, q, `SELECT`+runColumns+`FROM runs WHERE continuous AND finished_at IS NULL ORDER BY id`)
}
