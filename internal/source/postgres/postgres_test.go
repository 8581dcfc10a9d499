package postgres_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/source/postgres"
	"sluice/internal/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// fixture is a database with a table t, and a reader of it that stands in for the
// engine.
type fixture struct {
	*testing.T
	url      string
	conn     *pgx.Conn
	env      source.Env
	options  option.Values
	position json.RawMessage // the last committed one
	warnings []string
}

func newFixture(t *testing.T, options option.Values, setup string) *fixture {
	t.Helper()
	db, err := duck.Open(t.Context(), duck.Config{TimeZone: "Asia/Kolkata", Threads: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	f := &fixture{T: t, url: stacktest.Postgres(t)}
	f.options = option.Values{"connection": f.url, "table": "t"}
	maps.Copy(f.options, options)
	f.env = source.Env{DB: db, Name: "input", Identity: f.url, ScratchDir: t.TempDir()}
	f.env.Warn = func(message string) { f.warnings = append(f.warnings, message) }
	f.conn = f.session(setup)
	return f
}

// session opens another connection and runs sql on it.
func (f *fixture) session(sql string) *pgx.Conn {
	f.Helper()
	conn, err := pgx.Connect(f.Context(), f.url)
	f.must(err)
	f.Cleanup(func() { conn.Close(f.Context()) })
	f.execOn(conn, sql)
	return conn
}

// readAsNewRole makes the reader sign in as a role with no rights, and returns its name.
func (f *fixture) readAsNewRole() string {
	role := "reader_of_" + f.ask("current_database()")
	f.exec("CREATE ROLE " + role + ` LOGIN PASSWORD 'it''s \ @'`)
	f.options["connection"] = "postgres://" + role + ":it's%20%5C%20%40" + f.url[strings.LastIndex(f.url, "@"):]
	return role
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) execOn(conn *pgx.Conn, sql string) {
	f.Helper()
	_, err := conn.Exec(f.Context(), sql)
	f.must(err)
}

func (f *fixture) exec(sql string) {
	f.Helper()
	f.execOn(f.conn, sql)
}

func (f *fixture) ask(query string) (answer string) {
	f.Helper()
	f.must(f.conn.QueryRow(f.Context(), "SELECT ("+query+")::text").Scan(&answer))
	return answer
}

func (f *fixture) open(bounded bool) source.Stream {
	f.Helper()
	stream, err := postgres.Kind.OpenStream(f.Context(), f.env, f.options, source.Start{Position: f.position, Bounded: bounded})
	f.must(err)
	f.Cleanup(func() { stream.Close() })
	return stream
}

// rows prints an expression for each row of a slice's query.
func (f *fixture) rows(query, expression string) (printed []string) {
	f.Helper()
	if query == "" {
		return nil
	}
	rows, err := f.env.DB.QueryContext(f.Context(), fmt.Sprintf("SELECT coalesce(CAST(%s AS VARCHAR), 'NULL') FROM (%s)", expression, query))
	f.must(err)
	defer rows.Close()
	for rows.Next() {
		var text string
		f.must(rows.Scan(&text))
		printed = append(printed, text)
	}
	f.must(rows.Err())
	return printed
}

// commit checks a slice against the contract, and prints and commits its rows.
func (f *fixture) commit(stream source.Stream, slice *source.Slice, expression string) []string {
	f.Helper()
	printed := f.rows(slice.Query, expression)
	if int64(len(printed)) != slice.Rows {
		f.Errorf("the slice has %d rows, but says %d", len(printed), slice.Rows)
	}
	if slice.Query != "" {
		if got, err := duck.Describe(f.Context(), f.env.DB, slice.Query); err != nil || !got.Equal(slice.Columns) {
			f.Errorf("the slice has the columns %v (%v), but says %v", got, err, slice.Columns)
		}
		slice.Release()
	}
	f.position = slice.Position
	stream.Committed(slice.Position)
	return printed
}

// run reads all that is new, as a triggered run does.
func (f *fixture) run(expression string) (printed []string) {
	f.Helper()
	stream := f.open(true)
	defer stream.Close()
	for {
		slice, err := stream.Next(f.Context())
		if errors.Is(err, io.EOF) {
			if left, _ := os.ReadDir(f.env.ScratchDir); len(left) > 0 {
				f.Errorf("scratch files are left: %v", left)
			}
			return printed
		}
		f.must(err)
		printed = append(printed, f.commit(stream, slice, expression)...)
	}
}

func (f *fixture) want(got []string, want string) {
	f.Helper()
	if strings.Join(got, ", ") != want {
		f.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
}

func (f *fixture) wantFailure(class fault.Class, want string) {
	f.Helper()
	stream, err := postgres.Kind.OpenStream(f.Context(), f.env, f.options, source.Start{Position: f.position, Bounded: true})
	if err == nil {
		defer stream.Close()
		_, err = stream.Next(f.Context())
	}
	if fault.ClassOf(err) != class || !strings.Contains(fmt.Sprint(err), want) {
		f.Errorf("got %v (%s), want %s (%s)", err, fault.ClassOf(err), want, class)
	}
}

func (f *fixture) lostHistory() string {
	f.Helper()
	lost, err := f.open(true).(source.Rereadable).LostHistory(f.Context())
	f.must(err)
	return lost
}

func TestCheck(t *testing.T) {
	for _, test := range []struct {
		values    option.Values
		streaming bool
		want      string
	}{
		{option.Values{}, false, "<nil>"},
		{option.Values{"cursor": "at"}, true, "<nil>"},
		{option.Values{"method": "log"}, true, "<nil>"},
		{option.Values{}, true, "needs cursor"},
		{option.Values{"cursor": "at"}, false, "are for streams"},
		{option.Values{"method": "log", "cursor": "at"}, true, "takes no cursor"},
		{option.Values{"connection": "host=db"}, false, "must be a URL"},
	} {
		if err := postgres.Kind.Check(option.Checked{Values: test.values}, test.streaming); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%v: got %v, want %s", test.values, err, test.want)
		}
	}
}

func TestBatch(t *testing.T) {
	f := newFixture(t, nil, "CREATE TABLE t (note text); CREATE TABLE other (n int); CREATE VIEW v AS SELECT upper(note) AS note FROM t")
	open := func(table string) source.Batch {
		batch, err := postgres.Kind.OpenBatch(t.Context(), f.env, option.Values{"connection": f.url, "table": table})
		f.must(err)
		t.Cleanup(func() { batch.Close() })
		return batch
	}
	read := func(batch source.Batch) []string {
		slice, err := batch.Read(t.Context())
		f.must(err)
		return f.rows(slice.Query, "note")
	}
	fingerprint := func(batch source.Batch) string {
		text, err := batch.Fingerprint(t.Context())
		f.must(err)
		return text
	}
	f.want(read(open("t")), "")
	seen := map[string]bool{"": true}
	for _, change := range []string{"", "INSERT INTO t VALUES (NULL), (''), ('a'), ('b')", "UPDATE t SET note = 'c' WHERE note = 'b'", "DELETE FROM t WHERE note = 'a'"} {
		f.exec(change)
		got := fingerprint(open("t"))
		if f.exec("INSERT INTO other VALUES (1)"); seen[got] || fingerprint(open("t")) != got {
			t.Errorf("after %q, the fingerprint does not follow the table alone", change)
		}
		seen[got] = true
	}
	f.want(read(open("t")), "NULL, , c")
	f.want(read(open("public.v")), "NULL, , C")
	if got := fingerprint(open("v")); got != "" {
		t.Errorf("a view has the fingerprint %s", got)
	}
}
