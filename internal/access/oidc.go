package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"sluice/internal/fault"
	"sluice/internal/store"
)

const issuerTimeout = 10 * time.Second

// OIDC names an identity provider whose signed tokens are accepted in place of
// Sluice's own. The zero value names none.
type OIDC struct {
	Issuer      string
	Audience    string
	UserClaim   string // default "email"
	GroupsClaim string // default "groups"
}

type provider struct {
	OIDC
	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
}

func newProvider(config OIDC) (*provider, error) {
	if config.Issuer == "" {
		return nil, nil
	}
	if config.Audience == "" {
		return nil, fault.Userf("OIDC needs an audience, or tokens meant for any other application would sign in")
	}
	config.UserClaim, config.GroupsClaim = cmp.Or(config.UserClaim, "email"), cmp.Or(config.GroupsClaim, "groups")
	return &provider{OIDC: config}, nil
}

// discover asks the issuer on first use, so that its outage does not keep the
// service from starting.
func (p *provider) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.verifier == nil {
		issuer, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: issuerTimeout}), p.Issuer)
		if err != nil {
			return nil, fmt.Errorf("reach the identity provider: %w", err)
		}
		p.verifier = issuer.Verifier(&oidc.Config{ClientID: p.Audience})
	}
	return p.verifier, nil
}

// claims is what a verified token says.
type claims struct {
	store.Claim
	name   string
	expiry time.Time
}

func (p *provider) verify(ctx context.Context, token string) (claims, error) {
	verifier, err := p.discover(ctx)
	if err != nil {
		return claims{}, err
	}
	var fields map[string]any
	verified, err := verifier.Verify(ctx, token)
	if err == nil {
		err = verified.Claims(&fields)
	}
	if err != nil {
		return claims{}, fmt.Errorf("%w: %w", ErrUnauthenticated, err)
	}
	name, _ := fields[p.UserClaim].(string)
	unverified := fields["email_verified"] == false || fields["email_verified"] == "false" // some issuers send text
	if name == "" || verified.Subject == "" || p.UserClaim == "email" && unverified {
		return claims{}, fmt.Errorf("%w: it has no verified claim %q", ErrUnauthenticated, p.UserClaim)
	}
	c := claims{store.Claim{Subject: verified.Issuer + " " + verified.Subject, At: verified.IssuedAt}, name, verified.Expiry}
	groups, many := fields[p.GroupsClaim].([]any)
	if !many {
		groups = []any{fields[p.GroupsClaim]}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			c.Groups = append(c.Groups, strings.ToLower(name))
		}
	}
	return c, nil
}

// signIn makes the user on first sight, and takes their groups from the newest
// token seen, so that an older one cannot bring a group back.
func (p *provider) signIn(ctx context.Context, catalog *store.Store, token string) (store.Principal, error) {
	c, err := p.verify(ctx, token)
	if err != nil {
		return store.Principal{}, err
	}
	user, err := catalog.Federated(ctx, c.Subject)
	nothingNew := c.At.Before(user.At) || c.At.Equal(user.At) && slices.Equal(c.Groups, user.Groups)
	if err == nil && nothingNew || err != nil && !errors.Is(err, store.ErrNotFound) {
		return user.Principal, err
	}
	err = catalog.Transact(ctx, func(q store.Queries) (err error) {
		if user.ID == 0 {
			if user.Principal, err = admit(ctx, q, c); err != nil {
				return err
			}
		}
		if err := q.SetClaim(ctx, user.ID, c.Claim); err != nil {
			return err
		}
		detail := "groups: " + strings.Join(c.Groups, ", ")
		return q.Audit(ctx, newRecord(ctx, user.Name, "SIGN IN", store.Ref{}, Decision{true, "vouched for by " + p.Issuer}, detail))
	})
	if fault.ClassOf(err) != fault.User {
		return user.Principal, err
	}
	// Another request of the same user may have made them first.
	if user, lookUp := catalog.Federated(ctx, c.Subject); lookUp == nil {
		return user.Principal, nil
	}
	return store.Principal{}, fmt.Errorf("%w: %w", ErrUnauthenticated, err)
}

// admit makes a new user. A name never leads to an existing one: only the subject does.
func admit(ctx context.Context, q store.Queries, c claims) (store.Principal, error) {
	removed, err := q.RemovedSince(ctx, c.Claim)
	if err != nil {
		return store.Principal{}, err
	}
	if removed {
		return store.Principal{}, fault.Userf("its user has been removed since it was issued")
	}
	return addPrincipal(ctx, q, c.name, store.User)
}
