// Package metrics gives Sluice's figures to Prometheus.
//
// Those of pipelines are read from the catalog at each scrape. So they cost a step
// nothing, survive a hand-over, and still show the lag when no worker is alive.
// A process counts only its own work, and under no name of a pipeline or table.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Durations returns buckets from a millisecond to about four minutes.
func Durations() []float64 { return prometheus.ExponentialBuckets(0.001, 2, 19) }

// Handler serves some collectors, with those of the Go runtime and the process.
func Handler(own ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(own...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}
