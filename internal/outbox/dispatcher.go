// Package outbox carries rows from a step's commit to a sink.
//
// Stage turns rows into batches that the commit stores along with the tables,
// so a row is queued exactly once and no server can delay a table. A Dispatcher
// then sends them. It marks a row as in flight, sends it, and marks it as
// settled, and both marks are stored only while its lease is the current one.
// A row that fails moves to an entry of its own, to be retried or parked, and
// holds no other back.
//
// A crash between the two marks leaves it unknown whether the row arrived. The
// next dispatcher sends it again, with the same identity, and keeps a record of
// it as uncertain. Nothing else is ever sent twice.
package outbox

import (
	"context"
	"fmt"
	"time"

	"sluice/internal/secret"
	"sluice/internal/sink"
	"sluice/internal/store"
)

// Config is what a dispatcher works with.
type Config struct {
	Store *store.Store
	Lease *store.Lease
	Sink  store.Dataset
	// Sender stays the caller's to close.
	Sender   sink.Sender
	Redactor secret.Redactor
	// Warn puts a line in the pipeline's event log. It is called on the
	// goroutine of Run or Drain.
	Warn func(message string)
}

// timing is every wait of a dispatcher.
type timing struct {
	// poll is the time between looks at the outbox that nothing prompted.
	poll time.Duration
	// grace is how long rows in flight get to finish when the dispatcher stops.
	grace time.Duration
	// patience is how long Drain goes on while nothing succeeds.
	patience time.Duration
	// retry spaces the attempts of one row, and outage those of a whole sink.
	retry, outage backoff
}

var defaultTiming = timing{
	poll:     2 * time.Second,
	grace:    3 * time.Second,
	patience: 5 * time.Second,
	retry:    backoff{time.Second, 15 * time.Minute},
	outage:   backoff{250 * time.Millisecond, 30 * time.Second},
}

// backoff is a delay that doubles with each failure.
type backoff struct{ first, longest time.Duration }

func (b backoff) after(failures int) time.Duration {
	return min(b.first<<min(failures-1, 20), b.longest)
}

// Dispatcher sends one sink's rows. Only one call of Run or Drain may be under
// way for a sink.
type Dispatcher struct {
	config Config
	timing timing
	wake   chan struct{}
}

// NewDispatcher returns a dispatcher that has not started.
func NewDispatcher(config Config) *Dispatcher {
	return &Dispatcher{config, defaultTiming, make(chan struct{}, 1)}
}

// Wake says that a commit has added rows. It never blocks.
func (d *Dispatcher) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Run sends rows as they become due. When ctx ends it gives the rows in flight
// a few seconds, records them and returns nil, so keep the lease until then. It
// fails only if the catalog does, or with store.ErrFenced.
func (d *Dispatcher) Run(ctx context.Context) error {
	return newShift(d).work(ctx)
}

// Report is what a sink has left after Drain.
type Report struct {
	store.DeliveryCounts
	// Cause is the last failure, if there was one.
	Cause string
}

// Problem describes the rows that are not sent, or is "" if there are none.
func (r Report) Problem() string {
	if r.Waiting+r.Parked == 0 {
		return ""
	}
	problem := fmt.Sprintf("deliveries not sent: %d waiting for the next run, %d parked; see `sluice deliveries list`", r.Waiting, r.Parked)
	if r.Cause != "" {
		problem += "; the last failure: " + r.Cause
	}
	return problem
}

// Drain sends rows until none is waiting, or until nothing has succeeded for a
// few seconds. Rows that are left are no error: the next run takes them up.
func (d *Dispatcher) Drain(ctx context.Context) (Report, error) {
	s := newShift(d)
	s.draining = true
	if err := s.work(ctx); err != nil {
		return Report{}, err
	}
	counts, err := d.config.Store.CountDeliveries(ctx, d.config.Sink.ID)
	return Report{counts, s.lastCause}, err
}
