package catalog_test

import (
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
	issuer, forger := catalogtest.NewIssuer(t), catalogtest.NewIssuer(t)
	s := catalogtest.Start(t, issuer.Trust)
	s.Shop()

	type claims map[string]any
	now := time.Now().Unix()
	signed := func(by catalogtest.Issuer, changed claims) *client.Client {
		all := claims{"iss": issuer.URL, "aud": "sluice", "sub": "1", "email": "Reader@example.com", "iat": now, "exp": now + 600}
		maps.Copy(all, changed)
		text, err := json.Marshal(all)
		s.Must(err)
		return client.New(s.URL, by.Sign(string(text)))
	}
	member := signed(issuer, claims{"groups": []string{"North_Team", "admins", "unknown"}})
	expect(t, "a member", s.Run(member, "SELECT current_user, is_member('admins'), count(*) FROM shop.gold.sales_north"), "reader@example.com | false | 2")
	expect(t, "a newer token without the group", s.Run(signed(issuer, claims{"iat": now + 1}), countNorth), notFound)
	expect(t, "the older token again", s.Run(member, countNorth), notFound)
	expect(t, "another key", s.Run(signed(forger, nil), "SELECT 1"), refused)
	for what, changed := range map[string]claims{
		"expired":             {"exp": now - 600},
		"another audience":    {"aud": "other"},
		"another issuer":      {"iss": issuer.URL + "/other"},
		"unverified":          {"email_verified": false},
		"unverified, as text": {"email_verified": "false"},
		"a local user's name": {"sub": "2", "email": "admin"},
	} {
		expect(t, what, s.Run(signed(issuer, changed), "SELECT 1"), refused)
	}
	s.Must(s.Admin.RemoveUser(t.Context(), "reader@example.com"))
	expect(t, "a removed user's token", s.Run(member, countNorth), refused)
	expect(t, "one issued later", s.Run(signed(issuer, claims{"iat": now + 590}), "SELECT current_user"), "reader@example.com")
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
