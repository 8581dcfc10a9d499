package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/internal/draft"
	"sluice/internal/planner"
	"sluice/internal/source"
	"sluice/internal/store"
)

// chain is a shard's copy of the flows that it runs on each part of one source. They
// run as in any pass, but on drafts that are handed to the owner and never committed.
type chain struct {
	*pass
	crew string
	lane *lane
	part *partFeed
}

func (u *update) openChain(ctx context.Context, t task) (_ *chain, err error) {
	if err := u.loadDatasets(ctx); err != nil { // a full refresh may have swapped them
		return nil, err
	}
	options := passOptions{continuous: u.request.Continuous}
	for _, order := range t.Flows {
		options.flows = append(options.flows, u.plan.Flows[order])
	}
	c := &chain{crew: t.Crew}
	if c.pass, err = u.openPass(ctx, options); err == nil {
		c.lane = c.lanes[0]
		err = c.openFirstFeeds(ctx, c.lane.flows[0])
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *chain) openFirstFeeds(ctx context.Context, first *flow) (err error) {
	for _, input := range first.Inputs {
		var opened feed
		if input.Stream {
			c.part, err = first.openPartFeed(ctx, input)
			opened = c.part
		} else {
			opened, err = first.openFeed(ctx, input)
		}
		if err != nil {
			return err
		}
		first.feeds = append(first.feeds, opened)
	}
	return nil
}

// run fails only if the first flow does. The owner runs the others that have no share.
func (c *chain) run(ctx context.Context, t task) (a answer, err error) {
	defer func() { err = errors.Join(err, c.lane.step.End(context.WithoutCancel(ctx))) }()
	if err := c.begin(ctx, t); err != nil {
		return a, err
	}
	a.Shares = map[int]share{}
	for i, f := range c.lane.flows {
		if i > 0 && !slices.ContainsFunc(f.SoleStream().Upstream(), func(up *planner.Flow) bool { return a.has(c.flows[up]) }) {
			continue
		}
		s, err := f.runShare(ctx)
		switch {
		case err != nil && i == 0:
			return a, f.blame(err)
		case err != nil:
			f.dropProgram()
			f.closeFeeds()
		case s != nil:
			a.Shares[f.progress.Order] = *s
		}
	}
	first := c.lane.flows[0].program
	a.Stateful = first != nil && first.State != nil
	a.Origin, a.Receipt, a.Events = c.part.origin, c.part.receipt, c.lane.takeEvents()
	return a, nil
}

func (a answer) has(f *flow) bool {
	if f == nil {
		return false
	}
	_, ran := a.Shares[f.progress.Order]
	return ran
}

// begin starts new drafts from the catalog as it is now.
func (c *chain) begin(ctx context.Context, t task) error {
	l := c.lane
	l.step, c.part.next = draft.NewStep(l.conn, c.Store, c.Lake), t.Part
	used := map[*table]bool{}
	for _, f := range l.flows {
		used[f.target] = true
		for _, input := range f.Inputs {
			used[c.tables[input.Dataset]] = true
		}
	}
	delete(used, nil)
	for t := range used {
		stored, err := c.Store.Table(ctx, t.dataset.TableID)
		if err != nil {
			return err
		}
		if t.committed.Store(&stored); t.lane != nil {
			t.draft, t.staged = l.step.Open(stored), ""
		}
	}
	return l.setClock(ctx, t.Clock)
}

// runShare returns no share if the flow must wait, or cannot be run on a part alone.
func (f *flow) runShare(ctx context.Context) (*share, error) {
	started := time.Now()
	if err := f.openFeeds(ctx); err != nil {
		return nil, err
	}
	for _, feed := range f.feeds {
		if s, ok := feed.(*tableStream); ok {
			s.position, s.level, s.ofPart = tablePosition{Version: s.own.committed.Load().Version}, 0, true
		}
	}
	outlooks, err := f.look(ctx)
	if err != nil || slices.ContainsFunc(outlooks, func(o outlook) bool { return o.waitingFor != "" }) {
		return nil, err
	}
	x := &execution{flow: f, now: f.lane.clock}
	defer x.releaseSources()
	shapes, err := x.take(ctx)
	if err != nil || slices.ContainsFunc(shapes, func(s source.Shape) bool { return len(s.Columns) == 0 }) {
		return nil, err
	}
	if err := x.bind(ctx, shapes); err != nil || f.program.State != nil {
		return nil, err
	}
	if err := x.write(ctx); err != nil {
		return nil, &originError{x.origin, err}
	}
	f.target.draft.Origin, x.counters.Busy = x.origin, time.Since(started)
	return x.share(), nil
}

func (x *execution) share() *share {
	target := x.target.draft
	s := &share{Table: target.ID, Columns: target.Columns, Counters: x.counters, LookedUp: map[string]string{}}
	for _, change := range x.lane.step.Changes() {
		if change.After.ID == target.ID {
			s.Files = change.Added
		} else if change.After.ParentID == target.ID && change.After.Role == store.QuarantineRole {
			s.Quarantined = change.Added
		}
	}
	for i, feed := range x.feeds {
		if whole, ok := feed.(*snapshot); ok {
			s.LookedUp[x.Inputs[i].Key] = whole.token
		}
	}
	return s
}

// partFeed gives a chain's first flow the part that a task names.
type partFeed struct {
	*reader
	stream source.Stream
	next   []byte
	// origin and receipt are those of the last part taken.
	origin  string
	receipt []byte
}

func (f *flow) openPartFeed(ctx context.Context, input *planner.Input) (*partFeed, error) {
	r, err := f.newReader(ctx, input)
	if err != nil {
		return nil, err
	}
	stream, err := r.open(ctx, source.Start{Bounded: !f.pass.continuous})
	if err != nil {
		r.close()
		return nil, r.redactor.Error(err)
	}
	return &partFeed{reader: r, stream: stream}, nil
}

func (p *partFeed) look(context.Context) (outlook, error) { return outlook{fresh: true}, nil }

func (p *partFeed) take(ctx context.Context) (*source.Slice, error) {
	slice, receipt, err := p.stream.(source.Divisible).ReadPart(ctx, p.next)
	if err != nil {
		return nil, p.redactor.Error(err)
	}
	p.origin, p.receipt = slice.Origin, receipt
	return slice, nil
}

func (p *partFeed) reach(context.Context) reach { return reach{} }

func (p *partFeed) close() {
	_ = p.stream.Close() // a source keeps nothing that a failure here could lose
	p.reader.close()
}
