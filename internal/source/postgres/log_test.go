package postgres_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
)

const (
	change  = "concat_ws(' ', _change_type, id, note)"
	keyed   = "CREATE TABLE t (id int PRIMARY KEY, note text);"
	ourSlot = " FROM pg_replication_slots WHERE database = current_database()"
	// large does not compress, so it is stored out of line.
	large = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 320) n)"
)

var byLog = option.Values{"method": "log"}

func TestLog_GivesASnapshotThenEachChange(t *testing.T) {
	f := newFixture(t, byLog, "CREATE TABLE t (id int PRIMARY KEY, note text, twice int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t VALUES (1, 'a')")
	f.want(f.run("concat_ws(' ', *COLUMNS(* EXCLUDE (_sequence)))"), "insert 1 a")
	if lost := f.lostHistory(); lost != "" {
		t.Errorf("nothing is lost, but got: %s", lost)
	}
	slow := f.session("BEGIN; INSERT INTO t VALUES (9, 'slow')")
	f.exec("INSERT INTO t VALUES (2, 'b'); UPDATE t SET note = 'c' WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2; DELETE FROM t WHERE id = 1")
	f.execOn(slow, "COMMIT")
	f.exec("BEGIN; INSERT INTO t VALUES (8, 'undone'); ROLLBACK")
	f.exec("TRUNCATE t")
	var changes []string
	var sequences []int
	for _, row := range f.run("_sequence || ':' || " + change) {
		sequence, text, _ := strings.Cut(row, ":")
		n, _ := strconv.Atoi(sequence)
		changes, sequences = append(changes, text), append(sequences, n)
	}
	f.want(changes, "insert 2 b, update 1 c, delete 2, insert 3 b, delete 1, insert 9 slow, truncate")
	if !slices.IsSorted(sequences) || len(slices.Compact(slices.Clone(sequences))) != 6 {
		t.Errorf("the sequence must rise, except within a change of key: %v", sequences)
	}
	before := f.position
	if f.want(f.run(change), ""); string(f.position) != string(before) {
		t.Error("an idle run made a commit")
	}
	if lost := f.lostHistory(); !strings.Contains(lost, "the 4 updates") {
		t.Errorf("got: %s", lost)
	}
}

func TestLog_SnapshotMeetsTheLogExactly(t *testing.T) {
	f := newFixture(t, byLog, keyed)
	writer, done := f.session(""), make(chan error)
	go func() {
		_, err := writer.Exec(t.Context(), "DO $$ BEGIN FOR n IN 1..300 LOOP INSERT INTO t VALUES (n); COMMIT; PERFORM pg_sleep(0.001); COMMIT; END LOOP; END $$")
		done <- err
	}()
	got := f.run("id")
	f.must(<-done)
	f.want(append(got, f.run("id")...), f.ask("SELECT string_agg(id::text, ', ' ORDER BY id) FROM t"))
}

func TestLog_ConfirmsOnlyWhatIsCommitted(t *testing.T) {
	f := newFixture(t, byLog, keyed+"INSERT INTO t VALUES (1, 'a')")
	abandon := func() {
		stream := f.open(true)
		_, err := stream.Next(t.Context())
		f.must(err)
		f.must(stream.Close())
	}
	abandon()
	f.want(f.run(change), "insert 1 a")
	confirmed := f.ask("SELECT confirmed_flush_lsn" + ourSlot)
	f.exec("INSERT INTO t VALUES (2, 'b')")
	abandon()
	f.want(f.run(change), "insert 2 b")
	f.eventually("SELECT confirmed_flush_lsn > '" + confirmed + "'" + ourSlot)
}

func (f *fixture) eventually(condition string) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); f.ask(condition) != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("never true: %s", condition)
		}
	}
}

func (f *fixture) nextSlice(stream source.Stream) *source.Slice {
	f.Helper()
	for range 60 {
		slice, err := stream.Next(f.Context())
		if f.must(err); slice != nil {
			return slice
		}
	}
	f.Fatal("no slice came")
	return nil
}

