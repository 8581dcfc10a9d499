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
	"strings"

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
}

func (s *Server) authenticated(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		r = r.WithContext(access.WithOrigin(r.Context(), "http "+r.RemoteAddr))
		caller, err := s.identify(r, route.anonymous)
		if err == nil {
			err = route.serve(w, call{r, caller})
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
