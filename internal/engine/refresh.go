package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/source"
	"sluice/internal/store"
)

// resetAllowed is the table property that, when false, protects from a full refresh.
const resetAllowed = "pipelines.reset.allowed"

// chosenDatasets finds the datasets that a refresh names. No names mean all.
func chosenDatasets(plan *planner.Plan, names []string) ([]*planner.Dataset, error) {
	if len(names) == 0 {
		return plan.Datasets, nil
	}
	var chosen []*planner.Dataset
	for _, name := range names {
		dataset, err := plan.Find(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, dataset)
	}
	return chosen, nil
}

// rebuiltDatasets lists what a full refresh of the chosen datasets rebuilds.
func rebuiltDatasets(plan *planner.Plan, chosen []*planner.Dataset, refresh *store.Refresh) ([]*planner.Dataset, error) {
	protected := func(d *planner.Dataset) bool { return strings.EqualFold(d.Declared.Properties[resetAllowed], "false") }
	if len(refresh.Tables) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(chosen), protected)
	}
	rebuilt := slices.DeleteFunc(plan.Downstream(chosen), func(d *planner.Dataset) bool { return d.Kind == store.PlainView })
	if i := slices.IndexFunc(rebuilt, protected); i >= 0 {
		return nil, fault.Userf("the refresh would rebuild %s, which has %s = false", plan.Short(rebuilt[i].Name), resetAllowed)
	}
	return rebuilt, nil
}

// flowsInto lists the flows that write the datasets, and the loops that read them.
func (u *update) flowsInto(datasets []*planner.Dataset) []*planner.Flow {
	return slices.DeleteFunc(slices.Clone(u.plan.Flows), func(f *planner.Flow) bool {
		if f.Target == nil {
			return !slices.ContainsFunc(f.Inputs, func(in *planner.Input) bool { return slices.Contains(datasets, in.Own) })
		}
		return !slices.Contains(datasets, f.Target)
	})
}

// fullRefresh builds tables, and all that is downstream of them, as new generations
// beside the current ones, and swaps them in only when all are complete.
func (u *update) fullRefresh(ctx context.Context, chosen []*planner.Dataset, refresh *store.Refresh) error {
	rebuilt, err := rebuiltDatasets(u.plan, chosen, refresh)
	if err != nil {
		return err
	}
	flows := slices.DeleteFunc(u.flowsInto(rebuilt), func(f *planner.Flow) bool { return f.Target == nil })
	if !refresh.Force {
		if err := u.requireHistory(ctx, flows); err != nil {
			return err
		}
	}
	generations, err := u.newGenerations(ctx, rebuilt)
	if err != nil {
		return err
	}
	// First come the tables that are kept, since the rebuilt ones may read them.
	kept := slices.DeleteFunc(u.plan.Upstream(flows), func(f *planner.Flow) bool { return slices.Contains(flows, f) })
	if err := u.pass(ctx, passOptions{flows: kept}); err != nil {
		return err
	}
	if err := u.rebuild(ctx, flows, generations); err != nil {
		return err
	}
	if err := u.Store.Swap(ctx, u.watcher.lease, u.pipeline.Version, slices.Collect(maps.Values(generations))); err != nil {
		return err
	}
	if err := u.loadDatasets(ctx); err != nil {
		return err
	}
	if err := u.discardHoldings(ctx); err != nil {
		slog.Warn("upkeep failed and will be tried again", "error", err) // they may be any owner's, so not in the event log
	}
	// This publishes the new generations and brings the views up to date.
	return u.pass(ctx, passOptions{flows: u.flowsInto(u.plan.Downstream(chosen))})
}

func (u *update) newGenerations(ctx context.Context, datasets []*planner.Dataset) (map[string]store.Table, error) {
	generations := map[string]store.Table{}
	for _, dataset := range datasets {
		current, err := u.Store.Table(ctx, u.datasets[dataset.Name].TableID)
		if err != nil {
			return nil, err
		}
		if generations[dataset.Name], err = u.Store.NewGeneration(ctx, u.watcher.lease, u.pipeline.Version, current); err != nil {
			return nil, err
		}
	}
	return generations, nil
}

