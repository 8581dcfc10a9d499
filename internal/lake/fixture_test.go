package lake

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// fixture plays the engine's part for one dataset.
type fixture struct {
	*Lake
	t       *testing.T
	db      *sql.DB
	catalog *pgxpool.Pool
	lease   *store.Lease
	dataset store.Dataset
	table   store.Table
}

// awkwardFolder has a name that DuckDB could take for a glob or a partition.
func awkwardFolder(t *testing.T) string { return filepath.Join(t.TempDir(), "it's [a]*", "id=7") }

func onFolderAndS3(t *testing.T, test func(t *testing.T, warehouse string)) {
	t.Run("folder", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("s3", func(t *testing.T) { test(t, stacktest.S3(t)+"/warehouse") })
}

func newFixture(t *testing.T, warehouse, columns string) *fixture {
	t.Helper()
	ctx, f, url := t.Context(), &fixture{t: t}, stacktest.Postgres(t)
	st, err := store.Open(ctx, url)
	f.check(err)
	t.Cleanup(st.Close)
	f.catalog, err = pgxpool.New(ctx, url)
	f.check(err)
	t.Cleanup(f.catalog.Close)
	f.db, err = duck.Open(ctx, duck.Config{MemoryBytes: 256 << 20, Threads: 2, TimeZone: "Asia/Kolkata"})
	f.check(err)
	t.Cleanup(func() { f.db.Close() })
	f.Lake, err = Open(ctx, st, Config{Warehouse: warehouse, CacheDir: awkwardFolder(t), CacheBytes: 4 << 20})
	f.check(err)
	t.Cleanup(func() { f.Close() })

	pipeline, err := st.Deploy(ctx, store.Deployment{
		Name: "p", OwnerID: store.AdminID, Bundle: json.RawMessage("{}"),
		Datasets: []store.DeclaredDataset{{Name: "main.shop.items", Kind: store.StreamingTable, Comment: "All items"}},
	})
	f.check(err)
	f.lease, err = st.AcquireLease(ctx, pipeline, "test")
	f.check(err)
	t.Cleanup(f.lease.Release)
	f.dataset, err = st.Dataset(ctx, "main.shop.items")
	f.check(err)
	f.table, err = st.Table(ctx, f.dataset.TableID)
	f.check(err)
	f.table.Columns = f.columns(columns)
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) exec(statement string, args ...any) {
	f.t.Helper()
	_, err := f.catalog.Exec(f.t.Context(), statement, args...)
	f.check(err)
}

func (f *fixture) columns(ddl string) schema.Columns {
	f.t.Helper()
	columns, err := schema.ParseColumns(ddl)
	f.check(err)
	return columns
}

// write casts a query's columns, by position, to the table's and writes them.
func (f *fixture) write(table store.Table, query string) []store.File {
	f.t.Helper()
	typed := table.Columns.Join(func(c schema.Column) string { return c.Quoted() + "::" + c.Type.DuckDB() + " AS " + c.Quoted() })
	files, err := f.Write(f.t.Context(), f.db, table,
		fmt.Sprintf("SELECT %s FROM (%s) t(%s)", typed, query, table.Columns.Join(schema.Column.Quoted)))
	f.check(err)
	return files
}

// commit takes a table to its next version, and returns it.
func (f *fixture) commit(table store.Table, change store.TableChange) store.Table {
	f.t.Helper()
	var err error
	change.Before, err = f.store.Table(f.t.Context(), table.ID)
	f.check(err)
	table.Version = change.Before.Version + 1
	table.AppendOnly = table.AppendOnly && change.Operation == store.AppendOperation
	change.After = table
	change.Widened = !change.RemoveAll && !change.Before.Columns.Equal(table.Columns[:len(change.Before.Columns)])
	f.check(f.store.Commit(f.t.Context(), f.lease, store.Commit{Deployment: 1, Tables: []store.TableChange{change}}))
	return table
}

func (f *fixture) appendTo(table store.Table, queries ...string) store.Table {
	f.t.Helper()
	change := store.TableChange{Operation: store.AppendOperation}
	for _, query := range queries {
		change.Added = append(change.Added, f.write(table, query)...)
	}
	return f.commit(table, change)
}

func (f *fixture) append(queries ...string) {
	f.t.Helper()
	f.table = f.appendTo(f.table, queries...)
}

func (f *fixture) rewrite(operation, query string) {
	f.t.Helper()
	f.table = f.commit(f.table, store.TableChange{Operation: operation, RemoveAll: true, Added: f.write(f.table, query)})
}

// merge rewrites the table, with change rows of a type and the table's columns.
func (f *fixture) merge(query, changeRows string) {
	f.t.Helper()
	changes := f.hidden(store.ChangesRole, slices.Concat(ChangeColumns[:2], f.table.Columns.Visible()))
	f.appendTo(changes, fmt.Sprintf("SELECT kind, %d, * EXCLUDE (kind) FROM (%s) c(kind)", f.table.Version+1, changeRows))
	f.rewrite(store.MergeOperation, query)
}

func (f *fixture) hidden(role string, columns schema.Columns) store.Table {
	f.t.Helper()
	table, err := f.store.EnsureHiddenTable(f.t.Context(), f.table, role)
	f.check(err)
	table.Columns = columns
	return table
}

// refresh swaps in a new generation, built by one append for each query.
func (f *fixture) refresh(columns string, queries ...string) {
	f.t.Helper()
	var err error
	f.table, err = f.store.NewGeneration(f.t.Context(), f.lease, 1, f.table)
	f.check(err)
	f.table.Columns = f.columns(columns)
	for _, query := range queries {
		f.append(query)
	}
	f.check(f.store.Swap(f.t.Context(), f.lease, 1, []store.Table{f.table}))
}

func (f *fixture) files(table store.Table) []store.File {
	f.t.Helper()
	files, err := f.store.Files(f.t.Context(), table.ID, 0, table.Version)
	f.check(err)
	return files
}

// rows spells a query's rows as "1,a 2,b".
func (f *fixture) rows(query string) string {
	f.t.Helper()
	rows, err := f.db.QueryContext(f.t.Context(), "SELECT concat_ws(',', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+query+"))")
	f.check(err)
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line string
		f.check(rows.Scan(&line))
		lines = append(lines, line)
	}
	f.check(rows.Err())
	return strings.Join(lines, " ")
}

