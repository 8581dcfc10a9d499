package store_test

import (
	"encoding/json"
	"errors"
	"testing"

	"sluice/internal/stacktest"
	"sluice/internal/store"
)

// pipelineFixture is a deployed pipeline with one table and one flow.
type pipelineFixture struct {
	*store.Store
	pipeline store.Pipeline
	table    store.Table
	flow     store.Flow
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPipelineFixture(t *testing.T) *pipelineFixture {
	catalog, err := store.Open(t.Context(), stacktest.Postgres(t))
	check(t, err)
	t.Cleanup(catalog.Close)
	f := &pipelineFixture{Store: catalog}
	f.pipeline = f.deploy(t)
	dataset, err := f.Dataset(t.Context(), "c.s.t")
	check(t, err)
	f.table, err = f.Table(t.Context(), dataset.TableID)
	check(t, err)
	f.flow, err = f.EnsureFlow(t.Context(), f.table.ID, "f")
	check(t, err)
	return f
}

func (f *pipelineFixture) deploy(t *testing.T) store.Pipeline {
	pipeline, err := f.Deploy(t.Context(), store.Deployment{
		Name: "p", OwnerID: store.AdminID, Bundle: json.RawMessage(`{}`), Renew: true,
		Datasets: []store.DeclaredDataset{{Name: "c.s.t", Kind: store.StreamingTable}},
	})
	check(t, err)
	return pipeline
}

func (f *pipelineFixture) lease(t *testing.T, workflowID string) *store.Lease {
	lease, err := f.AcquireLease(t.Context(), f.pipeline, workflowID)
	check(t, err)
	t.Cleanup(lease.Release)
	return lease
}

// firstStep adds one file and moves the flow on.
func (f *pipelineFixture) firstStep(path string) store.Commit {
	after := f.table
	after.Version++
	return store.Commit{
		Deployment: f.pipeline.Version,
		Tables:     []store.TableChange{{Before: f.table, After: after, Operation: store.AppendOperation, Added: []store.File{{Path: path, Rows: 1}}}},
		Flows:      []store.FlowChange{{Before: f.flow, State: json.RawMessage(`{}`), Ledger: []store.LedgerEntry{{Key: path + "\xff", Version: "1"}}}},
	}
}

func TestCommit_ChangesNothingUnlessAllItsChecksHold(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*testing.T, *pipelineFixture, *store.Lease, *store.Commit)
		want  error
	}{
		"nothing is wrong": {func(*testing.T, *pipelineFixture, *store.Lease, *store.Commit) {}, nil},
		"another attempt has the lease": {func(t *testing.T, f *pipelineFixture, lease *store.Lease, _ *store.Commit) {
			lease.Release()
			f.lease(t, "w")
		}, store.ErrFenced},
		"deployed again":  {func(t *testing.T, f *pipelineFixture, _ *store.Lease, _ *store.Commit) { f.deploy(t) }, store.ErrRedeployed},
		"the flow moved":  {func(_ *testing.T, _ *pipelineFixture, _ *store.Lease, c *store.Commit) { c.Flows[0].Before.Sequence++ }, store.ErrConflict},
		"the table moved": {func(_ *testing.T, _ *pipelineFixture, _ *store.Lease, c *store.Commit) { c.Tables[0].Before.Version++ }, store.ErrConflict},
		"a removed file is not live": {func(_ *testing.T, _ *pipelineFixture, _ *store.Lease, c *store.Commit) {
			c.Tables[0].Removed = []string{"gone"}
		}, store.ErrConflict},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPipelineFixture(t)
			lease, commit := f.lease(t, "w"), f.firstStep("a")
			test.spoil(t, f, lease, &commit)
			if err := f.Commit(t.Context(), lease, commit); !errors.Is(err, test.want) {
				t.Fatalf("got %v, want %v", err, test.want)
			}
			files, err := f.Files(t.Context(), f.table.ID, 0, 9)
			check(t, err)
			entries := 0
			check(t, f.Ledger(t.Context(), f.flow.ID, "", func(string, string) { entries++ }))
			if want := map[bool]int{true: 1}[test.want == nil]; len(files) != want || entries != want {
				t.Errorf("%d files and %d ledger entries; want %d of each", len(files), entries, want)
			}
		})
	}
}

func TestLease_IsNotTakenFromAnotherWorkflow(t *testing.T) {
	f := newPipelineFixture(t)
	first := f.lease(t, "first")
	_, err := f.AcquireLease(t.Context(), f.pipeline, "second")
	if busy, ok := errors.AsType[*store.BusyError](err); !ok || busy.Holder != "first" {
		t.Fatalf("got %v; want it busy with the first workflow", err)
	}
	check(t, f.Commit(t.Context(), first, f.firstStep("a")))
	first.Release()
	f.lease(t, "second")
}
func TestMain(m *testing.M) { stacktest.Main(m) }
