package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"sluice/internal/access"
	"sluice/internal/store"
)

// SignInCode signs one browser in.
type SignInCode struct {
	Code string `json:"code"`
}

// Session tells the console who is signed in, and which of its pages are for them.
type Session struct {
	store.Identity
	Administrator bool `json:"administrator"`
	Pipelines     bool `json:"pipelines"`
	Mail          bool `json:"mail"`
}

var sameOrigin http.CrossOriginProtection

func (s *Server) sessionRoutes() []route {
	return []route{
		anonymous(endpoint("POST /session/codes", "Exchange a bearer token for a code that signs one browser in", s.issueCode)),
		anonymous(streaming[SignInCode, None]("POST /session", "Exchange a code for a cookie; takes no token", s.redeemCode)),
		judged("GET /session", "Say who is signed in, and which pages are for them", s.Access.Read, s.describeSession),
		streaming[None, None]("DELETE /session", "Sign the browser out", s.signOut),
	}
}

// anonymous makes a route whose handler checks the credential itself.
func anonymous(r route) route {
	r.anonymous = true
	return r
}

// identify finds who makes a request. A browser sends its cookie whichever page
// asks, so without a token only the console's own pages may change anything.
func (s *Server) identify(r *http.Request, anonymous bool) (store.Principal, error) {
	token := bearerToken(r)
	if err := sameOrigin.Check(r); err != nil && token == "" {
		return store.Principal{}, fmt.Errorf("%w: %w", access.ErrDenied, err)
	}
	switch cookie, err := r.Cookie(cookieName(r)); {
	case anonymous:
		return store.Principal{}, nil
	case token == "" && err == nil:
		return s.Gate.Resume(r.Context(), cookie.Value)
	case token == "" && r.Pattern == "GET "+Prefix+"/session":
		return store.Principal{}, access.ErrUnauthenticated // a first visit is no failed sign-in
	default:
		return s.Gate.SignIn(r.Context(), token, r.RemoteAddr)
	}
}

// cookieName differs between services on one host, as cookies ignore ports.
func cookieName(r *http.Request) string {
	return fmt.Sprintf("sluice_%.4x", sha256.Sum256([]byte(r.Host)))
}

func (s *Server) setCookie(w http.ResponseWriter, c call, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(c.Request), Value: value, MaxAge: seconds, Path: Prefix,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.Console.HTTPS,
	})
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) issueCode(ctx context.Context, c call, _ None) (SignInCode, error) {
	code, err := s.Gate.IssueCode(ctx, bearerToken(c.Request), c.RemoteAddr)
	return SignInCode{code}, err
}

func (s *Server) redeemCode(w http.ResponseWriter, c call, in SignInCode) error {
	secret, err := s.Gate.Redeem(c.Context(), in.Code)
	if err == nil {
		s.setCookie(w, c, secret, int(access.SessionLifetime.Seconds()))
	}
	return err
}

func (s *Server) signOut(w http.ResponseWriter, c call, _ None) error {
	if cookie, err := c.Cookie(cookieName(c.Request)); err == nil {
		if err := s.Gate.SignOut(c.Context(), cookie.Value); err != nil {
			return err
		}
	}
	s.setCookie(w, c, "", -1)
	return nil
}

func (s *Server) describeSession(ctx context.Context, judge *access.Judge, _ call, _ None) (Session, error) {
	administers, err := judge.Decide(ctx, access.Administer, store.Metastore)
	if err != nil {
		return Session{}, err
	}
	session := Session{judge.Identity, administers.Allowed, administers.Allowed, administers.Allowed && s.Console.MailDir != ""}
	pipelines, err := judge.Catalog.Objects(ctx, store.PipelineClass)
	if err != nil || session.Pipelines {
		return session, err
	}
	runs, err := judge.Allows(ctx, access.Refresh, access.Refs(pipelines)...)
	session.Pipelines = slices.Contains(runs, true)
	return session, err
}
