package lake

import "testing"

func TestScan_IsPlannedAsLargeAsItIs(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 0", "FROM range(1, 50001)")
	var kind, plan string
	f.check(f.db.QueryRow("EXPLAIN (FORMAT json) "+f.scan(f.table.Columns, f.files(f.table), ScanOptions{})).Scan(&kind, &plan))
	contains(t, "plan", plan, `"Estimated Cardinality": "50000"`)
}
