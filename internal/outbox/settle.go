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
	// saveAllowance covers the time until a delay starts to count in the catalog.
	saveAllowance = 50 * time.Millisecond
)

// settle notes what became of a flight's rows.
func (s *shift) settle(f flight) {
	s.flying--
	var uncertain, unavailable []slot
	var doubt, outage error
	progress := false
	for i, result := range f.results {
		row := f.slots[i]
		if result.Uncertain {
			uncertain, doubt = append(uncertain, row), result.Cause
		}
		switch result.Outcome {
		case sink.Unavailable:
			unavailable, outage = append(unavailable, row), result.Cause
			continue
		case sink.Deferred:
			s.retry(row, s.describe(result.Cause))
		case sink.Rejected:
			s.park(row, s.describe(result.Cause))
		}
		row.mark(settled)
		progress = progress || result.Outcome != sink.Deferred
	}
	s.recordUncertain(uncertain, doubt)
	if outage != nil {
		s.pause(unavailable, s.describe(outage))
	} else {
		s.outages = 0
	}
	if progress {
		s.stalledSince = time.Time{}
	} else if s.stalledSince.IsZero() {
		s.stalledSince = time.Now()
	}
}

func (s *shift) retry(row slot, cause string) {
	attempts := row.entry.Attempts + 1
	if attempts >= maxAttempts {
		s.park(row, fmt.Sprintf("%s (after %d attempts)", cause, attempts))
		return
	}
	s.postpone(row, fate{store.DeliveryWaiting, cause, attempts, s.timing.retry.after(attempts)})
	s.warn("a delivery failed and will be tried again", cause)
}

func (s *shift) postpone(row slot, f fate) {
	s.queue.setAside([]slot{row}, f)
	if due := time.Now().Add(f.delay + saveAllowance); due.Before(s.nextLook) {
		s.nextLook = due
	}
}

func (s *shift) park(row slot, cause string) {
	s.queue.setAside([]slot{row}, fate{store.DeliveryParked, cause, row.entry.Attempts + 1, 0})
	s.warn("a delivery is parked (see `sluice deliveries list`)", cause)
}

// pause holds the whole sink back. An outage uses up no row's attempts.
func (s *shift) pause(rows []slot, cause string) {
	if now := time.Now(); !now.Before(s.pausedUntil) { // calls that fail together are one outage
		s.outages++
		s.pausedUntil = now.Add(s.timing.outage.after(s.outages))
	}
	for _, row := range rows {
		if s.pace.Rows > 1 { // such rows stay in their batches, and in order
			row.entry.Cause = cause
			row.mark(unsent)
			continue
		}
		// The row steps back, in case the server answers so to this one alone.
		s.postpone(row, fate{store.DeliveryWaiting, cause, max(1, row.entry.Attempts), time.Until(s.pausedUntil)})
		row.mark(settled)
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
			s.queue.setAside(call, fate{store.DeliveryUncertain, cause, call[0].entry.Attempts + 1, 0})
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
