package worker

import (
	"fmt"
	"net/http"

	"go.temporal.io/sdk/client"

	"sluice/internal/engine"
)

// Health serves /healthz, which says whether the worker can reach what it needs.
func Health(temporal client.Client, e *engine.Engine) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if e.Store.Ping(r.Context()) != nil {
			http.Error(w, "the catalog database does not answer", http.StatusServiceUnavailable)
		} else if _, err := temporal.CheckHealth(r.Context(), &client.CheckHealthRequest{}); err != nil {
			http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	return mux
}
