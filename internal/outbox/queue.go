package outbox

import (
	"bytes"
	"context"
	"slices"
	"time"

	"sluice/internal/sink"
	"sluice/internal/store"
)

// A row's mark, as stored.
const (
	unsent   byte = '.'
	inFlight byte = '>'
	settled  byte = '#' // sent, or moved to an entry of its own
)

// entriesAtOnce bounds the entries that one look at the outbox loads.
const entriesAtOnce = 32

// entry is an entry of the outbox that is being sent.
type entry struct {
	store.OutboxEntry
	rows []sink.Row
	// next is at or before the first unsent row.
	next int
	// changed says that the marks are ahead of the stored ones.
	changed   bool
	discarded bool
}

// slot is one row of an entry.
type slot struct {
	entry *entry
	index int
}

func (s slot) mark(mark byte) {
	s.entry.Marks[s.index], s.entry.changed = mark, true
	switch mark {
	case settled:
		s.entry.Unsent--
	case unsent:
		s.entry.next = min(s.entry.next, s.index)
	}
}

// queue is the due part of one sink's outbox, with the changes to it that have
// not been saved.
type queue struct {
	store *store.Store
	lease *store.Lease
	sink  store.Dataset

	entries []*entry
	added   []store.SetAside
}

// load adds entries that are due. It returns how many, and those of their rows
// that an earlier dispatcher left in flight.
func (q *queue) load(ctx context.Context) (loaded int, abandoned []slot, err error) {
	var held []int64
	for _, e := range q.entries {
		held = append(held, e.ID)
	}
	due, err := q.store.DueOutbox(ctx, q.sink.ID, held, entriesAtOnce)
	if err != nil {
		return 0, nil, err
	}
	for _, stored := range due {
		e := &entry{OutboxEntry: stored}
		if e.rows, err = unpack(q.sink.Name, stored); err != nil {
			return 0, nil, err
		}
		if len(e.Marks) == 0 {
			e.Marks = bytes.Repeat([]byte{unsent}, len(e.rows))
		}
		for i, mark := range e.Marks {
			if mark == inFlight {
				abandoned = append(abandoned, slot{e, i})
			}
		}
		q.entries = append(q.entries, e)
	}
	return len(due), abandoned, nil
}

// first finds the first unsent row.
func (q *queue) first() (slot, bool) {
	for _, e := range q.entries {
		if i := bytes.IndexByte(e.Marks[e.next:], unsent); i >= 0 {
			e.next += i
			return slot{e, e.next}, true
		}
		e.next = len(e.Marks)
	}
	return slot{}, false
}

func (q *queue) hasUnsent() bool {
	_, found := q.first()
	return found
}

// take marks the first unsent rows, up to limit, as in flight.
func (q *queue) take(limit int) []slot {
	var taken []slot
	for len(taken) < limit {
		s, found := q.first()
		if !found {
			break
		}
		s.mark(inFlight)
		taken = append(taken, s)
	}
	return taken
}

// fate is why rows are set aside, and what is to become of them.
type fate struct {
	state    store.DeliveryState
	cause    string
	attempts int
	delay    time.Duration
}

// setAside copies rows of one entry into a new one.
func (q *queue) setAside(slots []slot, f fate) {
	from, rows := slots[0].entry, rowsOf(slots)
	if from.discarded {
		return
	}
	added := from.OutboxEntry
	added.FirstRow, added.Payload, added.Unsent = rows[0].Number, pack(rows), len(rows)
	added.State, added.Cause, added.Attempts = f.state, f.cause, f.attempts
	q.added = append(q.added, store.SetAside{OutboxEntry: added, Delay: f.delay})
}

// save stores the changes, and forgets the entries that are finished or have
// been discarded.
func (q *queue) save(ctx context.Context) error {
	change := store.OutboxChange{Added: q.added}
	for _, e := range q.entries {
		if e.changed {
			change.Marked = append(change.Marked, e.OutboxEntry)
		}
	}
	if len(change.Marked)+len(change.Added) == 0 {
		return nil
	}
	discarded, err := q.store.ChangeOutbox(ctx, q.lease, change)
	if err != nil {
		return err
	}
	for _, e := range q.entries {
		e.changed, e.discarded = false, slices.Contains(discarded, e.ID)
	}
	q.entries = slices.DeleteFunc(q.entries, func(e *entry) bool { return e.discarded || e.Unsent == 0 })
	q.added = nil
	return nil
}

func rowsOf(slots []slot) []sink.Row {
	rows := make([]sink.Row, len(slots))
	for i, s := range slots {
		rows[i] = s.entry.rows[s.index]
	}
	return rows
}
