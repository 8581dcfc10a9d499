package cdc_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sluice/internal/cdc"
	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// fixture commits batches of (k, v, seq, op) to one target, and keeps them all in the
// DuckDB table sent.
type fixture struct {
	t         *testing.T
	spec      cdc.Spec
	db        *sql.DB
	store     *store.Store
	lake      *lake.Lake
	lease     *store.Lease
	step      *draft.Step
	target    *draft.Table
	warehouse string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newFixture(t *testing.T, keyType string, history bool) *fixture {
	ctx, columns := t.Context(), must(schema.ParseColumns("k "+keyType+", v INT"))(t)
	f := &fixture{t: t, warehouse: t.TempDir(), spec: cdc.Spec{
		Columns: columns, Values: []string{"k", "v"}, Keys: columns[:1], History: history, Tracked: columns[1:],
		Sequence: "seq", SequenceType: schema.Of(schema.Integer), Order: func(column string) string { return column },
		DeleteWhen: "op = 'delete'", TruncateWhen: "op = 'truncate'",
	}}
	if history {
		f.spec.TruncateWhen = "false"
	}
	f.store = must(store.Open(ctx, stacktest.Postgres(t)))(t)
	t.Cleanup(f.store.Close)
	f.db = must(duck.Open(ctx, duck.Config{Threads: 1}))(t)
	f.lake = must(lake.Open(ctx, f.store, lake.Config{Warehouse: f.warehouse, CacheDir: t.TempDir()}))(t)
	conn := must(f.db.Conn(ctx))(t)
	t.Cleanup(func() { conn.Close(); f.db.Close(); f.lake.Close() })
	pipeline := must(f.store.Deploy(ctx, store.Deployment{
		Name: "p", OwnerID: store.AdminID, Bundle: json.RawMessage("{}"),
		Datasets: []store.DeclaredDataset{{Name: "main.shop.items", Kind: store.StreamingTable}},
	}))(t)
	f.lease = must(f.store.AcquireLease(ctx, pipeline, "test"))(t)
	t.Cleanup(f.lease.Release)
	f.step = draft.NewStep(conn, f.store, f.lake)
	f.target = f.step.Open(must(f.store.Table(ctx, must(f.store.Dataset(ctx, "main.shop.items"))(t).TableID))(t))
	must(f.db.Exec("CREATE TABLE sent (k " + columns[0].Type.DuckDB() + ", v INT, seq INT, op VARCHAR)"))(t)
	return f
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) apply(batch string) store.Counters {
	f.t.Helper()
	ctx, before := f.t.Context(), f.count("FROM sent")
	must(f.db.Exec("INSERT INTO sent " + batch))(f.t)
	counters := must(cdc.Apply(ctx, f.step, f.target, f.spec, fmt.Sprint("FROM sent WHERE rowid >= ", before)))(f.t)
	f.ok(f.store.Commit(ctx, f.lease, store.Commit{Deployment: 1, Tables: f.step.Changes()}))
	f.step.Committed()
	f.ok(f.step.End(ctx))
	return counters
}

func (f *fixture) count(query string) (rows int64) {
	f.t.Helper()
	f.ok(f.db.QueryRow("SELECT count(*) FROM (" + query + ")").Scan(&rows))
	return rows
}

func (f *fixture) rows() string { return must(f.target.ScanAll(f.t.Context()))(f.t) }

// changes is a query for the change feed of the last commit.
func (f *fixture) changes() string {
	scan := must(f.lake.Changes(f.t.Context(), f.store.Queries, f.target.Table, f.target.Version-1, f.target.Version))(f.t)
	f.t.Cleanup(scan.Release)
	return scan.SQL
}

// expect compares two queries' rows, in any order.
func (f *fixture) expect(what, got, want string) {
	f.t.Helper()
	const digest = "SELECT count(*) || ' rows with digest ' || coalesce(sum(hash(*COLUMNS(*))), 0) FROM (%s)"
	var a, b string
	f.ok(f.db.QueryRow(fmt.Sprintf("SELECT ("+digest+"), ("+digest+")", got, want)).Scan(&a, &b))
	if a != b {
		f.t.Errorf("%s: got %s, want %s", what, a, b)
	}
}

// hideFiles makes the files in a folder of the warehouse unreadable until the result is called.
func (f *fixture) hideFiles(folder string) (restore func()) {
	paths := must(filepath.Glob(filepath.Join(f.warehouse, folder, "*.parquet")))(f.t)
	for _, path := range paths {
		f.ok(os.Rename(path, path+".hidden"))
	}
	return func() {
		for _, path := range paths {
			f.ok(os.Rename(path+".hidden", path))
		}
	}
}
