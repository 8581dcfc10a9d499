package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"sluice/internal/sink"
)

const (
	// catalogTimeout bounds one turn's use of the catalog.
	catalogTimeout = 30 * time.Second
	// drainPolls is how many times more often Drain looks at the outbox than Run.
	drainPolls = 10
)

// flight is one call of Send.
type flight struct {
	slots   []slot
	results []sink.Result
}

// shift is one call of Run or Drain. One goroutine owns its state; only the
// calls of Send run beside it.
type shift struct {
	*Dispatcher
	draining bool

	queue   queue
	pace    sink.Pace
	limiter *rate.Limiter
	flying  int
	landed  chan flight

	// nextLook is when to read the outbox.
	nextLook time.Time
	// outages counts the times in a row that the sink was unavailable.
	outages     int
	pausedUntil time.Time
	// stalledSince is zero while rows are getting through.
	stalledSince time.Time
	lastCause    string
	warnedAt     map[string]time.Time
}

func newShift(d *Dispatcher) *shift {
	pace := d.config.Sender.Pace()
	limiter := rate.NewLimiter(rate.Inf, 1)
	if pace.PerMinute > 0 {
		limiter = rate.NewLimiter(rate.Limit(pace.PerMinute)/60, int(max(1, pace.PerMinute/60)))
	}
	return &shift{
		Dispatcher: d,
		queue:      queue{store: d.config.Store, lease: d.config.Lease, sink: d.config.Sink},
		pace:       pace,
		limiter:    limiter,
		landed:     make(chan flight, pace.Calls),
		warnedAt:   map[string]time.Time{},
	}
}

func (s *shift) work(ctx context.Context) error {
	// A stop must cut short neither a send nor the record of it.
	lasting := context.WithoutCancel(ctx)
	sending, abort := context.WithCancel(lasting)
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(s.timing.grace, abort) })()
	for ctx.Err() == nil {
		done, err := s.turn(lasting, sending)
		if err != nil {
			// Nothing more can be recorded: the next dispatcher starts from what is stored.
			abort()
			for range s.flying {
				<-s.landed
			}
			return err
		}
		if done {
			break
		}
		s.wait(ctx)
	}
	for s.flying > 0 {
		s.settle(<-s.landed)
	}
	saving, cancel := context.WithTimeout(lasting, catalogTimeout)
	defer cancel()
	return s.queue.save(saving)
}

// turn records what has landed and sends what it can, with one write to the
// catalog for both. It reports whether a drain is over.
func (s *shift) turn(ctx, sending context.Context) (done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	if s.draining && !s.stalledSince.IsZero() && time.Since(s.stalledSince) > s.timing.patience {
		return true, nil
	}
	if err := s.look(ctx); err != nil {
		return false, err
	}
	var claims [][]slot
	for s.flying+len(claims) < s.calls() && s.queue.hasUnsent() && !time.Now().Before(s.pausedUntil) && s.limiter.Allow() {
		claims = append(claims, s.queue.take(s.pace.Rows))
	}
	if err := s.queue.save(ctx); err != nil {
		return false, err
	}
	for _, slots := range claims {
		s.launch(sending, slices.DeleteFunc(slots, func(s slot) bool { return s.entry.discarded }))
	}
	if !s.draining || s.flying > 0 || s.queue.hasUnsent() {
		return false, nil
	}
	counts, err := s.config.Store.CountDeliveries(ctx, s.config.Sink.ID)
	if s.stalledSince.IsZero() {
		s.stalledSince = time.Now()
	}
	return counts.Waiting == 0, err
}

// calls is how many may be in flight. One is enough to see an outage end.
func (s *shift) calls() int {
	if s.outages > 0 {
		return 1
	}
	return s.pace.Calls
}

// look loads more entries, once those at hand are taken and a call is free.
func (s *shift) look(ctx context.Context) error {
	now := time.Now()
	if !s.wantsRows() || now.Before(s.nextLook) {
		return nil
	}
	loaded, abandoned, err := s.queue.load(ctx)
	if err != nil {
		return err
	}
	for _, slot := range abandoned {
		slot.mark(unsent)
	}
	s.recordUncertain(abandoned, errors.New("it was being sent when the worker stopped"))
	if loaded < entriesAtOnce {
		s.nextLook = now.Add(s.timing.poll)
		if s.draining {
			s.nextLook = now.Add(s.timing.poll / drainPolls)
		}
	}
	return nil
}

func (s *shift) wantsRows() bool { return s.flying < s.calls() && !s.queue.hasUnsent() }

func (s *shift) launch(ctx context.Context, slots []slot) {
	if len(slots) == 0 {
		return
	}
	rows := rowsOf(slots)
	s.flying++
	go func() { s.landed <- flight{slots, s.config.Sender.Send(ctx, rows)} }()
}

// wait returns when another turn may have something to do.
func (s *shift) wait(ctx context.Context) {
	delay := s.timing.poll
	switch {
	case s.wantsRows():
		delay = time.Until(s.nextLook)
	case s.flying < s.calls():
		delay = time.Until(s.pausedUntil)
		if s.pace.PerMinute > 0 {
			delay = max(delay, time.Duration((1-s.limiter.Tokens())*float64(time.Minute)/float64(s.pace.PerMinute)))
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	case <-s.wake:
		s.nextLook = time.Time{}
	case landed := <-s.landed:
		s.settle(landed)
		for len(s.landed) > 0 {
			s.settle(<-s.landed)
		}
	}
}
