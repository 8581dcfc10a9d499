package store

import (
	"context"
	"time"
)

// SessionCode is a session that no browser has taken up yet.
type SessionCode struct {
	Hash        []byte
	PrincipalID int64
	// TokenHash is that of the token which asked. The session cannot outlive it.
	TokenHash []byte
	// Patience is how long the code works, and Lifetime how long the session does.
	Patience, Lifetime time.Duration
}

// AddSessionCode stores a code, and forgets the sessions that have ended.
func (q Queries) AddSessionCode(ctx context.Context, code SessionCode) error {
	_, err := q.db.Exec(ctx, `
		WITH ended AS (DELETE FROM sessions WHERE least(redeem_by, expires_at) < now())
		INSERT INTO sessions (hash, principal_id, token_id, redeem_by, expires_at)
		SELECT $1, $2, t.id, now() + $4::interval, least(t.expires_at, now() + $5::interval)
		FROM (SELECT) AS always LEFT JOIN tokens t ON t.hash = $3`,
		code.Hash, code.PrincipalID, code.TokenHash, code.Patience, code.Lifetime)
	return err
}

// RedeemSessionCode replaces an unused code with a cookie, and returns whose it is.
func (q Queries) RedeemSessionCode(ctx context.Context, codeHash, cookieHash []byte) (Principal, error) {
	return one[Principal](ctx, q, `
		UPDATE sessions SET hash = $2, redeem_by = NULL FROM principals p
		WHERE p.id = principal_id AND hash = $1 AND redeem_by > now() AND expires_at > now()
		RETURNING p.id, p.name, p.kind`, codeHash, cookieHash)
}

// SessionHolder returns whose unexpired cookie has the hash.
func (q Queries) SessionHolder(ctx context.Context, hash []byte) (Principal, error) {
	return one[Principal](ctx, q, `
		SELECT p.id, p.name, p.kind FROM sessions JOIN principals p ON p.id = principal_id
		WHERE hash = $1 AND redeem_by IS NULL AND expires_at > now()`, hash)
}

// RemoveSession ends a session, if there is one with the hash.
func (q Queries) RemoveSession(ctx context.Context, hash []byte) error {
	_, err := q.db.Exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hash)
	return err
}
