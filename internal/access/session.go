package access

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"sluice/internal/store"
)

// How long a sign-in code works, and the session that it starts at most.
const (
	CodeLifetime    = 10 * time.Minute
	SessionLifetime = 12 * time.Hour
)

// sessionError is an ErrUnauthenticated in words that fit a browser.
type sessionError string

func (e sessionError) Error() string { return string(e) }
func (sessionError) Unwrap() error   { return ErrUnauthenticated }

const (
	errCodeUsed     sessionError = "this sign-in link has been used or has expired: `sluice console` prints a new one"
	errSessionEnded sessionError = "you are not signed in, or your session has ended"
)

// IssueCode returns a code that signs one browser in as the holder of a token.
// Only a token can ask, so a session cannot prolong itself.
func (g *Gate) IssueCode(ctx context.Context, token, remoteAddress string) (string, error) {
	holder, err := g.SignIn(ctx, token, remoteAddress)
	if err != nil {
		return "", err
	}
	lifetime := SessionLifetime
	if g.provider != nil && strings.Count(token, ".") == 2 {
		if claims, err := g.provider.verify(ctx, token); err == nil {
			lifetime = min(lifetime, time.Until(claims.expiry))
		}
	}
	code := strings.ToLower(rand.Text())
	return code, g.store.AddSessionCode(ctx, store.SessionCode{
		Hash: hashToken(code), PrincipalID: holder.ID, TokenHash: hashToken(token), Patience: CodeLifetime, Lifetime: lifetime,
	})
}

// Redeem uses a code up, and returns the secret of its session. Both have 130
// random bits, so neither needs a throttle.
func (g *Gate) Redeem(ctx context.Context, code string) (string, error) {
	secret := rand.Text()
	holder, err := g.store.RedeemSessionCode(ctx, hashToken(code), hashToken(secret))
	if errors.Is(err, store.ErrNotFound) {
		return "", errCodeUsed
	} else if err != nil {
		return "", err
	}
	return secret, g.store.Audit(ctx, newRecord(ctx, holder.Name, "SIGN IN", store.Ref{}, Decision{Allowed: true}, "console"))
}

// Resume is SignIn for the secret of a session.
func (g *Gate) Resume(ctx context.Context, secret string) (store.Principal, error) {
	holder, err := g.store.SessionHolder(ctx, hashToken(secret))
	if errors.Is(err, store.ErrNotFound) {
		err = errSessionEnded
	}
	return holder, err
}

// SignOut ends a session.
func (g *Gate) SignOut(ctx context.Context, secret string) error {
	return g.store.RemoveSession(ctx, hashToken(secret))
}
