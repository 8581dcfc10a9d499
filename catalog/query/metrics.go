package query

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/metrics"
)

func newDurations() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluice_query_duration_seconds", Help: "Statements, up to their first row.", Buckets: metrics.Durations(),
	}, []string{"outcome"})
}

// Metrics counts and times the service's statements.
func (s *Service) Metrics() prometheus.Collector { return s.durations }

func (s *Service) observe(started time.Time, err error) {
	outcome := "error"
	switch {
	case err == nil:
		outcome = "ok"
	case errors.Is(err, context.Canceled):
		outcome = "cancelled"
	case errors.Is(err, ErrTimeout):
		outcome = "timeout"
	case errors.Is(err, access.ErrDenied) || fault.ClassOf(err) == fault.User:
		outcome = "refused"
	}
	s.durations.WithLabelValues(outcome).Observe(time.Since(started).Seconds())
}
