package engine

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/planner"
	"sluice/internal/store"
)

const (
	// maxStep ends a step that is stuck. Vacuum relies on it to tell orphans from
	// files that a step may yet commit.
	maxStep = 6 * time.Hour
	// idleLook is how often a lane with nothing to do looks at what cannot wake it.
	idleLook = 250 * time.Millisecond
	// A stream's steps start at least this far apart, so that a steady trickle does
	// not spend the machine on commits. A coalescing lane rests longer.
	streamingPace  = 10 * time.Millisecond
	coalescingRest = 100 * time.Millisecond
	// coalescingShare is how many times as long as its last step it rests, up to a second.
	coalescingShare = 8
)

// errNothingLeft ends a continuous pass in which no flow can go on.
var errNothingLeft = errors.New("no flow can go on")

// lane runs steps, one after another, over the flows of some tables.
type lane struct {
	pass       *pass
	conn       *duck.Prepared
	step       *draft.Step
	flows      []*flow
	coalescing bool
	wake       signal
	// clock is the current step's time, and clockSet whether DuckDB has it yet.
	clock    time.Time
	clockSet bool

	commit store.Commit
	// afterCommit runs once the step is true; afterStep runs either way.
	afterCommit, afterStep []func()

	// Readers add events from their own goroutines.
	mu     sync.Mutex
	events []store.Event
}

func (l *lane) run(ctx context.Context) error {
	for {
		started := time.Now()
		worked, err := l.runStep(ctx)
		if err != nil {
			return err
		}
		if worked && l.pass.Stepped != nil {
			l.pass.Stepped(time.Since(started))
		}
		if !l.pass.continuous && !slices.ContainsFunc(l.flows, func(f *flow) bool { return !f.ended() }) {
			return nil
		}
		if l.pass.continuous && l.pass.isStuck() {
			return errNothingLeft
		}
		wake, rest := l.wake, idleLook
		switch took := time.Since(started); {
		case !worked:
		case l.coalescing:
			wake, rest = nil, min(max(coalescingRest, coalescingShare*took), time.Second)
		case l.pass.continuous:
			wake, rest = nil, streamingPace-took
		default:
			rest = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
		case <-time.After(rest):
		}
	}
}

func (l *lane) runStep(ctx context.Context) (worked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxStep)
	defer cancel()
	defer func() {
		err = errors.Join(err, l.step.End(context.WithoutCancel(ctx)))
		for _, then := range l.afterStep {
			then()
		}
		l.commit, l.afterCommit, l.afterStep, l.clockSet = store.Commit{}, nil, nil, false
	}()
	for _, flow := range l.flows {
		worked = flow.advance(ctx) || worked
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
	}
	return worked, l.commitStep(ctx)
}

func (l *lane) commitStep(ctx context.Context) error {
	for _, flow := range l.flows {
		if err := flow.addToCommit(); err != nil {
			return err
		}
	}
	l.commit.Tables, l.commit.Events = l.step.Changes(), l.takeEvents()
	if !reflect.ValueOf(l.commit).IsZero() {
		l.commit.Deployment, l.commit.RunID = l.pass.pipeline.Version, l.pass.request.ID
		if err := l.pass.Store.Commit(ctx, l.pass.watcher.lease, l.commit); err != nil {
			return err
		}
		l.step.Committed()
		l.announce()
	}
	for _, then := range l.afterCommit {
		then()
	}
	return nil
}

// announce shows the commit to the other lane and to the publisher.
func (l *lane) announce() {
	for _, t := range l.pass.tables {
		if t.lane != l {
			continue
		}
		committed := t.draft.Table
		t.committed.Store(&committed)
		if slices.ContainsFunc(l.commit.Tables, func(c store.TableChange) bool { return c.After.DatasetID == t.dataset.ID }) {
			t.changed.raise()
		}
	}
	for _, other := range l.pass.lanes {
		if other != l {
			other.wake.raise()
		}
	}
}

// now is the step's one instant, which is later than any that a flow has seen.
func (l *lane) now(ctx context.Context) (time.Time, error) {
	if l.clockSet {
		return l.clock, nil
	}
	err := l.setClock(ctx, laterThan(l.clock))
	return l.clock, err
}

func (l *lane) setClock(ctx context.Context, clock time.Time) error {
	_, err := l.conn.ExecContext(ctx, "SET VARIABLE "+planner.ClockVariable+" = $1::TIMESTAMPTZ", clock.UTC().Format(time.RFC3339Nano))
	l.clock, l.clockSet = clock, err == nil
	return err
}

// laterThan is the time now, or just after the one given if the machine's clock is behind that.
func laterThan(earlier time.Time) time.Time {
	return slices.MaxFunc([]time.Time{time.Now().Truncate(time.Microsecond), earlier.Add(time.Microsecond)}, time.Time.Compare).UTC()
}

// log adds an event to the lane's next commit.
func (l *lane) log(event store.Event) {
	event.RunID = l.pass.request.ID
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
}

func (l *lane) takeEvents() (events []store.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events, l.events = l.events, nil
	return events
}

// isStuck reports that flows have failed and that no other has a source to read.
func (p *pass) isStuck() bool {
	failed := false
	for planned, flow := range p.flows {
		if flow.stopped.Load() {
			failed = true
		} else if planned.Kind != planner.AppendOnce && slices.ContainsFunc(planned.Inputs, func(in *planner.Input) bool { return in.Own == nil }) {
			return false
		}
	}
	return failed
}
