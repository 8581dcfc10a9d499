package lake

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/deltalog"
	"sluice/internal/store"
)

const day = 24 * time.Hour

func (f *fixture) maintain() {
	f.t.Helper()
	f.check(f.Maintain(f.t.Context(), f.db, f.dataset))
}

// pass makes everything in the catalog and in a warehouse folder older.
func (f *fixture) pass(d time.Duration) {
	f.t.Helper()
	for table, columns := range map[string][]string{
		"files": {"added_at", "removed_at", "withdrawn_at"}, "table_versions": {"committed_at"},
		"tables": {"discarded_at"}, "datasets": {"vacuumed_at", "listed_at"},
	} {
		for _, column := range columns {
			f.exec(fmt.Sprintf("UPDATE %s SET %s = %[2]s - $1::interval", table, column), d)
		}
	}
	for _, object := range f.list("") {
		f.check(os.Chtimes(f.warehouse.URL(object.Key), time.Time{}, object.Modified.Add(-d)))
	}
}

func (f *fixture) count(from string) (n int) {
	f.t.Helper()
	f.check(f.catalog.QueryRow(f.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func (f *fixture) stored(file store.File) bool { return len(f.list(file.Path)) == 1 }

func TestMaintain_KeepsFilesAndLogShortUnderManySmallCommits(t *testing.T) {
	const commits = 2000
	f := newFixture(t, t.TempDir(), "id BIGINT")
	done := make(chan struct{})
	var reader errgroup.Group
	reader.Go(func() error {
		for {
			select {
			case <-done:
				return nil
			case <-time.After(100 * time.Millisecond):
			}
			if err := f.readConsistently(); err != nil {
				return err
			}
		}
	})
	mostFiles := 0
	for i := 1; i <= commits; i++ {
		f.append(fmt.Sprint("SELECT ", i))
		if i%25 == 0 {
			f.publish()
			f.maintain()
			mostFiles = max(mostFiles, len(f.files(f.table)))
		}
	}
	close(done)
	f.check(reader.Wait())

	equal(t, "rows", f.read(f.table), f.rows(fmt.Sprintf("FROM range(1, %d)", commits+1)))
	equal(t, "inline files", f.count("files WHERE inline IS NOT NULL"), 0)
	if mostFiles > 3*leastInputs {
		t.Errorf("the table had %d live files", mostFiles)
	}
	log := f.expectLogShowsCatalog()
	hint, err := f.warehouse.Get(t.Context(), f.table.Location+deltalog.LastCheckpointName)
	f.check(err)
	contains(t, "last checkpoint", string(hint), fmt.Sprintf(`"version":%d,`, (len(log)-1)/checkpointInterval*checkpointInterval))
	equal(t, "first compaction", log[leastInputs], "v200"+strings.Repeat(" remove:false", leastInputs)+" add:false")
}

// readConsistently checks that a table with a row for each version has them all.
func (f *fixture) readConsistently() error {
	ctx := f.t.Context()
	table, files := store.Table{}, []store.File{}
	err := f.store.Snapshot(ctx, func(q store.Queries) (err error) {
		if table, err = q.Table(ctx, f.dataset.TableID); err == nil {
			files, err = q.Files(ctx, table.ID, 0, table.Version)
		}
		return err
	})
	if err != nil || table.Version == 0 {
		return err
	}
	scan, err := f.Scan(ctx, table.Columns, files, ScanOptions{})
	if err != nil {
		return err
	}
	defer scan.Release()
	var rows, distinct int64
	err = f.db.QueryRowContext(ctx, "SELECT count(*), count(DISTINCT id) FROM ("+scan.SQL+")").Scan(&rows, &distinct)
	if err == nil && (rows != table.Version || distinct != rows) {
		err = fmt.Errorf("version %d has %d rows, %d distinct", table.Version, rows, distinct)
	}
	return err
}

func TestMaintain_ChangesNoVersionRangeOrOrder(t *testing.T) {
	const seed = 7
	random := rand.New(rand.NewPCG(seed, 0))
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING")
	state := f.hidden("state", f.table.Columns)
	ends := []int{0} // the number of rows at each version
	for step := range 60 {
		if step == 30 {
			f.table.Columns = f.columns("id BIGINT, s STRING, added INT")
			state.Columns = f.table.Columns
		}
		var queries []string
		end := ends[len(ends)-1]
		for range 1 + random.IntN(3) {
			rows := 1 + random.IntN(5)
			if random.IntN(25) == 0 {
				rows = 6000
			}
			query := bulky(fmt.Sprint(end), fmt.Sprint(rows))
			if step >= 30 {
				query = "SELECT *, 1 FROM (" + query + ")"
			}
			queries, end = append(queries, query), end+rows
		}
		f.append(queries...)
		state, ends = f.appendTo(state, queries...), append(ends, end)
		if random.IntN(3) > 0 {
			f.publish()
			f.maintain()
		}
	}
	if f.count("files WHERE merged") == 0 || f.count("files WHERE inline IS NOT NULL") > mostInlineFiles+10 {
		t.Error("the files were not merged")
	}
	for range 15 {
		after := random.Int64N(f.table.Version)
		through := after + 1 + random.Int64N(f.table.Version-after)
		for _, table := range []store.Table{f.table, state} {
			files, err := f.store.Files(t.Context(), table.ID, after, through)
			f.check(err)
			scan := f.scan(table.Columns, files, ScanOptions{After: after, Through: through, WithVersion: true})
			got := f.rows(fmt.Sprintf(`SELECT count(*), count(*) FILTER (id <> n + %d), min(v), max(v)
				FROM (SELECT id, __sluice_version v, row_number() OVER () - 1 n FROM (%s))`, ends[after], scan))
			equal(t, fmt.Sprintf("seed %d, versions (%d, %d]: rows, misplaced, first, last", seed, after, through),
				got, fmt.Sprintf("%d,0,%d,%d", ends[through]-ends[after], after+1, through))
		}
	}
}

func TestMaintain_MergesWideRowsInBoundedMemory(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING, a ARRAY<STRING>")
	for range leastInputs {
		f.append("SELECT i, i || repeat('x', 10000), [i || repeat('y', 10000)] FROM range(1800) t(i)")
	}
	for range leastInputs {
		f.append("SELECT 0, NULL, NULL")
	}
	equal(t, "inline files, which are tiny but decode to more than the memory limit", f.count("files WHERE inline IS NOT NULL"), 2*leastInputs)
	f.publish()
	f.exec("UPDATE files SET bulk = -1") // as if they had been written straight to the warehouse
	f.maintain()
	equal(t, "files", len(f.files(f.table)), leastInputs+1)
	equal(t, "rows", f.rows("SELECT count(*) FROM ("+f.scan(f.table.Columns, f.files(f.table), ScanOptions{})+")"), fmt.Sprint(1801*leastInputs))
}

func TestPickCompaction_BoundsFilesAndRewriting(t *testing.T) {
	const commits, size = 20000, 20 << 10
	table := store.Table{AppendOnly: true}
	var files []store.LiveFile
	var rewritten int64
	for range commits {
		files = append(files, store.LiveFile{File: store.File{Bytes: size}})
		inputs := pickCompaction(table, files, false)
		if inputs == nil {
			continue
		}
		var output store.LiveFile
		for _, input := range inputs {
			output.Bytes += input.Bytes
		}
		start := cap(files) - cap(inputs)
		files, rewritten = slices.Replace(files, start, start+len(inputs), output), rewritten+output.Bytes
	}
	if amplification := rewritten / (commits * size); amplification > 6 || len(files) > 60 {
		t.Errorf("%d files are left, and each byte was rewritten %d times", len(files), amplification)
	}
}

func TestVacuum_DeletesOnlyWhatWasPublishedAsRemovedAWeekAgo(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 1")
	f.publish()
	old := f.files(f.table)[0]
	f.merge("SELECT 2", "VALUES ('delete', 1), ('insert', 2)")
	f.pass(8 * day)
	f.maintain()
	equal(t, "stored while the log names it", f.stored(old), true)

	f.publish()
	f.append("SELECT 3")
	f.pass(6 * day)
	f.maintain()
	equal(t, "version 1 within retention", f.asOf(1), "1")
	equal(t, "changes within retention", f.changes(0, 3), "1,insert,1 1,delete,2 2,insert,2 3,insert,3")

	f.pass(2 * day)
	f.maintain()
	equal(t, "stored past retention", f.stored(old), false)
	contains(t, "version 1", f.asOf(1), "expired")
	contains(t, "changes from the start", f.changes(0, 3), "expired")
	equal(t, "version 2", f.asOf(2), "2")
	equal(t, "later changes", f.changes(2, 3), "3,insert,3")
	equal(t, "live change files", len(f.files(f.hidden(store.ChangesRole, nil))), 0)
}

func TestVacuum_ExpiresOnlyTheOvertakenVersions(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 1")
	f.merge("SELECT 2", "VALUES ('delete', 1), ('insert', 2)")
	f.merge("SELECT 3", "VALUES ('delete', 2), ('insert', 3)")
	f.publish()
	changes := f.changes(0, 3)
	equal(t, "version 2 at first", f.asOf(2), "2")
	f.pass(3 * time.Hour)
	f.maintain()
	contains(t, "version 2", f.asOf(2), "expired")
	equal(t, "its neighbours", f.asOf(1)+" "+f.asOf(3), "1 3")
	equal(t, "changes", f.changes(0, 3), changes)
	equal(t, "removed inline files", f.count("files WHERE inline IS NOT NULL AND removed_at IS NOT NULL"), 1)
}

func TestVacuum_ThinsHistoryButKeepsEveryVersionReadable(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	for i := range 6 {
		f.append(fmt.Sprint("SELECT ", i+1))
	}
	f.publish()
	f.merge("SELECT 7", "SELECT 'insert', 7")
	f.exec("UPDATE table_versions SET committed_at = date_trunc('minute', now())")
	f.pass(3 * time.Hour)
	f.maintain()
	equal(t, "lines of history", f.count("table_versions"), 3)
	equal(t, "a thinned version", f.asOf(3), "1 2 3")
	equal(t, "thinned changes", f.changes(2, 4), "3,insert,3 4,insert,4")
	equal(t, "changes up to the merge", f.changes(4, 7), "5,insert,5 6,insert,6 7,insert,7")
}

func TestVacuum_KeepsHiddenTablesForTheirRetention(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING")
	state := f.appendTo(f.hidden("state", f.table.Columns), bulky("0", "9000"))
	snapshot := f.files(state)[0]
	state = f.commit(state, store.TableChange{RemoveAll: true, Added: f.write(state, "SELECT 1, 'kept'")})
	quarantine := f.appendTo(f.hidden(store.QuarantineRole, f.table.Columns), "SELECT 1, 'old'")
	f.pass(30 * time.Minute)
	f.maintain()
	equal(t, "old state within the hour", f.stored(snapshot), true)
	f.pass(29 * day)
	f.maintain()
	equal(t, "old state later", f.stored(snapshot), false)

	quarantine = f.appendTo(quarantine, slices.Repeat([]string{"SELECT 2, 'new'"}, mostInlineFiles)...)
	f.maintain()
	equal(t, "quarantine files, one a day", len(f.files(quarantine)), 2)
	f.pass(2 * day)
	f.maintain()
	equal(t, "quarantine", f.read(quarantine), strings.TrimSpace(strings.Repeat("2,new ", mostInlineFiles)))
	equal(t, "state", f.read(state), "1,kept")
}

func TestVacuumNeglected_LooksAfterATableThatNoRunDoes(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 1")
	f.publish()
	old := f.files(f.table)[0]
	f.merge("SELECT 2", "VALUES ('delete', 1), ('insert', 2)")
	f.publish()
	quarantine := f.appendTo(f.hidden(store.QuarantineRole, f.table.Columns), "SELECT 3")
	f.lease.Release()
	for _, stage := range []struct {
		later time.Duration
		want  string
	}{{6 * day, "true 1"}, {2 * day, "false 1"}, {23 * day, "false 0"}} {
		f.pass(stage.later)
		f.check(f.VacuumNeglected(t.Context()))
		equal(t, "the replaced file, and quarantine files", fmt.Sprint(f.stored(old), len(f.files(quarantine))), stage.want)
	}
	equal(t, "rows", f.read(f.table), "2")
}

func TestVacuum_DeletesOldOrphansOnly(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING")
	f.append(bulky("0", "9000"))
	orphan := f.write(f.table, bulky("0", "9000"))[0]
	foreign := store.File{Path: path.Join(f.table.Location, "notes.parquet")}
	f.check(f.warehouse.Overwrite(t.Context(), foreign.Path, nil))
	f.pass(2 * day)
	uncommitted := f.write(f.table, bulky("0", "9000"))[0]
	f.maintain()
	equal(t, "stored: live, orphan, foreign, uncommitted",
		fmt.Sprint(f.stored(f.files(f.table)[0]), f.stored(orphan), f.stored(foreign), f.stored(uncommitted)), "true false true true")
}

func TestSweep_RemovesOldGenerationsAndDroppedDatasets(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING")
	f.append("SELECT 1, 'a'")
	f.publish()
	f.appendTo(f.hidden("state", f.table.Columns), bulky("0", "9000"))
	f.refresh("id BIGINT, s STRING", "SELECT 2, 'b'")
	f.appendTo(f.hidden("state", f.table.Columns), bulky("0", "9000"))
	f.publish()
	for range 2 {
		f.pass(8 * day)
		f.maintain()
	}
	equal(t, "tables", f.count("tables"), 2)
	equal(t, "objects: two commits, a file and its state", len(f.list("")), 4)
	equal(t, "rows", f.read(f.table), "2,b")

	f.exec("DELETE FROM objects WHERE id = $1", f.dataset.ID)
	f.check(f.Sweep(t.Context()))
	f.pass(6 * day)
	f.check(f.Sweep(t.Context()))
	equal(t, "objects within retention", len(f.list("")), 4)
	f.pass(2 * day)
	f.check(f.Sweep(t.Context()))
	equal(t, "objects and tables left", len(f.list(""))+f.count("tables"), 0)
}
