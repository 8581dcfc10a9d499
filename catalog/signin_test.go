package catalog_test

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"sluice/catalog"
	"sluice/catalog/api"
	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
	"sluice/internal/access"
	"sluice/internal/store"
)

const (
	countNorth = "SELECT count(*) FROM shop.gold.sales_north"
	refused    = "error: the token is missing, wrong, expired or revoked..."
	notFound   = "...was not found, or you have no access to it..."
)

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestTokens_EndAtOnce(t *testing.T) {
	t.Parallel()
	s, ctx := catalogtest.Start(t), t.Context()
	first := s.Token("analyst")
	second, err := s.Admin.IssueToken(ctx, "Analyst", api.NewToken{})
	s.Must(err)
	brief, err := s.Admin.IssueToken(ctx, "analyst", api.NewToken{LifetimeSeconds: new(uint32(1))})
	s.Must(err)
	whoIs := func(token string) string { return s.Run(client.New(s.URL, token), "SELECT current_user") }

	_, err = client.New(s.URL, first).IssueToken(ctx, "analyst", api.NewToken{})
	is(t, err, access.ErrDenied)
	is(t, client.New(s.URL, first).RevokeTokens(ctx, "admin"), access.ErrDenied)
	s.Must(client.New(s.URL, first).RevokeToken(ctx, "analyst", second.ID))
	expect(t, "revoked", whoIs(second.Secret), refused)
	expect(t, "kept", whoIs(first), "analyst")
	time.Sleep(time.Until(*brief.ExpiresAt))
	expect(t, "expired", whoIs(brief.Secret), refused)
	s.Must(s.Admin.RemoveUser(ctx, "analyst"))
	expect(t, "removed", whoIs(first), refused)
	expect(t, "none", whoIs(""), refused)

	_, err = s.Store.TokenHolder(ctx, []byte(s.AdminToken))
	is(t, err, store.ErrNotFound) // only its hash is stored
	replacement := access.NewToken()
	s.Must(s.Access.Bootstrap(ctx, replacement))
	expect(t, "replaced", whoIs(s.AdminToken), refused)
	expect(t, "replacement", whoIs(replacement), "admin")
	expect(t, "short", fmt.Sprint(s.Access.Bootstrap(ctx, "password")), "...at least 24 characters...")
}

func TestSignIn_ThrottlesFailures(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	s.Exec("SELECT 1")
	var err error
	for range 200 {
		if _, err = client.New(s.URL, access.NewToken()).Me(t.Context()); !errors.Is(err, access.ErrUnauthenticated) {
			break
		}
	}
	is(t, err, access.ErrThrottled)
	expect(t, "a token that has worked", s.Run(s.Admin, "SELECT count(*) >= 20 FROM system.access.audit WHERE action = 'SIGN IN'"), "true")
}

func TestOIDC(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(nil)
	_, forged, _ := ed25519.GenerateKey(nil)
	provider := &oidctest.Server{Algorithms: []string{oidc.EdDSA}, PublicKeys: []oidctest.PublicKey{{PublicKey: public, KeyID: "k", Algorithm: oidc.EdDSA}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	s := catalogtest.Start(t, func(c *catalog.Config) { c.OIDC = access.OIDC{Issuer: issuer.URL, Audience: "sluice"} })
	s.Shop()

	type claims map[string]any
	now := time.Now().Unix()
	signed := func(key ed25519.PrivateKey, changed claims) *client.Client {
		all := claims{"iss": issuer.URL, "aud": "sluice", "sub": "1", "email": "Reader@example.com", "iat": now, "exp": now + 600}
		maps.Copy(all, changed)
		text, err := json.Marshal(all)
		s.Must(err)
		return client.New(s.URL, oidctest.SignIDToken(key, "k", oidc.EdDSA, string(text)))
	}
	member := signed(private, claims{"groups": []string{"North_Team", "admins", "unknown"}})
	expect(t, "a member", s.Run(member, "SELECT current_user, is_member('admins'), count(*) FROM shop.gold.sales_north"), "reader@example.com | false | 2")
	expect(t, "a newer token without the group", s.Run(signed(private, claims{"iat": now + 1}), countNorth), notFound)
	expect(t, "the older token again", s.Run(member, countNorth), notFound)
	expect(t, "another key", s.Run(signed(forged, nil), "SELECT 1"), refused)
	for what, changed := range map[string]claims{
		"expired":             {"exp": now - 600},
		"another audience":    {"aud": "other"},
		"another issuer":      {"iss": issuer.URL + "/other"},
		"unverified":          {"email_verified": false},
		"unverified, as text": {"email_verified": "false"},
		"a local user's name": {"sub": "2", "email": "admin"},
	} {
		expect(t, what, s.Run(signed(private, changed), "SELECT 1"), refused)
	}
}

// exposed claims to listen off loopback.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8080} }

func TestServe_NeedsTLSOffLoopback(t *testing.T) {
	t.Parallel()
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	expect(t, "plain", fmt.Sprint(catalogtest.Start(t).Service.Serve(t.Context(), exposed{listen()})), "...in the clear...")
	is(t, catalog.Config{BehindProxy: true}.CheckListener(exposed{}), nil)

	certified := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer certified.Close()
	s, listener := catalogtest.Start(t, func(c *catalog.Config) { c.TLS = certified.TLS }), listen()
	go s.Service.Serve(t.Context(), exposed{listener}) //nolint:errcheck // the request below tells
	response, err := certified.Client().Get("https://" + listener.Addr().String() + "/healthz")
	s.Must(err)
	defer response.Body.Close()
	expect(t, "over TLS", response.Status, "200 OK")
}

func TestEveryRoute_NeedsAToken(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	response, err := http.Get(s.URL + api.Prefix + "/openapi.json")
	s.Must(err)
	defer response.Body.Close()
	var document struct{ Paths map[string]map[string]any }
	s.Must(json.NewDecoder(response.Body).Decode(&document))
	if len(document.Paths) == 0 {
		t.Fatal("no routes")
	}
	for path, methods := range document.Paths {
		for method := range methods {
			answer := httptest.NewRecorder()
			s.Service.Handler().ServeHTTP(answer, httptest.NewRequest(strings.ToUpper(method), path, nil))
			if answer.Code != http.StatusUnauthorized && answer.Code != http.StatusTooManyRequests {
				t.Errorf("%s %s gave %d", method, path, answer.Code)
			}
		}
	}
}
