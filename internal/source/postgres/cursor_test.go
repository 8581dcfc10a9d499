package postgres_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/option"
)

var byCursor = option.Values{"cursor": "at"}

func TestCursor_LosesNoSlowEqualOrNullRow(t *testing.T) {
	for cursorType, value := range map[string]string{"timestamptz": "to_timestamp(%d)", "bigint": "%d"} {
		t.Run(cursorType, func(t *testing.T) {
			f := newFixture(t, byCursor, "CREATE TABLE t (id int, at "+cursorType+")")
			f.exec("GRANT SELECT ON t TO " + f.readAsNewRole())
			insert := func(id, at int) string { return fmt.Sprintf("INSERT INTO t VALUES (%d, "+value+");", id, at) }

			slow := f.session("BEGIN;" + insert(1, 100) + "SAVEPOINT s;" + insert(5, 99) + "RELEASE s")
			f.exec(insert(2, 101))
			f.want(f.run("id"), "2")
			f.want(f.run("id"), "")
			f.execOn(slow, "COMMIT")
			f.exec(insert(3, 101) + "INSERT INTO t VALUES (4, NULL)")
			f.want(f.run("id"), "4, 5, 1, 3")
			f.exec("VACUUM (FULL, FREEZE) t")
			f.want(f.run("id"), "")
			if lost := f.lostHistory(); lost != "" {
				t.Errorf("nothing is lost, but got: %s", lost)
			}
			f.exec("UPDATE t SET id = 6 WHERE id = 1")
			f.want(f.run("id"), "6")
			f.want([]string{f.lostHistory()}, "1 of the 6 row versions read from t have been updated or deleted since")
		})
	}
}

func TestCursor_GivesEachRowOnceUnderConcurrentWriters(t *testing.T) {
	const writers, each = 4, 150
	f := newFixture(t, byCursor, "CREATE TABLE t (at bigserial)")
	var running sync.WaitGroup
	for seed := range uint64(writers) {
		conn, random := f.session(""), rand.New(rand.NewPCG(seed, 1))
		running.Go(func() {
			for range each {
				sql := fmt.Sprintf("BEGIN; INSERT INTO t DEFAULT VALUES; SAVEPOINT s; INSERT INTO t DEFAULT VALUES; SELECT pg_sleep(%f); %s",
					random.Float64()/200, []string{"COMMIT", "COMMIT", "ROLLBACK TO s; COMMIT", "ROLLBACK"}[random.IntN(4)])
				if _, err := conn.Exec(t.Context(), sql); err != nil {
					t.Error(err)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	var got []string
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		got = append(got, f.run(`"at"`)...)
	}
	slices.Sort(got)
	f.want(got, f.ask("SELECT string_agg(at::text, ', ' ORDER BY at::text) FROM t"))
}

func TestCursor_FollowsTheTable(t *testing.T) {
	f := newFixture(t, byCursor, `CREATE TABLE t (at int) PARTITION BY LIST (at); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1, 3);
		CREATE TABLE old AS SELECT 2 AS at; INSERT INTO t VALUES (1)`)
	stream := f.open(false)
	next := func(expression string) []string {
		for {
			slice, err := stream.Next(t.Context())
			if f.must(err); slice != nil {
				return f.commit(stream, slice, expression)
			}
		}
	}
	f.want(next(`"at"`), "1")
	if slice, err := stream.Next(t.Context()); slice != nil || err != nil {
		t.Errorf("an idle poll gave %v, %v", slice, err)
	}
	f.exec("ALTER TABLE t ATTACH PARTITION old FOR VALUES IN (2)")
	f.want(next(`"at"`), "2")
	f.exec("ALTER TABLE t ADD note text; INSERT INTO t VALUES (3, 'new')")
	f.want(next("note"), "new")
}

func TestCursor_Refusals(t *testing.T) {
	f := newFixture(t, byCursor, `CREATE TABLE t AS SELECT 1 AS at; CREATE VIEW v AS TABLE t; CREATE TABLE "Orders" (a int, "A" int)`)
	f.run(`"at"`)
	read := f.position
	f.position = bytes.Replace(read, []byte(`"next":`), []byte(`"next":9`), 1)
	f.wantFailure(fault.DataLost, "restored to an earlier time")
	f.position = read
	for _, test := range [][3]string{
		{"table", "v", "only a table can be streamed"},
		{"table", "orders", `no such table or view; did you mean public."Orders"?`},
		{"table", `"Orders"`, "two columns would be named A"},
		{"table", "t; DROP TABLE t", "t; DROP TABLE t"},
		{"cursor", "att", "did you mean at?"},
		{"method", "log", "needs a full refresh"},
	} {
		f.options = option.Values{"connection": f.url, "table": "t", "cursor": "at"}
		f.options[test[0]] = test[1]
		f.wantFailure(fault.User, test[2])
	}
	other := newFixture(t, byCursor, "CREATE TABLE t (at int)")
	other.position = read
	other.wantFailure(fault.DataLost, "not the database that was read before")
}
