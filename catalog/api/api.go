// Package api is the catalog service's HTTP API.
//
// Every route is in one table, and takes a bearer token or the console's cookie.
// Bodies are JSON, and a failure is an Error. Handlers decide nothing themselves:
// they ask package access.
package api

import (
	_ "embed" // for openapi.json
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"sluice/catalog/ask"
	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/workflows/dispatch"
)

//go:embed openapi.json
var openAPI []byte

// Server holds what the handlers work with.
type Server struct {
	Store      *store.Store
	Access     *access.Authorizer
	Gate       *access.Gate
	Queries    *query.Service
	Ask        *ask.Service
	Deploy     Deployer
	Plan       Planner
	Dispatcher *dispatch.Dispatcher
	// SecretKeyFile holds the key of the secrets, unless SLUICE_SECRET_KEY does.
	SecretKeyFile string
	Console       Console

	definitions definitions
}

// Console is what the console's routes know of the service's surroundings.
type Console struct {
	// HTTPS means that browsers reach the service over TLS.
	HTTPS bool
	// TemporalUI is the address of the namespace in Temporal's UI, if there is one.
	TemporalUI string
	// MailDir is the mail catcher's folder, on a local stack.
	MailDir string
}

// Handler serves every route.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.routes() {
		mux.Handle(route.pattern, s.authenticated(route))
	}
	mux.HandleFunc("GET "+Prefix+"/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, json.RawMessage(openAPI))
	})
	mux.HandleFunc(Prefix+"/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, r, fault.Userf("%s %s: route %w: is this client as new as the service?", r.Method, r.URL.Path, store.ErrNotFound))
	})
	return mux
}

// call is an authenticated request.
type call struct {
	*http.Request
	caller store.Principal
	// judge is made on first use, and records nothing. It is for listings and polls.
	judge func() (*access.Judge, error)
}

// allows asks the request's judge.
func (c call) allows(privilege access.Privilege, object store.Ref) (bool, error) {
	judge, err := c.judge()
	if err != nil {
		return false, err
	}
	decision, err := judge.Decide(c.Context(), privilege, object)
	return decision.Allowed, err
}

// require refuses a caller who lacks a privilege. Looks are polled, so only their
// refusals are worth an audit row.
func (s *Server) require(c call, privilege access.Privilege, object store.Ref) error {
	if c.Method == http.MethodGet {
		if allowed, err := c.allows(privilege, object); allowed || err != nil {
			return err
		}
	}
	return s.Access.Require(c.Context(), c.caller, privilege, object)
}

// count reads a query parameter that is a whole number, or zero if absent.
func (c call) count(name string) (int64, error) {
	if !c.URL.Query().Has(name) {
		return 0, nil
	}
	n, err := strconv.ParseUint(c.URL.Query().Get(name), 10, 63)
	if err != nil {
		return 0, fault.Userf("%s must be a whole number, zero or more", name)
	}
	return int64(n), nil
}

func (s *Server) authenticated(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		r = r.WithContext(access.WithOrigin(r.Context(), "http "+r.RemoteAddr))
		caller, err := s.identify(r, route.anonymous)
		if err == nil {
			err = route.serve(w, call{r, caller, sync.OnceValues(func() (*access.Judge, error) {
				return s.Access.Judge(r.Context(), s.Store.Queries, caller.ID)
			})})
		}
		if err != nil {
			writeError(w, r, err)
		}
	}
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
