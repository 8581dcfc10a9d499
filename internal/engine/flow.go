package engine

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"sluice/internal/planner"
	"sluice/internal/store"
)

// flow is a planned flow at work in one lane.
type flow struct {
	*planner.Flow
	pass   *pass
	lane   *lane
	target *table // nil for views
	feeds  []feed

	saving
	binding
	reporting
	recovery

	traced traced
	// round, while it runs, is the shards' work that takes the place of its program.
	round *round
	// readsHidden means that an error could quote what the owner may not see.
	readsHidden bool
	// starved means that its one source has had nothing yet. That holds up no other
	// flow into its table.
	starved bool
	// ran means that the flow has run in this pass, and took is how long its last step was.
	ran  bool
	took time.Duration
	// behind means that its last slices stopped short of their inputs' ends.
	behind bool
	// asOf is the time, in Unix nanoseconds, up to which it has all of its input.
	asOf atomic.Int64
}

func (p *pass) openFlow(ctx context.Context, planned *planner.Flow) (*flow, error) {
	lane, err := p.laneFor(ctx, planned)
	if err != nil {
		return nil, err
	}
	f := &flow{Flow: planned, pass: p, lane: lane}
	f.progress = store.FlowProgress{
		Flow: planned.Name, Target: planned.Name, Order: slices.Index(p.plan.Flows, planned), State: store.FlowQueued,
	}
	p.flows[planned], lane.flows = f, append(lane.flows, f)
	if planned.Target != nil {
		f.progress.Target, f.target = p.plan.Short(planned.Target.Name), p.tables[planned.Target.Name]
	}
	if f.target == nil {
		return f, nil
	}
	committed := *f.target.committed.Load()
	if f.target.draft == nil {
		f.target.lane, f.target.draft = lane, lane.step.Open(committed)
	}
	f.target.writers = append(f.target.writers, f)
	f.behind = committed.Partial || !committed.Loaded
	if err := f.loadCheckpoint(ctx, planned.Name); err != nil {
		return nil, err
	}
	if f.checkpoint.Clock.After(lane.clock) {
		lane.clock = f.checkpoint.Clock
	}
	return f, nil
}

func (f *flow) ended() bool {
	return f.stopped.Load() || f.progress.State == store.FlowCompleted || f.progress.State == store.FlowSkipped
}

// advance takes the flow through the lane's current step, and reports whether it
// did any work. A failure undoes only this flow's part of the step.
func (f *flow) advance(ctx context.Context) (worked bool) {
	if f.target != nil && f.target.nextToRewrite == f {
		f.target.nextToRewrite = nil
	}
	if time.Now().Before(f.retryAt) || f.ended() && !f.revive(ctx) {
		return false
	}
	rollBack, queued := f.lane.step.Savepoint(), f.lane.commit.Outbox
	worked, err := f.attempt(ctx)
	if err != nil {
		rollBack()
		f.lane.commit.Outbox = queued
		if ctx.Err() == nil {
			f.fail(err)
		}
		return true
	}
	if f.target != nil {
		draft := f.target.draft
		behind := slices.ContainsFunc(f.target.writers, func(w *flow) bool { return w.behind })
		draft.Loaded = draft.Loaded || !behind && len(draft.Columns) > 0
		draft.Partial = behind && draft.Loaded
	}
	return worked
}

func (f *flow) attempt(ctx context.Context) (worked bool, err error) {
	if err := f.openDelivery(ctx); err != nil {
		return false, err
	}
	if f.Kind == planner.AppendOnce && f.checkpoint.Fingerprint != "" {
		f.behind = false
		f.setState(store.FlowCompleted, "")
		return false, nil
	}
	if f.heldByUpstream() {
		return false, nil
	}
	outlooks, err := f.look(ctx)
	if err != nil {
		return false, err
	}
	if f.starved = len(outlooks) == 1 && outlooks[0].empty; f.starved {
		f.behind = false
		f.asOf.Store(time.Now().UnixNano())
	}
	if i := slices.IndexFunc(outlooks, func(o outlook) bool { return o.waitingFor != "" }); i >= 0 {
		if !outlooks[i].briefly {
			f.wait(outlooks[i].waitingFor)
		}
		return false, nil
	}
	if f.isDue(ctx, outlooks) {
		if !f.claimTarget() {
			return false, nil
		}
		if ready, err := f.chooseRound(); err != nil || !ready {
			return false, err
		}
		if err := f.run(ctx); err != nil {
			return false, err
		}
		f.creditRound()
		worked = true
		if f.program == nil { // it still has no columns, and will say so in the next step
			return true, nil
		}
	}
	f.conclude(ctx)
	return worked, nil
}

