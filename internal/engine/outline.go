package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/store"
)

// outline is what a flow last read and wrote. A new definition is judged against it,
// not against the deployed one, which may never have run.
type outline struct {
	Ordering string `json:"ordering,omitempty"`
	// Storage is "" also if an earlier release wrote the outline.
	Storage string `json:"storage,omitempty"`
	// Inputs are by key.
	Inputs map[string]inputOutline `json:"inputs"`
	Output schema.Columns          `json:"output"`
}

type inputOutline struct {
	// Identity is "" for an input that is only looked up, and for one that has so far
	// been chosen by the settings of single runs.
	Identity string `json:"identity,omitempty"`
	// Options and Shape are a source's.
	Options string       `json:"options,omitempty"`
	Shape   source.Shape `json:"shape,omitzero"`
}

func optionsDigest(call *planner.Source) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, call.Options)))
}

// consumes reports whether the flow writes rows of the input once and for all.
func consumes(flow *planner.Flow, input *planner.Input) bool {
	return input.Stream || flow.Kind == planner.AppendOnce
}

// newOutline returns the outline for the flow's next commit, or nil if it stays.
func (f *flow) newOutline() (json.RawMessage, error) {
	if f.program == nil {
		return nil, nil
	}
	now := outline{Ordering: f.Ordering(), Storage: f.Storage(), Inputs: map[string]inputOutline{}, Output: f.program.TargetColumns()}
	for i, input := range f.Inputs {
		var in inputOutline
		if f.pass.overridden[input] {
			in.Identity = f.pass.past[f.Target][f.Name].Inputs[input.Key].Identity
		} else if consumes(f.Flow, input) {
			in.Identity = input.Identity()
		}
		if input.Source != nil {
			in.Options, in.Shape = optionsDigest(input.Source), f.shapes[i]
		}
		now.Inputs[input.Key] = in
	}
	encoded, err := json.Marshal(now)
	if err != nil || bytes.Equal(encoded, f.stored.Outline) {
		return nil, err
	}
	f.stored.Outline = encoded
	return encoded, nil
}

// overriddenInputs finds the inputs that a run's own settings point elsewhere. Reading
// another folder for one run is a choice, not a change of the pipeline.
func overriddenInputs(ctx context.Context, db duck.Session, plan *planner.Plan, settings, overrides map[string]string) map[*planner.Input]bool {
	if len(overrides) == 0 {
		return nil
	}
	deployed, _ := planner.Build(ctx, db, plan.Bundle, settings) // it may need the overrides to be whole
	usual := map[[3]string]bool{}
	for _, flow := range deployed.Flows {
		for _, input := range flow.Inputs {
			usual[[3]string{flow.Name, input.Key, input.Identity()}] = true
		}
	}
	overridden := map[*planner.Input]bool{}
	for _, flow := range plan.Flows {
		for _, input := range flow.Inputs {
			overridden[input] = !usual[[3]string{flow.Name, input.Key, input.Identity()}]
		}
	}
	return overridden
}

// pastFlow is a flow that has written to a table.
type pastFlow struct {
	outline
	checkpoint checkpoint
}

// history is the flows that have written to each dataset, by name.
type history map[*planner.Dataset]map[string]pastFlow

// loadHistory takes the generation of each dataset by its id.
func (e *Engine) loadHistory(ctx context.Context, datasets map[int64]*planner.Dataset) (history, error) {
	stored, err := e.Store.OutlinedFlows(ctx, slices.Collect(maps.Keys(datasets)))
	if err != nil {
		return nil, err
	}
	past := history{}
	for _, flow := range stored {
		var read pastFlow
		if err = json.Unmarshal(flow.Outline, &read.outline); err == nil {
			err = json.Unmarshal(flow.State, &read.checkpoint)
		}
		if err != nil {
			return nil, fmt.Errorf("read the outline of flow %s: %w", flow.Name, err)
		}
		dataset := datasets[flow.TableID]
		if past[dataset] == nil {
			past[dataset] = map[string]pastFlow{}
		}
		past[dataset][flow.Name] = read
	}
	return past, nil
}

// conflict says why a flow cannot carry on from its target's rows, as far as its text
// shows, or returns "".
func (h history) conflict(flow *planner.Flow, overridden map[*planner.Input]bool) string {
	past := h[flow.Target]
	if before, ran := past[flow.Name]; ran {
		if now := flow.Ordering(); before.Ordering != "" && now != "" && before.Ordering != now {
			return fmt.Sprintf("it was %s and is now %s", before.Ordering, now)
		}
		return before.otherSource(flow, overridden)
	}
	for _, name := range h.former(flow.Target) {
		if before := past[name]; before.Ordering != flow.Ordering() || before.Storage != "" && before.Storage != flow.Storage() {
			return fmt.Sprintf("flow %s does not store rows in the way that flow %s did", flow.Name, name)
		}
		for _, input := range flow.Inputs {
			if consumes(flow, input) && past[name].consumed(input.Identity()) {
				return fmt.Sprintf("flow %s would write again what flow %s has read from %s", flow.Name, name, input)
			}
		}
	}
	return ""
}

// former names the flows that have written to a table and are no longer among its flows.
func (h history) former(table *planner.Dataset) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h[table])), func(name string) bool {
		return slices.ContainsFunc(table.Flows, func(f *planner.Flow) bool { return f.Name == name })
	})
}

func (o outline) consumed(identity string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.Inputs)), func(in inputOutline) bool { return in.Identity == identity })
}

// otherSource allows a stream to be added or taken away, but not to replace another.
func (o outline) otherSource(flow *planner.Flow, overridden map[*planner.Input]bool) string {
	gone, added := maps.Clone(o.Inputs), ""
	for _, input := range flow.Inputs {
		before, known := o.Inputs[input.Key]
		if !input.Stream || overridden[input] || known && (before.Identity == "" || before.Identity == input.Identity()) {
			delete(gone, input.Key)
		} else {
			added = input.Identity()
		}
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		if added != "" && gone[key].Identity != "" {
			return fmt.Sprintf("it has read %s and would now read %s", gone[key].Identity, added)
		}
	}
	return ""
}

// refuseConflicts fails the flows that need a full refresh. A deployment lets them in
// for the sake of one, which may then never have completed.
func (p *pass) refuseConflicts() {
	for planned, f := range p.flows {
		if reason := p.past.conflict(planned, p.overridden); reason != "" {
			f.fail(fault.Userf("%s: undo the change, or run with --full-refresh=%s", reason, f.progress.Target))
		}
	}
}

func (p *pass) loadPast(ctx context.Context) (err error) {
	generations := map[int64]*planner.Dataset{}
	for _, dataset := range p.plan.Datasets {
		if dataset.Kind != store.PlainView {
			generations[p.tables[dataset.Name].dataset.TableID] = dataset
		}
	}
	p.past, err = p.loadHistory(ctx, generations)
	return err
}
