package trial

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/store"
)

// trial is one test at work.
type trial struct {
	*engine.Engine
	project.Test
	dir string
	db  *sql.DB
	// plan is the pipeline as written. The engine makes its own for each run.
	plan     *planner.Plan
	pipeline store.Pipeline
	// inputs are by inputName, and sinks by their full names.
	inputs map[string]*input
	sinks  map[string]*recorder
	// lastRun is that of the step being judged.
	lastRun store.Run
}

// run gives fault.Findings for a test that has a mistake, or for its first step that fails.
func (b *bench) run(ctx context.Context, bundle project.Bundle, path string) (err error) {
	t := &trial{Engine: &b.engine, inputs: map[string]*input{}, sinks: map[string]*recorder{}}
	if t.Test, err = project.LoadTest(bundle.Dir, path); err != nil {
		return err
	}
	config, err := bundle.Pipeline()
	if err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp(b.dir, "trial"); err != nil {
		return err
	}
	if t.db, err = duck.Open(ctx, duck.Config{MemoryBytes: engine.DefaultMemoryBytes, TimeZone: config.TimeZone}); err != nil {
		return err
	}
	defer t.db.Close()
	if t.plan, err = planner.Build(ctx, t.db, bundle, t.Configuration); err != nil {
		return err
	}
	if err := t.prepare(ctx, fault.Position{File: path}); err != nil {
		return err
	}
	if err := b.clear(ctx); err != nil {
		return err
	}
	if err := t.deploy(ctx); err != nil {
		return err
	}
	for i, step := range t.Steps {
		if err := t.give(ctx, i, step.Given); err != nil {
			return err
		}
		if err := t.judge(ctx, step, t.run(ctx), fault.Position{File: path}); err != nil {
			return err
		}
	}
	return nil
}

// deploy skips the engine's check, which would look at the real sources. Tables of
// other pipelines become this one's, with no flow to write them.
func (t *trial) deploy(ctx context.Context) (err error) {
	d := store.Deployment{Name: t.plan.Name, OwnerID: store.AdminID, Settings: t.Configuration, Datasets: t.plan.Declarations(), Renew: true}
	for _, in := range t.inputs {
		if in.call == nil && in.own == nil {
			d.Datasets = append(d.Datasets, store.DeclaredDataset{Name: in.name, Kind: store.StreamingTable})
		}
	}
	if d.Bundle, err = json.Marshal(t.plan.Bundle); err != nil {
		return err
	}
	return t.Store.Transact(ctx, func(q store.Queries) (err error) {
		t.pipeline, err = q.Deploy(ctx, d)
		return err
	})
}

func (t *trial) run(ctx context.Context) (err error) {
	if t.lastRun, err = t.Store.QueueRun(ctx, store.Run{PipelineID: t.pipeline.ID, WorkflowID: rand.Text()}); err != nil {
		return err
	}
	t.Rewire = t.rewire
	return t.Run(ctx, t.lastRun, func() {})
}

// judge takes the run's outcome.
func (t *trial) judge(ctx context.Context, step project.TestStep, outcome error, file fault.Position) error {
	var failures []*engine.FlowError
	if flows, ok := errors.AsType[*engine.FlowsError](outcome); ok {
		failures = flows.Failed
	} else if outcome != nil {
		return outcome
	}
	var findings fault.Findings
	for _, expected := range step.Fails {
		i := slices.IndexFunc(failures, func(f *engine.FlowError) bool {
			return t.writes(f.Flow, expected.Name) && strings.Contains(f.Error(), expected.Text)
		})
		if i < 0 {
			findings.Addf(expected.Position, "%s did not fail with %q", expected.Name, expected.Text)
		} else {
			failures = slices.Delete(slices.Clone(failures), i, i+1)
		}
	}
	for _, failure := range failures {
		findings.Addf(file, "%s", t.withoutScratch(failure.Error()))
	}
	if len(findings) > 0 { // the rows would only repeat it
		return findings.Err()
	}
	for _, expected := range step.Expect {
		findings.Add(expected.Position, t.expectRows(ctx, expected))
	}
	for _, expected := range step.Quarantine {
		findings.Add(expected.Position, t.expectQuarantine(ctx, expected))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return findings.Err()
}

func (t *trial) writes(flow, table string) bool {
	dataset, err := t.plan.Find(table)
	if err != nil { // a view of a FOR EACH
		return slices.ContainsFunc(t.plan.Flows, func(f *planner.Flow) bool { return f.Name == flow && f.Target == nil })
	}
	return slices.ContainsFunc(dataset.Flows, func(f *planner.Flow) bool { return f.Name == flow })
}

// withoutScratch leaves the names that the test gave its files.
func (t *trial) withoutScratch(message string) string {
	for _, in := range t.inputs {
		if in.folder != "" {
			message = strings.ReplaceAll(message, in.folder+"/", "")
		}
	}
	return message
}
