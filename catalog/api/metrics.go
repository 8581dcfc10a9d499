package api

import (
	"net/http"

	"sluice/internal/metrics"
	"sluice/internal/store"
)

// Metrics serves Prometheus. As in the list of pipelines, a caller must sign in,
// and sees those that they may run.
func (s *Server) Metrics() http.Handler {
	return s.authenticated(route{serve: func(w http.ResponseWriter, c call) error {
		visible, err := eachPipeline(c.Context(), s, c, func(p store.Pipeline) (*store.Pipeline, error) { return &p, nil })
		if err != nil {
			return err
		}
		pipelines, err := metrics.Pipelines(c.Context(), s.Store.Queries, visible)
		if err == nil {
			metrics.Handler(pipelines, s.Queries.Metrics()).ServeHTTP(w, c.Request)
		}
		return err
	}})
}
