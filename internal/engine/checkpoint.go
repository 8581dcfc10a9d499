package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/internal/planner"
	"sluice/internal/stateful"
	"sluice/internal/store"
)

// checkpoint is what a flow stores with each commit.
type checkpoint struct {
	// Fingerprint and Signature are those of the flow that last ran, if any has.
	Fingerprint string `json:"fingerprint"`
	Signature   string `json:"signature"`
	// Kept describes the columns of its state.
	Kept []string `json:"kept,omitempty"`
	// Positions are by input key.
	Positions map[string]json.RawMessage `json:"positions"`
	// Clock is the time of its last step, and ReadsClock whether that mattered.
	Clock      time.Time `json:"clock"`
	ReadsClock bool      `json:"reads_clock,omitempty"`
	// EventTime is for a stream with watermarks, and Growth for a materialized view.
	EventTime *stateful.Progress `json:"event_time,omitempty"`
	Growth    *growth            `json:"growth,omitempty"`
	// Unlogged is the work that the event log does not have yet.
	Unlogged *store.Counters `json:"unlogged,omitempty"`
}

// saving is a flow's row in the catalog, and what the next commit must make of it.
type saving struct {
	stored     store.Flow
	checkpoint checkpoint
	ledger     []store.LedgerEntry
	unsaved    bool
}

// loadCheckpoint takes up where the target's flow of that name left off.
func (f *flow) loadCheckpoint(ctx context.Context, name string) (err error) {
	if f.stored, err = f.pass.Store.EnsureFlow(ctx, f.target.committed.Load().ID, name); err != nil {
		return err
	}
	f.checkpoint = checkpoint{}
	if err := json.Unmarshal(f.stored.State, &f.checkpoint); err != nil {
		return fmt.Errorf("read the checkpoint of flow %s: %w", name, err)
	}
	return nil
}

// misfit says why a flow cannot carry on from the checkpoint with a program, or is "".
// With no edit, operators follow their inputs' new columns, and a new translation, by
// themselves. Only a merge's part of the signature, which is the last, must then stay.
func (c checkpoint) misfit(flow *planner.Flow, program *planner.Program) string {
	edited := c.Fingerprint != flow.Fingerprint
	if c.Signature == "" || flow.Kind == planner.Recompute {
		return ""
	}
	if !edited && (program.CDC == nil || strings.HasSuffix(c.Signature, program.CDC.Signature())) {
		return ""
	}
	if c.Signature != program.Signature {
		return fmt.Sprintf("it was %s and is now %s", c.Signature, program.Signature)
	}
	for _, column := range program.Kept() {
		if !slices.Contains(c.Kept, column) {
			return "it now needs " + column + ", which it has not kept"
		}
	}
	return ""
}
