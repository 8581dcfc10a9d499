package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// Reasons for which a sign-in fails.
var (
	ErrUnauthenticated = fault.As(fault.User, errors.New("the token is missing, wrong, expired or revoked"))
	ErrThrottled       = errors.New("too many failed sign-ins from this address: wait a few seconds")
)

const minBootstrapLength = 24

// NewToken returns a token with 130 random bits. It needs no slow hash.
func NewToken() string { return "sluice_" + strings.ToLower(rand.Text()) }

func hashToken(token string) []byte {
	hash := sha256.Sum256([]byte(token))
	return hash[:]
}

// Bootstrap makes a token the administrator's, in place of the last one given.
func (a *Authorizer) Bootstrap(ctx context.Context, token string) error {
	if len(token) < minBootstrapLength {
		return fault.Userf("the administrator's token needs at least %d characters: make one with `openssl rand -hex 24`", minBootstrapLength)
	}
	if err := a.store.SetBootstrapToken(ctx, hashToken(token)); err != nil {
		return fmt.Errorf("store the administrator's token: %w", err)
	}
	return nil
}

// Gate turns tokens into principals, for every door of one service.
type Gate struct {
	store    *store.Store
	provider *provider // nil without OIDC
	throttle *throttle
}

// NewGate returns a gate for Sluice's own tokens and, if oidc names an issuer,
// for that issuer's.
func NewGate(catalog *store.Store, oidc OIDC) (*Gate, error) {
	provider, err := newProvider(oidc)
	return &Gate{store: catalog, provider: provider, throttle: newThrottle()}, err
}

// SignIn returns whose token it is. Call it for every request or statement, so
// that a revoked or expired token stops working at once.
func (g *Gate) SignIn(ctx context.Context, token, remoteAddress string) (store.Principal, error) {
	host, _, _ := net.SplitHostPort(remoteAddress) // other forms of address share one allowance
	hash := hashToken(token)
	if !g.throttle.admits(host, hash) {
		return store.Principal{}, ErrThrottled
	}
	principal, err := g.store.TokenHolder(ctx, hash)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrUnauthenticated
		if g.provider != nil && strings.Count(token, ".") == 2 {
			principal, err = g.provider.signIn(ctx, g.store, token)
		}
	}
	switch {
	case err == nil:
		g.throttle.succeeded(hash)
	case errors.Is(err, ErrUnauthenticated):
		g.throttle.failed(host, hash)
		record := newRecord(ctx, "", "SIGN IN", store.Ref{}, Decision{Reason: err.Error()}, "")
		err = errors.Join(err, g.store.Audit(context.WithoutCancel(ctx), record))
	}
	return principal, err
}
