package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sluice/internal/access"
	"sluice/internal/store"
)

const recheckInterval = 5 * time.Second

// errRevoked restarts a run, so that the flows which lost a grant fail as they would
// have at its start, and the others go on.
var errRevoked = errors.New("its owner has lost a privilege")

// permits are the checks that a run's open sources and sinks have passed. A stream
// keeps those open for months, so they are asked again while it runs.
type permits struct {
	mu     sync.Mutex
	passed map[string]func(context.Context) error
}

// require makes a check, and keeps it under a name if it passes.
func (p *permits) require(ctx context.Context, name string, check func(context.Context) error) error {
	if err := check(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.passed == nil {
		p.passed = map[string]func(context.Context) error{}
	}
	p.passed[name] = check
	return nil
}

// watch calls revoked once a check is refused, and returns then or when ctx ends.
func (p *permits) watch(ctx context.Context, revoked context.CancelCauseFunc) {
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if p.anyRefused(access.RecordingRefusalsOnly(ctx)) {
			revoked(errRevoked)
			return
		}
	}
}

// anyRefused leaves a check that gets no answer to the next round.
func (p *permits) anyRefused(ctx context.Context) bool {
	p.mu.Lock()
	checks := slices.Collect(maps.Values(p.passed))
	p.mu.Unlock()
	return slices.ContainsFunc(checks, func(check func(context.Context) error) bool {
		err := check(ctx)
		return errors.Is(err, access.ErrDenied) || errors.Is(err, store.ErrNotFound) || errors.Is(err, access.ErrUnauthenticated)
	})
}