// rebuild fills the new generations. Sinks skip what it reads, so whatever they
// have not been sent yet must go out through the current generations, afterwards.
func (u *update) rebuild(ctx context.Context, flows []*planner.Flow, generations map[string]store.Table) error {
	fill := passOptions{flows: flows, generations: generations}
	if err := u.pass(ctx, fill); err != nil {
		return err
	}
	for _, flow := range flows {
		table, err := u.Store.Table(ctx, generations[flow.Target.Name].ID)
		if err != nil {
			return err
		}
		if !table.Loaded && flow.Target.Sink == nil {
			return fault.Userf("nothing was replaced, because %s got no input to rebuild it from", u.plan.Short(flow.Target.Name))
		}
	}
	toSinks := slices.DeleteFunc(slices.Clone(flows), func(f *planner.Flow) bool { return f.Target.Sink == nil })
	if len(toSinks) == 0 {
		return nil
	}
	// Rows that arrive between the last two passes are sent twice, so the first two
	// do the long work.
	send := passOptions{flows: u.plan.Upstream(toSinks), quiet: true}
	for _, options := range []passOptions{send, fill, send} {
		err := u.pass(ctx, options)
		if failed, ok := errors.AsType[*FlowsError](err); ok && options.quiet && fault.ClassOf(err) != fault.Passing {
			return u.log(ctx, store.Warn, "flow_warning", "sinks do not get the rows that arrived since the last run, because "+failed.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// requireHistory refuses a rebuild from sources that no longer hold what was read.
func (u *update) requireHistory(ctx context.Context, flows []*planner.Flow) error {
	p, err := u.openPass(ctx, passOptions{flows: flows})
	defer p.close()
	if err != nil {
		return err
	}
	for _, planned := range flows {
		if other := p.past[planned.Target][planned.Name].otherSource(planned, p.overridden); other != "" {
			return fault.Userf("a full refresh would lose rows of %s: %s. Use --force to rebuild it from the new source alone", p.flows[planned].progress.Target, other)
		}
		for _, input := range planned.Inputs {
			if err := p.flows[planned].requireInputHistory(ctx, planned.Name, input); err != nil {
				return err
			}
		}
		if planned == planned.Target.Flows[0] {
			if err := p.requireFormerHistory(ctx, planned.Target); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireFormerHistory covers the flows that wrote to a table and have since been renamed
// or taken out. A flow of today must be able to read again all that they did.
func (p *pass) requireFormerHistory(ctx context.Context, table *planner.Dataset) error {
	for _, name := range p.past.former(table) {
		inputs := p.past[table][name].Inputs
		for _, key := range slices.Sorted(maps.Keys(inputs)) {
			if inputs[key].Identity == "" {
				continue
			}
			heir, input := findReader(table.Flows, inputs[key].Identity)
			if heir == nil {
				return fault.Userf("a full refresh would lose rows of %s: flow %s read them from %s, which no flow into it reads now. "+
					"Use --force to rebuild it without them", p.plan.Short(table.Name), name, inputs[key].Identity)
			}
			input.Key = key
			if err := p.flows[heir].requireInputHistory(ctx, name, &input); err != nil {
				return err
			}
		}
	}
	return nil
}

// findReader returns a flow that reads an input of that identity, and a copy of the input.
func findReader(flows []*planner.Flow, identity string) (*planner.Flow, planner.Input) {
	for _, flow := range flows {
		for _, input := range flow.Inputs {
			if consumes(flow, input) && input.Identity() == identity {
				return flow, *input
			}
		}
	}
	return nil, planner.Input{}
}

// requireInputHistory looks for what the target's flow of that name has read of an input.
// It leaves f with that flow's checkpoint, so f must not run afterwards.
func (f *flow) requireInputHistory(ctx context.Context, name string, input *planner.Input) error {
	if input.Source == nil || !consumes(f.Flow, input) || f.MirrorsTable() {
		return nil
	}
	if err := f.loadCheckpoint(ctx, name); err != nil || f.checkpoint.Positions[input.Key] == nil {
		return err
	}
	lost, err := f.lostHistory(ctx, input)
	if fault.ClassOf(err) == fault.DataLost {
		lost = err.Error()
	} else if err != nil {
		return fmt.Errorf("look at the history of %s: %w", input, err)
	}
	if lost != "" {
		return fault.Userf("a full refresh would lose rows of %s: %s. Use --force to rebuild it from what is left", f.progress.Target, lost)
	}
	return nil
}

func (f *flow) lostHistory(ctx context.Context, input *planner.Input) (string, error) {
	r, err := f.newReader(ctx, input)
	if err != nil {
		return "", err
	}
	defer r.close()
	look := r.lostOfBatch
	if input.Stream {
		look = r.lostOfStream
	}
	lost, err := look(ctx)
	return lost, r.redactor.Error(err)
}

func (r *reader) lostOfBatch(ctx context.Context) (string, error) {
	batch, err := r.input.Source.Kind.OpenBatch(ctx, r.env, r.options)
	if err != nil {
		return "", err
	}
	defer batch.Close()
	rereadable, ok := batch.(source.RereadableBatch)
	if !ok {
		return "", nil
	}
	return rereadable.LostHistory(ctx, r.start().Ledger)
}

func (r *reader) lostOfStream(ctx context.Context) (string, error) {
	stream, err := r.open(ctx, r.start())
	if err != nil {
		return "", err
	}
	defer stream.Close()
	rereadable, ok := stream.(source.Rereadable)
	if !ok {
		return "", nil
	}
	return rereadable.LostHistory(ctx)
}
