package worker

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/engine"
	"sluice/internal/health"
	"sluice/internal/metrics"
)

// Observe serves /healthz, /readyz and /metrics, none of which names a pipeline
// or table. Call it before Run, as it has the engine report its steps.
func Observe(e *engine.Engine, checks []health.Check) http.Handler {
	steps := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "sluice_step_duration_seconds", Help: "Steps that did work, from reading to the commit.", Buckets: metrics.Durations(),
	})
	e.Stepped = func(took time.Duration) { steps.Observe(took.Seconds()) }
	mux := http.NewServeMux()
	health.Register(mux, checks)
	mux.Handle("GET /metrics", metrics.Handler(steps))
	return mux
}