func TestLog_ReleasesTheLogOfOtherTables(t *testing.T) {
	f := newFixture(t, byLog, keyed)
	stream := f.open(false)
	f.commit(stream, f.nextSlice(stream), change)
	if slice, err := stream.Next(t.Context()); slice != nil || err != nil {
		t.Errorf("an idle poll gave %v, %v", slice, err)
	}
	start := f.ask("pg_current_wal_lsn()")
	f.exec("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 17000000))")
	f.want(f.commit(stream, f.nextSlice(stream), change), "")
	f.eventually("SELECT confirmed_flush_lsn - '" + start + "' > 16000000" + ourSlot)
	f.exec("INSERT INTO t VALUES (1, 'a')")
	f.want(f.commit(stream, f.nextSlice(stream), change), "insert 1 a")
}

func TestLog_CutsABacklogBetweenTransactions(t *testing.T) {
	f := newFixture(t, byLog, "CREATE TABLE t (id int, note text); ALTER TABLE t REPLICA IDENTITY FULL")
	f.run(change)
	f.exec("INSERT INTO t SELECT n, repeat('x', 1000000) FROM generate_series(1, 70) n")
	f.exec("INSERT INTO t VALUES (0, 'last')")
	stream := f.open(true)
	first, second := f.nextSlice(stream), f.nextSlice(stream)
	if first.Rows != 70 || !first.Partial || first.Lag.Amount <= 0 || first.Lag.Unit != "bytes" || second.Rows != 1 {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestLog_KeepsUnchangedLargeValues(t *testing.T) {
	for _, identity := range []string{"DEFAULT", "FULL"} {
		t.Run(identity, func(t *testing.T) {
			const sized = "concat_ws(' ', _change_type, id, note, CASE WHEN _change_type <> 'delete' THEN length(body) END)"
			f := newFixture(t, byLog, "CREATE TABLE t (id int PRIMARY KEY, note text, body text); ALTER TABLE t REPLICA IDENTITY "+identity+
				"; INSERT INTO t VALUES (1, NULL, "+large+")")
			f.run(sized)
			f.exec("UPDATE t SET id = 2")
			f.want(f.run(sized), "delete 1, insert 2 10240")
			f.exec("UPDATE t SET note = 'a'")
			f.want(f.run(sized), "update 2 a 10240")
			f.exec("UPDATE t SET body = body || 'x'; UPDATE t SET note = 'b'; UPDATE t SET body = 'short'")
			f.want(f.run(sized), "update 2 a 10241, update 2 b 10241, update 2 b 5")
			f.want(f.warnings, "")

			f.exec("UPDATE t SET body = " + large)
			f.run(sized)
			f.exec("UPDATE t SET note = NULL")
			f.exec("UPDATE t SET id = 3")
			if got := f.run(sized); got[2] != "insert 3 10240" || (len(f.warnings) == 1) != (identity == "DEFAULT") {
				t.Errorf("got %q with the warnings %q", got, f.warnings)
			}
		})
	}
}

func TestLog_FollowsChangedColumns(t *testing.T) {
	f := newFixture(t, byLog, keyed)
	f.run(change)
	f.exec(`INSERT INTO t VALUES (1, 'a'); ALTER TABLE t ADD size int; INSERT INTO t VALUES (2, 'b', 5);
		ALTER TABLE t DROP note, ALTER size TYPE bigint; INSERT INTO t VALUES (3, 5000000000)`)
	f.want(f.run("concat_ws(' ', id, note, size)"), "1 a, 2 b 5, 3 5000000000")
	shape, err := f.open(true).Shape(t.Context())
	f.must(err)
	if got := fmt.Sprint(shape.Columns.Names()); got != "[_change_type _sequence id note size]" || len(f.warnings) != 1 {
		t.Errorf("got %s with the warnings %q", got, f.warnings)
	}
}

func TestLog_ReadsPartitionsAsOneTable(t *testing.T) {
	f := newFixture(t, byLog, `CREATE TABLE t (id int PRIMARY KEY, note text) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
		CREATE TABLE t2 (note text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2); INSERT INTO t VALUES (1, 'a')`)
	f.want(f.run(change), "insert 1 a")
	f.exec("UPDATE t SET id = 2; UPDATE t SET note = 'b'")
	f.want(f.run(change), "delete 1, insert 2 a, update 2 b")
}

func TestLog_NeedsAReplicaIdentity(t *testing.T) {
	f := newFixture(t, byLog, "CREATE TABLE t (id int, note text); INSERT INTO t VALUES (1, 'a')")
	f.wantFailure(fault.User, "ALTER TABLE public.t REPLICA IDENTITY FULL")
	f.exec("UPDATE t SET note = 'b'; ALTER TABLE t REPLICA IDENTITY FULL") // fails if it was published
	f.want(f.run(change), "insert 1 b")
	f.exec("UPDATE t SET id = 2")
	f.want(f.run(change), "delete 1 b, insert 2 b")
}

func TestLog_GivesNetEffectsWhereNoKeyHoldsAfterEveryRow(t *testing.T) {
	for _, key := range []string{"", "PRIMARY KEY DEFERRABLE"} {
		f := newFixture(t, byLog, "CREATE TABLE t (id int "+key+", note text); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'a'), (2, NULL)")
		f.run(change)
		f.exec("UPDATE t SET id = id + 1")
		f.want(f.run(change), "delete 1 a, delete 2, insert 2 a, insert 3")
		f.exec("INSERT INTO t VALUES (9, 'brief'); UPDATE t SET id = id + 1; UPDATE t SET id = id + 1; UPDATE t SET id = id; DELETE FROM t WHERE id = 11")
		f.exec("DELETE FROM t WHERE id = 5")
		f.want(f.run(change), "delete 2 a, delete 3, insert 4 a, insert 5, delete 5")
		f.exec("DELETE FROM t; TRUNCATE t; INSERT INTO t VALUES (4, 'a'); ALTER TABLE t ADD size int DEFAULT 1; DELETE FROM t")
		f.want(f.run(change), "delete 4 a, truncate, insert 4 a, delete 4 a")
		f.exec("INSERT INTO t VALUES (1); DELETE FROM t")
		f.want(f.run(change), "")
	}
}

func TestLog_NeedsNoSuperuser(t *testing.T) {
	f := newFixture(t, byLog, keyed)
	role := f.readAsNewRole()
	f.wantFailure(fault.User, "a role with REPLICATION")
	f.exec("ALTER ROLE " + role + " REPLICATION")
	f.wantFailure(fault.User, "owning the table and CREATE on the database")
	f.exec("ALTER TABLE t OWNER TO " + role + "; GRANT CREATE ON DATABASE " + f.ask("current_database()") + " TO " + role)
	f.run(change)
	f.exec("INSERT INTO t VALUES (1, 'a')")
	f.want(f.run(change), "insert 1 a")
}

func TestLog_ReportsLostChanges(t *testing.T) {
	for want, harm := range map[string]string{
		"is gone":     "SELECT pg_drop_replication_slot(slot_name)" + ourSlot,
		"moved past":  "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + ourSlot,
		"was dropped": "DROP TABLE t;" + keyed,
	} {
		f := newFixture(t, byLog, keyed)
		f.run(change)
		f.exec("INSERT INTO t VALUES (1, 'a')")
		f.exec(harm)
		f.wantFailure(fault.DataLost, want)
	}
}

func TestLog_DiscardLeavesNothing(t *testing.T) {
	f := newFixture(t, byLog, keyed)
	f.run(change)
	const kept = "(SELECT count(*)" + ourSlot + ") + (SELECT count(*) FROM pg_publication)"
	f.want([]string{f.ask(kept)}, "2")
	f.exec("DROP TABLE t")
	for range 2 {
		f.must(f.open(true).(source.Discarder).Discard(t.Context()))
	}
	f.want([]string{f.ask(kept)}, "0")
}