// upstream lists the flows of this pass that write those inputs that match.
func (f *flow) upstream(match func(*planner.Input) bool) []*flow {
	var flows []*flow
	for _, input := range f.Inputs {
		for _, planned := range input.Upstream() {
			if other := f.pass.flows[planned]; other != nil && match(input) {
				flows = append(flows, other)
			}
		}
	}
	return flows
}

func anyInput(*planner.Input) bool { return true }

func (f *flow) upstreamEnded() bool {
	return !slices.ContainsFunc(f.upstream(anyInput), func(u *flow) bool { return !u.ended() })
}

// heldByUpstream makes a triggered flow read a whole table only once that table is
// up to date, and gives up on it when something upstream has.
func (f *flow) heldByUpstream() bool {
	if f.pass.continuous {
		return false
	}
	for _, other := range f.upstream(anyInput) {
		if other.ended() && other.progress.State != store.FlowCompleted && !other.starved {
			f.setState(store.FlowSkipped, "waits on "+other.Name)
			return true
		}
	}
	return slices.ContainsFunc(f.upstream(func(in *planner.Input) bool { return !in.Stream }), func(u *flow) bool { return !u.ended() })
}

// wait is for a flow that lacks something which only new input can bring.
func (f *flow) wait(what string) {
	switch {
	case f.pass.continuous || !f.upstreamEnded():
		f.setState(store.FlowWaiting, "waits for "+what)
	default:
		f.setState(store.FlowSkipped, "waits for "+what)
		f.warn("did nothing, because it waits for " + what)
	}
}

// clockRefresh is how often a continuous pipeline recomputes what reads the clock.
const clockRefresh = time.Minute

func (f *flow) isDue(ctx context.Context, outlooks []outlook) bool {
	edited := f.checkpoint.Fingerprint != f.Fingerprint
	if !f.Streams() {
		return edited || slices.ContainsFunc(outlooks, func(o outlook) bool { return o.fresh }) || f.isDueByClock()
	}
	var fresh, large bool
	for i, outlook := range outlooks {
		fresh = fresh || outlook.fresh && f.Inputs[i].Stream
		large = large || outlook.large
	}
	// Each merge searches the whole target, so it lets its input gather.
	if f.Kind == planner.Merge && !f.pass.continuous && !large && !f.upstreamEnded() {
		return false
	}
	return fresh || edited || f.isDueByWatermark(ctx)
}

func (f *flow) isDueByClock() bool {
	if f.Kind != planner.Recompute || !f.checkpoint.ReadsClock {
		return false
	}
	return !f.ran || f.pass.continuous && time.Since(f.checkpoint.Clock) > clockRefresh
}

// claimTarget keeps the publisher, and other flows, from changing the files that
// this flow may rewrite. A flow that cannot have them is first in the next step.
func (f *flow) claimTarget() bool {
	if f.target == nil || f.target.draft.AppendOnly && f.Kind != planner.Merge {
		return true
	}
	if f.target.nextToRewrite != nil || !f.target.rewriting.TryLock() {
		f.target.nextToRewrite = cmp.Or(f.target.nextToRewrite, f)
		return false
	}
	f.lane.afterStep = append(f.lane.afterStep, f.target.rewriting.Unlock)
	return true
}

// conclude notes how far the flow has come with its inputs.
func (f *flow) conclude(ctx context.Context) {
	f.failure, f.retryDelay, f.behind = nil, 0, false
	asOf, exhausted := time.Now(), !f.pass.continuous && f.upstreamEnded()
	for _, feed := range f.feeds {
		reach := feed.reach(ctx)
		f.behind = f.behind || reach.behind
		exhausted = exhausted && reach.exhausted
		if reach.asOf.Before(asOf) {
			asOf = reach.asOf
		}
	}
	if !asOf.IsZero() {
		f.asOf.Store(asOf.UnixNano())
	}
	switch {
	case exhausted:
		f.behind = false
		f.setState(store.FlowCompleted, f.notice)
	case f.behind || !f.pass.continuous:
		f.setState(store.FlowRunning, f.notice)
	default:
		f.setState(store.FlowIdle, f.notice)
	}
}
