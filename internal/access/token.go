package access

import (
	"context"
	"fmt"
	"time"

	"sluice/internal/store"
)

// IssueToken gives a user another token. A lifetime of zero never ends. Only
// administrators may, or a stolen token could outlive its own expiry.
func (j *Judge) IssueToken(ctx context.Context, name string, lifetime time.Duration) (secret string, token store.Token, err error) {
	if err := j.RequireAdministrator(ctx); err != nil {
		return "", token, err
	}
	user, err := j.account(ctx, name)
	if err != nil {
		return "", token, err
	}
	secret = NewToken()
	token, err = j.Catalog.AddToken(ctx, user.ID, hashToken(secret), lifetime)
	j.Record(ctx, "ISSUE TOKEN", refOf(user), fmt.Sprint("token ", token.ID))
	return secret, token, err
}

// Tokens lists a user's tokens.
func (j *Judge) Tokens(ctx context.Context, name string) ([]store.Token, error) {
	user, err := j.account(ctx, name)
	if err != nil {
		return nil, err
	}
	return j.Catalog.Tokens(ctx, user.ID)
}

// RevokeToken ends one of a user's tokens.
func (j *Judge) RevokeToken(ctx context.Context, name string, id int64) error {
	user, err := j.account(ctx, name)
	if err != nil {
		return err
	}
	j.Record(ctx, "REVOKE TOKEN", refOf(user), fmt.Sprint("token ", id))
	if err := j.Catalog.RemoveToken(ctx, user.ID, id); err != nil {
		return fmt.Errorf("token %d of %s: %w", id, user.Name, err)
	}
	return nil
}

// RevokeTokens ends all of a user's tokens.
func (j *Judge) RevokeTokens(ctx context.Context, name string) error {
	user, err := j.account(ctx, name)
	if err != nil {
		return err
	}
	j.Record(ctx, "REVOKE TOKEN", refOf(user), "all tokens")
	return j.Catalog.RemoveTokens(ctx, user.ID)
}
