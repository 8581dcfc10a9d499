package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/planner"
	"sluice/internal/store"
)

type passOptions struct {
	flows      []*planner.Flow
	continuous bool
	// generations replace the current tables of some datasets. Nothing that is
	// written to them is published or delivered.
	generations map[string]store.Table
	// quiet passes leave the run's progress alone.
	quiet bool
}

// pass runs some of a pipeline's flows until they have nothing left to do or, if
// it is continuous, until it is stopped.
type pass struct {
	*update
	continuous bool
	quiet      bool
	tables     map[string]*table
	flows      map[*planner.Flow]*flow
	lanes      []*lane
	courier    *courier
	past       history
}

// table is the generation of a dataset that a pass reads and writes.
type table struct {
	dataset store.Dataset
	// lane is the only one that may use draft. Others see committed.
	lane      *lane
	draft     *draft.Table
	committed atomic.Pointer[store.Table]
	writers   []*flow
	// staged, while the draft has a new version, may be a query for its rows in a
	// temporary table.
	staged string
	// adopted, while the draft has a new version, may be the round that all its rows came from.
	adopted *round
	// rewriting is held from listing files to the commit that removes them, and by
	// whatever else replaces the table's files.
	rewriting sync.Mutex
	// nextToRewrite is a flow that had to wait for that, so that a busy one cannot
	// keep it out.
	nextToRewrite *flow
	rebuilding    bool
	changed       signal
	// delivery is set for a sink whose rows are being sent.
	delivery *delivery
}

// seenFrom is the table with the changes of that lane's current step.
func (t *table) seenFrom(l *lane) store.Table {
	if t.lane == l {
		return t.draft.Table
	}
	return *t.committed.Load()
}

// signal wakes one goroutine, however often it is raised before that one looks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (u *update) pass(ctx context.Context, options passOptions) error {
	p, err := u.openPass(ctx, options)
	defer p.close()
	if err != nil {
		return err
	}
	p.refuseConflicts()
	publishing := p.startPublishing(ctx)
	p.courier = newCourier(ctx)
	lanes, laneContext := errgroup.WithContext(ctx)
	for _, lane := range p.lanes {
		lanes.Go(func() error { return lane.run(laneContext) })
	}
	err = lanes.Wait()
	if errors.Is(err, errNothingLeft) {
		err = nil
	}
	afterwards := errors.Join(publishing.finish(ctx), p.finishDelivering(ctx, err == nil))
	if failures := p.failures(); err == nil && failures != nil {
		return failures
	}
	return errors.Join(err, afterwards)
}

// openPass returns a pass that must be closed, even with an error.
func (u *update) openPass(ctx context.Context, options passOptions) (*pass, error) {
	p := &pass{update: u, continuous: options.continuous, quiet: options.quiet, tables: map[string]*table{}, flows: map[*planner.Flow]*flow{}}
	earlier, err := u.Store.Progress(ctx, u.request.ID)
	if err != nil {
		return p, err
	}
	for _, dataset := range u.plan.Datasets {
		if err := p.openTable(ctx, dataset, options.generations); err != nil {
			return p, err
		}
	}
	for _, planned := range options.flows {
		flow, err := p.openFlow(ctx, planned)
		if err != nil {
			return p, err
		}
		if i := slices.IndexFunc(earlier, func(e store.FlowProgress) bool { return e.Flow == planned.Name }); i >= 0 {
			flow.progress.Counters, flow.progress.AsOf, flow.progress.Shards = earlier[i].Counters, earlier[i].AsOf, earlier[i].Shards
		}
	}
	return p, p.loadPast(ctx)
}

func (p *pass) openTable(ctx context.Context, planned *planner.Dataset, generations map[string]store.Table) error {
	dataset := p.datasets[planned.Name]
	if dataset.Kind == store.PlainView {
		return nil
	}
	generation, rebuilding := generations[planned.Name]
	if rebuilding {
		dataset.TableID = generation.ID
	}
	stored, err := p.Store.Table(ctx, dataset.TableID)
	if err != nil {
		return err
	}
	t := &table{dataset: dataset, rebuilding: rebuilding, changed: newSignal()}
	t.committed.Store(&stored)
	p.tables[planned.Name] = t
	return nil
}

// laneFor keeps a continuous pass's rewrites and recomputes, which take as long as
// their tables are large, and its aggregates, which gain from larger batches, out of
// the way of its other streams.
func (p *pass) laneFor(ctx context.Context, planned *planner.Flow) (*lane, error) {
	coalescing := p.continuous && (planned.Kind != planner.Append && planned.Kind != planner.AppendOnce || planned.Aggregates())
	if i := slices.IndexFunc(p.lanes, func(l *lane) bool { return l.coalescing == coalescing }); i >= 0 {
		return p.lanes[i], nil
	}
	conn, err := duck.Connect(ctx, p.db)
	if err != nil {
		return nil, err
	}
	l := &lane{pass: p, conn: conn, step: draft.NewStep(conn, p.Store, p.Lake), coalescing: coalescing, wake: newSignal()}
	p.lanes = append(p.lanes, l)
	return l, nil
}

func (p *pass) close() {
	for _, flow := range p.flows {
		flow.closeFeeds()
	}
	for _, lane := range p.lanes {
		_ = lane.conn.Close() // it holds nothing that lasts
	}
}

// failures returns nil, or a *FlowsError.
func (p *pass) failures() error {
	var failed []*FlowError
	for _, planned := range p.plan.Flows {
		if flow := p.flows[planned]; flow != nil && flow.failure != nil {
			failed = append(failed, flow.failure)
		}
	}
	return flowsError(failed)
}
