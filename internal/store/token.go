package store

import (
	"context"
	"time"
)

// Token describes a token. The token itself is never stored, only its hash.
type Token struct {
	ID        int64      `json:"id"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
}

// AddToken stores a token's hash. A lifetime of zero never ends.
func (q Queries) AddToken(ctx context.Context, principalID int64, hash []byte, lifetime time.Duration) (Token, error) {
	return one[Token](ctx, q, `
		INSERT INTO tokens (principal_id, hash, expires_at) VALUES ($1, $2, now() + nullif($3::interval, '0'))
		RETURNING id, created_at, expires_at`, principalID, hash, lifetime)
}

// SetBootstrapToken replaces the administrator's token that comes from the
// service's configuration.
func (q Queries) SetBootstrapToken(ctx context.Context, hash []byte) error {
	_, err := q.db.Exec(ctx, `
		WITH replaced AS (DELETE FROM tokens WHERE bootstrap AND hash <> $2)
		INSERT INTO tokens (principal_id, hash, bootstrap) VALUES ($1, $2, true) ON CONFLICT DO NOTHING`, AdminID, hash)
	return err
}

// TokenHolder returns whose unexpired token has the hash.
func (q Queries) TokenHolder(ctx context.Context, hash []byte) (Principal, error) {
	return one[Principal](ctx, q, `
		SELECT p.id, p.name, p.kind FROM tokens JOIN principals p ON p.id = principal_id
		WHERE hash = $1 AND coalesce(expires_at > now(), true)`, hash)
}

// Tokens lists a principal's tokens, oldest first.
func (q Queries) Tokens(ctx context.Context, principalID int64) ([]Token, error) {
	return all[Token](ctx, q, `SELECT id, created_at, expires_at FROM tokens WHERE principal_id = $1 ORDER BY id`, principalID)
}

// RemoveToken removes one of a principal's tokens.
func (q Queries) RemoveToken(ctx context.Context, principalID, id int64) error {
	_, err := one[struct{ ID int64 }](ctx, q, `DELETE FROM tokens WHERE principal_id = $1 AND id = $2 RETURNING id`, principalID, id)
	return err
}

// RemoveTokens removes all of a principal's tokens.
func (q Queries) RemoveTokens(ctx context.Context, principalID int64) error {
	_, err := q.db.Exec(ctx, `DELETE FROM tokens WHERE principal_id = $1`, principalID)
	return err
}
