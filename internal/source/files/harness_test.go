package files_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/source/files"
	"sluice/internal/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// rig plays the engine for one source: it keeps what has been committed, and
// checks every slice against the contract.
type rig struct {
	*testing.T
	db       *sql.DB
	dir      string
	options  map[string]string
	position json.RawMessage
	ledger   map[string]string
	clock    time.Time // of the last file landed
	// log has a line for each shape, row, reject and warning since it was last taken.
	log     []string
	columns string
}

func newRig(t *testing.T, options map[string]string) *rig {
	db, err := duck.Open(t.Context(), duck.Config{MemoryBytes: 1 << 30, Threads: 2, TimeZone: "Europe/Berlin"})
	must(t, err)
	t.Cleanup(func() { db.Close() })
	// Neither DuckDB nor a glob may take these characters for anything but a name.
	dir := filepath.Join(t.TempDir(), "it's [in]")
	must(t, os.Mkdir(dir, 0o700))
	return &rig{T: t, db: db, dir: dir, options: options, ledger: map[string]string{}, clock: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) logf(format string, args ...any) {
	r.log = append(r.log, strings.ReplaceAll(fmt.Sprintf(format, args...), r.dir+"/", ""))
}

func (r *rig) take() string {
	text := strings.Join(append(r.log, ""), "\n")
	r.log = nil
	return strings.ReplaceAll(text, r.dir, ".")
}

func (r *rig) want(lines ...string) {
	r.Helper()
	if got, want := r.take(), strings.Join(append(lines, ""), "\n"); got != want {
		r.Errorf("got:\n%.3000s\nwant:\n%s", got, want)
	}
}

// write gives each file a later time than the last, and long past.
func (r *rig) write(name string, flag int, content []byte) {
	path := filepath.Join(r.dir, name)
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	must(r.T, err)
	_, err = file.Write(content)
	r.clock = r.clock.Add(time.Hour)
	must(r.T, errors.Join(err, file.Close(), os.Chtimes(path, r.clock, r.clock)))
}

func (r *rig) land(name, content string) { r.write(name, os.O_TRUNC, []byte(content)) }

func (r *rig) prepare() (source.Env, option.Values, error) {
	path := r.options["path"]
	if !strings.HasPrefix(path, "s3://") {
		path = filepath.Join(r.dir, path)
	}
	given := []option.Given{{Value: path}}
	for name, value := range r.options {
		if name != "path" {
			given = append(given, option.Given{Name: name, Value: value})
		}
	}
	checked, err := option.Check(files.Kind.Name, fault.Position{}, files.Kind.Options, given)
	if err == nil {
		err = files.Kind.Check(checked, true)
	}
	scratch := filepath.Join(r.TempDir(), "[scratch]*")
	must(r.T, os.Mkdir(scratch, 0o700))
	return source.Env{DB: r.db, Name: "input", ScratchDir: scratch, Warn: func(message string) { r.logf("warning: %s", message) }}, checked.Values, err
}

func (r *rig) open(bounded bool) (source.Stream, error) {
	env, options, err := r.prepare()
	if err != nil {
		return nil, err
	}
	return files.Kind.OpenStream(r.Context(), env, options, source.Start{
		Position: r.position, Bounded: bounded,
		Ledger: func(_ context.Context, visit func(source.Entry)) error {
			for key, version := range r.ledger {
				visit(source.Entry{Key: key, Version: version})
			}
			return nil
		},
	})
}

// stream is a triggered run that stops, as if killed, after at most so many slices.
func (r *rig) stream(slices int) (err error) {
	stream, err := r.open(true)
	if err != nil {
		return err
	}
	defer r.wantNoTables()
	defer stream.Close()
	for partial := false; slices > 0; slices-- {
		slice, err := stream.Next(r.Context())
		if errors.Is(err, io.EOF) {
			if partial {
				r.Error("the last slice was partial")
			}
			break
		} else if err != nil {
			return err
		}
		r.commit(slice)
		partial = slice.Partial
	}
	return nil
}

const toTheEnd = 1 << 30

func (r *rig) batch() error {
	env, options, err := r.prepare()
	if err != nil {
		return err
	}
	defer r.wantNoTables()
	batch, err := files.Kind.OpenBatch(r.Context(), env, options)
	if err != nil {
		return err
	}
	defer batch.Close()
	slice, err := batch.Read(r.Context())
	if err == nil {
		r.columns = ""
		r.consume(slice)
	}
	return err
}

func (r *rig) commit(slice *source.Slice) {
	r.consume(slice)
	r.position = slice.Position
	for _, entry := range slice.Entries {
		if r.ledger[entry.Key] = entry.Version; entry.Version == "" {
			delete(r.ledger, entry.Key)
		}
	}
}

func (r *rig) consume(slice *source.Slice) {
	if columns := describe(slice.Shape); columns != r.columns {
		r.columns = columns
		r.logf("columns: %s", columns)
	}
	if slice.Query != "" {
		r.consumeRows(slice)
	}
	if slice.Rejected != "" {
		if got, err := duck.Describe(r.Context(), r.db, slice.Rejected); err != nil || !got.Equal(source.RejectedColumns) {
			r.Errorf("the rejects have the columns %v, %v", got, err)
		}
		for _, reject := range r.texts("SELECT concat_ws(':', origin, line) || ': ' || concat_ws(': ', reason, to_json(left(record, 60))) FROM (" + slice.Rejected + ")") {
			r.logf("rejected %s", reject)
		}
	}
	if slice.Release != nil {
		slice.Release()
	}
}

func (r *rig) consumeRows(slice *source.Slice) {
	if got, err := duck.Describe(r.Context(), r.db, slice.Query); err != nil || !got.Equal(slices.Concat(slice.Columns, slice.Hidden)) {
		r.Fatalf("the query has the columns %v, %v; want %v", got, err, slice.Shape)
	}
	var cells []string
	for _, column := range slice.Columns {
		cells = append(cells, "coalesce(replace(CAST(t."+column.Quoted()+" AS VARCHAR), chr(10), '\\n'), 'NULL')")
	}
	rowsOf := func(query string) []string {
		return r.texts("SELECT concat_ws(' | ', " + strings.Join(cells, ", ") + ") FROM (" + query + ") AS t")
	}
	rows := rowsOf(slice.Query)
	if int64(len(rows)) != slice.Rows {
		r.Errorf("the slice counts %d rows and has %d", slice.Rows, len(rows))
	}
	if slice.Split != nil && len(rows) < 20 {
		var joined []string
		for _, part := range slice.Split() {
			joined = append(joined, rowsOf(part.Query)...)
		}
		if !slices.Equal(joined, rows) {
			r.Errorf("the parts hold %q, and the whole %q", joined, rows)
		}
	}
	for _, row := range rows {
		r.logf("%s", row)
	}
}

func describe(shape source.Shape) string {
	var columns []string
	for _, column := range shape.Columns {
		columns = append(columns, column.Name+" "+column.Type.String())
	}
	return strings.Join(columns, ", ")
}

func (r *rig) texts(query string) []string {
	rows, err := r.db.QueryContext(r.Context(), query)
	must(r.T, err)
	defer rows.Close()
	var texts []string
	for rows.Next() {
		texts = append(texts, "")
		must(r.T, rows.Scan(&texts[len(texts)-1]))
	}
	must(r.T, rows.Err())
	return texts
}

func (r *rig) wantNoTables() {
	if left := r.texts("SELECT table_name FROM duckdb_tables()"); len(left) > 0 {
		r.Errorf("tables are left behind: %q", left)
	}
}