func (f *fixture) scan(columns schema.Columns, files []store.File, options ScanOptions) string {
	f.t.Helper()
	scan, err := f.Scan(f.t.Context(), columns, files, options)
	f.check(err)
	f.t.Cleanup(scan.Release)
	return scan.SQL
}

// read spells a table's rows.
func (f *fixture) read(table store.Table) string {
	f.t.Helper()
	return f.rows(f.scan(table.Columns, f.files(table), ScanOptions{Through: table.Version}))
}

func (f *fixture) asOf(version int64) string {
	f.t.Helper()
	table, err := f.store.TableAsOf(f.t.Context(), f.dataset, version)
	if err != nil {
		return err.Error()
	}
	return f.read(table)
}

func (f *fixture) changes(after, through int64) string {
	f.t.Helper()
	scan, err := f.Changes(f.t.Context(), f.store.Queries, f.table, after, through)
	if err != nil {
		return err.Error()
	}
	defer scan.Release()
	return f.rows("SELECT * EXCLUDE (_commit_timestamp) FROM (" + scan.SQL + ") WHERE _commit_timestamp <= now()")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want it to contain %q", what, got, want)
	}
}

// everyType pairs with everyTypeRows.
const everyType = "id BIGINT, bo BOOLEAN, ti TINYINT, sm SMALLINT, i INT, f FLOAT, d DOUBLE, de DECIMAL(5,2), wide DECIMAL(38,10), " +
	"s STRING, bi BINARY, da DATE, ts TIMESTAMP, a ARRAY<STRUCT<x: INT>>, m MAP<STRING, ARRAY<INT>>, st STRUCT<P: INT, q: STRUCT<r: STRING>>, file_index INT"

const everyTypeRows = `VALUES
	(9007199254740993, true, -128, 32767, 1, 1.1, 0.1, -0.05, 1234567890123456789012345678.0123456789, 'é''"', '\x00\xFF'::BLOB,
	 DATE '1969-12-31', TIMESTAMPTZ '2024-02-29 23:59:59.999999+00', [{x: 1}, NULL], MAP {'k': [1, NULL]}, {P: 1, q: {r: 'z'}}, 5),
	(2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`
