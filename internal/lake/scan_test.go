package lake

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

// bulky is a query for n rows that compress badly, from id start.
func bulky(start, n string) string {
	return "SELECT " + start + " + i, md5(i::VARCHAR) || md5((-i)::VARCHAR) FROM range(" + n + ") t(i)"
}

func TestScan_ReadsEveryTypeBack(t *testing.T) {
	f := newFixture(t, awkwardFolder(t), everyType)
	columns := f.table.Columns
	f.table.Columns = columns[:1]
	f.append("SELECT 1")
	f.table.Columns = columns
	f.append(everyTypeRows)

	const nulls = ",NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL"
	equal(t, "rows", f.read(f.table), "1,NULL"+nulls+` 9007199254740993,true,-128,32767,1,1.1,0.1,-0.05,`+
		`1234567890123456789012345678.0123456789,é'",\x00\xFF,1969-12-31,2024-03-01 05:29:59.999999+05:30,`+
		`[{'x': 1}, NULL],{k=[1, NULL]},{'P': 1, 'q': {'r': z}},5 2,NULL`+nulls)
	for _, files := range [][]store.File{nil, f.files(f.table)} {
		described, err := duck.Describe(t.Context(), f.db, f.scan(columns, files, ScanOptions{}))
		f.check(err)
		equal(t, "columns", described.Definitions(), columns.Definitions())
	}
	added := "SELECT file_index, __sluice_version, __sluice_file FROM (" + f.scan(columns, f.files(f.table), ScanOptions{After: 1, WithVersion: true, WithFile: true}) + ")"
	equal(t, "added columns", f.rows(added), "5,2,1 NULL,2,1")
	nested := "SELECT st.q.r, a[1].x FROM (" + f.scan(columns, f.files(f.table), ScanOptions{}) + ") WHERE st.P = 1"
	equal(t, "nested fields", f.rows(nested), "z,1")
}

func TestScan_NeedsOnlyItsPathsAndPushesDown(t *testing.T) {
	f := newFixture(t, awkwardFolder(t), "id BIGINT, s STRING")
	f.append("SELECT 1, 'a'", bulky("2", "9000"))
	scan, err := f.Scan(t.Context(), f.table.Columns, f.files(f.table), ScanOptions{})
	f.check(err)
	defer scan.Release()
	_, err = f.db.Exec("SET allowed_paths = " + duck.Strings(scan.Paths) + "; SET enable_external_access = false")
	f.check(err)
	equal(t, "rows", f.rows("SELECT id FROM ("+scan.SQL+") WHERE id < 4"), "1 2 3")
	var kind, plan string
	f.check(f.db.QueryRow("EXPLAIN (FORMAT json) SELECT s FROM ("+scan.SQL+") WHERE id = 3").Scan(&kind, &plan))
	contains(t, "plan", plan, `"Filters": "(c0 = 3)"`)
}

func TestWrite_InlinesSmallAndSplitsLargeInOrder(t *testing.T) {
	onFolderAndS3(t, func(t *testing.T, warehouse string) {
		f := newFixture(t, warehouse, "id BIGINT, s STRING")
		f.table.AppendOnly = false
		equal(t, "files for no rows", len(f.write(f.table, bulky("0", "0"))), 0)
		small := f.write(f.table, bulky("0", "10"))
		equal(t, "inline bytes", int64(len(small[0].Inline)), small[0].Bytes)

		files := f.write(f.table, bulky("0", "600000")+" ORDER BY i DESC")
		if len(files) < 2 {
			t.Fatalf("got %d files, want a split", len(files))
		}
		misplaced := "SELECT count(*), count(*) FILTER (id + n <> 600000) FROM (SELECT id, row_number() OVER () n FROM (" +
			f.scan(f.table.Columns, files, ScanOptions{}) + "))"
		equal(t, "rows, misplaced rows", f.rows(misplaced), "600000,0")
		stored, err := f.warehouse.List(t.Context(), f.table.Location+"/")
		f.check(err)
		equal(t, "files in the warehouse", len(stored), len(files))
	})
}

