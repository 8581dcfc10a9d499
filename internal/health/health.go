// Package health answers a supervisor's two questions. /healthz says that the
// process is up, and so never fails for an outage that a restart would not cure.
// /readyz says that it can reach all that it needs.
//
// Callers are anonymous: they learn which part is away, the log has the cause, and
// however often they ask, each part is tried at most once a second.
package health

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	checkTimeout = 2 * time.Second
	answerLife   = time.Second
)

// Check tries one outside part.
type Check struct {
	Name string
	Try  func(context.Context) error
}

// Register adds /healthz and /readyz.
func Register(mux *http.ServeMux, checks []Check) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("GET /readyz", &readiness{checks: checks})
}

type readiness struct {
	checks []Check

	mu        sync.Mutex
	checkedAt time.Time
	// problems has a line for each part that is away.
	problems string
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if problems := r.current(); problems != "" {
		http.Error(w, strings.TrimSpace(problems), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (r *readiness) current() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checkedAt) < answerLife {
		return r.problems
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	lines := make([]string, len(r.checks))
	var trying sync.WaitGroup
	for i, check := range r.checks {
		trying.Go(func() {
			err := check.Try(ctx)
			if err == nil {
				return
			}
			if lines[i] = check.Name + " does not answer\n"; !strings.Contains(r.problems, lines[i]) {
				slog.Warn("readiness check failed", "part", check.Name, "error", err)
			}
		})
	}
	trying.Wait()
	r.problems, r.checkedAt = strings.Join(lines, ""), time.Now()
	return r.problems
}
