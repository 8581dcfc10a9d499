package engine_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/engine"
	"sluice/internal/guard"
	"sluice/internal/lake"
	"sluice/internal/project"
	"sluice/internal/secret"
	"sluice/internal/sqltree"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// world is an engine on a catalog and a warehouse of its own, with a folder for
// pipelines and their input. The folder itself is the pipeline "test".
type world struct {
	t *testing.T
	*engine.Engine
	dir string
	// catalogURL is the catalog database's.
	catalogURL string
	reader     *sql.DB
	lastRun    store.Run
	// landed is the modification time of the last file written.
	landed time.Time
}

var admin = store.Principal{ID: store.AdminID, Name: "admin"}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newWorld(t *testing.T) *world {
	ctx, home := t.Context(), t.TempDir()
	url := stacktest.Postgres(t)
	catalog := must(store.Open(ctx, url))(t)
	t.Cleanup(catalog.Close)
	warehouse := must(lake.Open(ctx, catalog, lake.Config{Warehouse: filepath.Join(home, "warehouse"), CacheDir: filepath.Join(home, "cache")}))(t)
	w := &world{t: t, dir: t.TempDir(), catalogURL: url, reader: must(duck.Open(ctx, duck.Config{}))(t), landed: time.Now().Add(-time.Hour), Engine: &engine.Engine{
		Store: catalog, Lake: warehouse, Access: must(access.New(ctx, catalog, home))(t),
		Secrets: secret.NewVault(catalog.Queries, filepath.Join(home, "key")), ScratchDir: filepath.Join(home, "scratch"),
	}}
	t.Cleanup(func() { w.reader.Close(); warehouse.Close() })
	w.write("pipeline.yml", "name: test\ncatalog: c\nschema: s\n")
	return w
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write lands a file at once, a second after the one before.
func (w *world) write(path, text string) {
	w.t.Helper()
	path, w.landed = filepath.Join(w.dir, path), w.landed.Add(time.Second)
	hidden := filepath.Join(w.dir, ".landing")
	w.ok(os.MkdirAll(filepath.Dir(path), 0o755))
	w.ok(os.WriteFile(hidden, []byte(text), 0o644))
	w.ok(os.Chtimes(hidden, w.landed, w.landed))
	w.ok(os.Rename(hidden, path))
}

func (w *world) deploy(dir string, request engine.DeployRequest) (store.Pipeline, error) {
	request.Bundle = must(project.Load(filepath.Join(w.dir, dir)))(w.t)
	request.Deployer = max(request.Deployer, admin.ID)
	pipeline, _, err := w.Deploy(w.t.Context(), request)
	return pipeline, err
}

// prepare deploys a folder and records a run of it, as `sluice run` does.
func (w *world) prepare(dir string, run store.Run) (store.Run, error) {
	pipeline, err := w.deploy(dir, engine.DeployRequest{ForRun: true, Overrides: run.Overrides, Refresh: run.Refresh})
	if err != nil {
		return run, err
	}
	run.PipelineID, run.WorkflowID = pipeline.ID, rand.Text()
	w.lastRun = must(w.Store.QueueRun(w.t.Context(), run))(w.t)
	return w.lastRun, nil
}

func (w *world) run(dir string, run store.Run) error {
	run, err := w.prepare(dir, run)
	if err != nil {
		return err
	}
	state := store.RunCompleted
	if err = w.Run(w.t.Context(), run, func() {}); err != nil {
		state = store.RunFailed
	}
	w.ok(w.Store.SetRunState(w.t.Context(), run, state, ""))
	return err
}

// stream runs a pipeline continuously until the function it returns is called.
func (w *world) stream(dir string) (stop func() error) {
	run := must(w.prepare(dir, store.Run{Continuous: true}))(w.t)
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = w.Run(ctx, run, func() {})
	}()
	stop = func() error {
		cancel()
		<-ended
		return err
	}
	w.t.Cleanup(func() { _ = stop() })
	return stop
}

// query runs DuckDB SQL as the administrator. Rows come one a line with " | "
// between values, and sorted unless the query orders them.
func (w *world) query(statement string) (string, error) {
	ctx := w.t.Context()
	tree, err := sqltree.Parse(ctx, w.reader, statement)
	if err != nil {
		return "", err
	}
	var plan *guard.Plan
	err = w.Access.Read(ctx, admin, func(judge *access.Judge) (err error) {
		request := guard.Request{Query: tree, Path: guard.Path{Catalog: "c", Schema: "s"}, Scratch: w.t.TempDir()}
		plan, err = (&guard.Resolver{Access: w.Access, Lake: w.Lake}).Plan(ctx, judge, guard.LocalParser{DB: w.reader}, request)
		return err
	})
	if err != nil {
		return "", err
	}
	defer plan.Release()
	w.ok(plan.Fetch(ctx))
	for _, view := range plan.Views {
		w.ok(view.Create(ctx, w.reader))
	}
	rows, err := w.reader.QueryContext(ctx, "SELECT concat_ws(' | ', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+plan.SQL+"))")
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line string
		w.ok(rows.Scan(&line))
		lines = append(lines, line+"\n")
	}
	if !strings.Contains(statement, "ORDER BY") {
		slices.Sort(lines)
	}
	return strings.Join(lines, ""), rows.Err()
}

// progress describes the flows of the last run, one a line.
func (w *world) progress() string {
	var lines strings.Builder
	for _, p := range must(w.Store.Progress(w.t.Context(), w.lastRun.ID))(w.t) {
		fmt.Fprintf(&lines, "%s %s read=%d written=%d", p.Flow, p.State, p.Read, p.Written)
		for _, count := range []struct {
			name string
			n    int64
		}{{"deleted", p.Deleted}, {"quarantined", p.Quarantined}, {"late", p.Late}, {"rewritten", p.FilesRewritten}} {
			if count.n > 0 {
				fmt.Fprintf(&lines, " %s=%d", count.name, count.n)
			}
		}
		for _, e := range p.Expectations {
			fmt.Fprintf(&lines, " %s=%d/%d", e.Name, e.Passed, e.Failed)
		}
		if p.State == store.FlowSkipped || p.State == store.FlowWaiting || p.State == store.FlowCompleted && p.Message != "" {
			fmt.Fprintf(&lines, " (%s)", p.Message)
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

// eventually waits for get to give what is wanted.
func (w *world) eventually(want string, get func() (string, error)) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got, err := get()
		if got == want && err == nil {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("got %q, %v; want %q\n%s", got, err, want, w.progress())
		}
	}
}