func TestWrite_BlamesTheUserAndLeavesNothing(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	_, err := f.Write(t.Context(), f.db, f.table, "SELECT if(i < 50000, i, error('bad row')) AS id FROM range(60000) t(i) -- end")
	equal(t, "class", fault.ClassOf(err), fault.User)
	left, err := os.ReadDir(f.cache.dir)
	f.check(err)
	equal(t, "files beside the lock", len(left), 1)
}

func TestCache_EvictsOnlyWhatIsReleased(t *testing.T) {
	f := newFixture(t, stacktest.S3(t), "id BIGINT, s STRING")
	f.cache.limit = 1
	f.append("SELECT 1, 'a'", bulky("2", "9000"))
	first, err := f.Scan(t.Context(), f.table.Columns, f.files(f.table), ScanOptions{})
	f.check(err)
	second, err := f.Scan(t.Context(), f.table.Columns, f.files(f.table), ScanOptions{})
	f.check(err)
	second.Release()
	second.Release()

	abandoned := filepath.Join(filepath.Dir(f.cache.dir), cachePrefix+"dead")
	f.check(os.Mkdir(abandoned, 0o700))
	f.check(os.WriteFile(filepath.Join(abandoned, "owner"), nil, 0o600))
	neighbour, err := openCache(filepath.Dir(f.cache.dir), 1)
	f.check(err)
	f.check(neighbour.close())

	equal(t, "pinned rows", f.rows("SELECT count(s) FROM ("+first.SQL+")"), "9001")
	first.Release()
	for _, path := range append(first.Paths, abandoned) {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
}

func TestChanges_JoinsAppendsAndChangeRows(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT, s STRING, __sluice_sequence INT")
	f.append("VALUES (1, 'a', 0), (2, 'b', 0)")
	f.merge("VALUES (1, 'A', 1), (2, 'b', 0)", "VALUES ('update_preimage', 1, 'a'), ('update_postimage', 1, 'A')")
	f.append("SELECT 3, 'c', 0")
	equal(t, "all", f.changes(0, 3), "1,a,insert,1 2,b,insert,1 1,a,update_preimage,2 1,A,update_postimage,2 3,c,insert,3")
	equal(t, "the last", f.changes(2, 3), "3,c,insert,3")
	equal(t, "none", f.changes(3, 3), "")
	contains(t, "the future", f.changes(0, 4), "no version 4")
	f.rewrite(store.ReplaceOperation, "SELECT 4, 'd', 0")
	contains(t, "over a replacement", f.changes(2, 4), "version 4 replaced")
	f.table.Columns = f.columns("other STRING")
	f.rewrite(store.ReplaceOperation, "SELECT 'e'")
	contains(t, "before other columns", f.changes(0, 3), "start at version 6")
	f.refresh("id BIGINT", "SELECT 6")
	contains(t, "over a refresh", f.changes(0, 6), "fully refreshed at version 6")
}

func TestTableAsOf_PicksGenerationAndColumns(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 1")
	f.table.Columns = f.columns("id BIGINT, s STRING")
	f.append("SELECT 2, 'b'")
	f.refresh("name STRING", "SELECT 'x'", "SELECT 'y'")
	equal(t, "version 1", f.asOf(1), "1")
	equal(t, "version 2", f.asOf(2), "1,NULL 2,b")
	equal(t, "version 4", f.asOf(4), "x y")
	for _, never := range []int64{0, 3, 5} {
		contains(t, "a version that never was current", f.asOf(never), "has no version")
	}

	history, err := f.store.History(t.Context(), f.dataset, 10)
	f.check(err)
	equal(t, "lines of history", len(history), 3)
	equal(t, "newest operation", history[0].Operation, store.FullRefreshOperation)
	table, err := f.store.TableAsOfTime(t.Context(), f.dataset, history[0].CommittedAt.Add(-time.Microsecond))
	f.check(err)
	equal(t, "version just before the swap", table.Version, 2)
	_, err = f.store.TableAsOfTime(t.Context(), f.dataset, history[2].CommittedAt.Add(-time.Microsecond))
	equal(t, "class for a time before the table", fault.ClassOf(err), fault.User)
}
