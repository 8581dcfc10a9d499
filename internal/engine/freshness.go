package engine

import (
	"slices"
	"time"

	"sluice/internal/planner"
	"sluice/internal/store"
)

// freshnessGrain bounds how often a stream with nothing to do writes its progress.
const freshnessGrain = 5 * time.Second

// noteFreshness says in the flow's progress how current its target is.
func (f *flow) noteFreshness() {
	progress, asOf := &f.progress, time.Unix(0, f.asOf.Load())
	progress.NoInput = progress.State == store.FlowSkipped && f.hasNoInput()
	// If a flow has yet to get anything from upstream, the flows there say who is late.
	unfed := progress.State == store.FlowWaiting && progress.Read == 0 && len(f.upstream(anyInput)) > 0
	if progress.AsOf.IsZero() || unfed || progress.State == store.FlowCompleted {
		asOf = time.Now()
	}
	if asOf = asOf.Truncate(freshnessGrain); asOf.After(progress.AsOf) {
		progress.AsOf = asOf.UTC()
	}
}

// hasNoInput reports that every source behind the flow is still empty.
func (f *flow) hasNoInput() bool {
	upstream := f.upstream(anyInput)
	readsOutside := slices.ContainsFunc(f.Inputs, func(in *planner.Input) bool { return len(in.Upstream()) == 0 })
	return f.starved || len(upstream) > 0 && !readsOutside && !slices.ContainsFunc(upstream, func(u *flow) bool { return !u.hasNoInput() })
}
