package lake

import (
	"os"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/store"
)

func TestScan_IsPlannedAsLargeAsItIs(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 0", "FROM range(1, 50001)")
	var kind, plan string
	f.check(f.db.QueryRow("EXPLAIN (FORMAT json) "+f.scan(f.table.Columns, f.files(f.table), ScanOptions{})).Scan(&kind, &plan))
	contains(t, "plan", plan, `"Estimated Cardinality": "50000"`)
}

func TestWriteUnordered_CutsFilesAsItGoes(t *testing.T) {
	onFolderAndS3(t, func(t *testing.T, warehouse string) {
		f := newFixture(t, warehouse, "id BIGINT")
		f.table.AppendOnly = false
		files, err := f.WriteUnordered(t.Context(), f.db, f.table, "FROM range(400000) t(id)", store.File{})
		f.check(err)
		for _, file := range files {
			if file.Rows > rewrittenFileRows+rowGroupRows {
				t.Errorf("a file has %d rows", file.Rows)
			}
		}
		equal(t, "rows", f.rows("SELECT count(*), sum(id) FROM ("+f.scan(f.table.Columns, files, ScanOptions{})+")"), "400000,79999800000")

		before, err := os.ReadDir(f.cache.dir)
		f.check(err)
		_, err = f.WriteUnordered(t.Context(), f.db, f.table, "SELECT if(i < 300000, i, error('bad row')) AS id FROM range(400000) t(i)", store.File{})
		equal(t, "class", fault.ClassOf(err), fault.User)
		files, err = f.WriteUnordered(t.Context(), f.db, f.table, "FROM range(0) t(id)", store.File{})
		f.check(err)
		equal(t, "files for no rows", len(files), 0)
		after, err := os.ReadDir(f.cache.dir)
		f.check(err)
		equal(t, "files left behind", len(after)-len(before), 0)
	})
}
