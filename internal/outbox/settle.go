package outbox

import (
	"fmt"
	"slices"
	"time"

	"sluice/internal/sink"
	"sluice/internal/store"
)

const (
	// maxAttempts is when a row that keeps being deferred is parked: after about a day.
	maxAttempts = 100
	// warnInterval spaces warnings of one sort, so that an outage or a million
	// bad rows do not flood the event log.
	warnInterval = time.Minute
	causeLength  = 1000
)

// settle notes what became of a flight's rows.
func (s *shift) settle(f flight) {
	s.flying--
	var uncertain []slot
	var doubt, outage error
	progress := false
	for i, result := range f.results {
		row := f.slots[i]
		if result.Uncertain {
			uncertain, doubt = append(uncertain, row), result.Cause
		}
		switch result.Outcome {
		case sink.Unavailable:
			row.mark(unsent)
			outage = result.Cause
			continue
		case sink.Deferred:
			s.retryLater(row, s.describe(result.Cause))
		case sink.Rejected:
			s.park(row, s.describe(result.Cause))
		}
		row.mark(settled)
		progress = progress || result.Outcome != sink.Deferred
	}
	s.recordUncertain(uncertain, doubt)
	if outage != nil {
		s.pause(s.describe(outage))
	} else {
		s.outages = 0
	}
	if progress {
		s.stalledSince = time.Time{}
	} else if s.stalledSince.IsZero() {
		s.stalledSince = time.Now()
	}
}

func (s *shift) retryLater(row slot, cause string) {
	attempts := row.entry.Attempts + 1
	if attempts >= maxAttempts {
		s.park(row, fmt.Sprintf("%s (after %d attempts)", cause, attempts))
		return
	}
	s.queue.setAside([]slot{row}, store.DeliveryWaiting, cause, s.timing.retry.after(attempts))
	s.warn("a delivery failed and will be tried again", cause)
}

func (s *shift) park(row slot, cause string) {
	s.queue.setAside([]slot{row}, store.DeliveryParked, cause, 0)
	s.warn("a delivery is parked (see `sluice deliveries list`)", cause)
}

// pause holds the whole sink back. Its rows stay in their batches and in order.
func (s *shift) pause(cause string) {
	if now := time.Now(); !now.Before(s.pausedUntil) { // calls that fail together are one outage
		s.outages++
		s.pausedUntil = now.Add(s.timing.outage.after(s.outages))
	}
	s.warn("nothing can be sent now, and deliveries are waiting", cause)
}

// recordUncertain keeps a record of rows that may arrive twice: one for each
// call's worth of an entry's rows.
func (s *shift) recordUncertain(slots []slot, doubt error) {
	if len(slots) == 0 {
		return
	}
	cause := s.describe(doubt)
	for len(slots) > 0 {
		end := slices.IndexFunc(slots, func(other slot) bool { return other.entry != slots[0].entry })
		if end < 0 {
			end = len(slots)
		}
		for call := range slices.Chunk(slots[:end], s.pace.Rows) {
			s.queue.setAside(call, store.DeliveryUncertain, cause, 0)
		}
		slots = slots[end:]
	}
	s.warn("a delivery is sent again and may arrive twice (see `sluice deliveries list`)", cause)
}

// describe is the only way from an error to text that is stored or shown.
func (s *shift) describe(cause error) string {
	s.lastCause = fmt.Sprintf("%.*s", causeLength, s.config.Redactor.Text(cause.Error()))
	return s.lastCause
}

func (s *shift) warn(what, cause string) {
	if time.Since(s.warnedAt[what]) >= warnInterval {
		s.warnedAt[what] = time.Now()
		s.config.Warn(fmt.Sprintf("sink %s: %s: %s", s.config.Sink.Name, what, cause))
	}
}
