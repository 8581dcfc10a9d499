package lake

import (
	"fmt"
	"testing"

	"sluice/internal/store"
)

const (
	narrowColumns = "n INT, f INT, de BIGINT, s STRUCT<a: INT>, l ARRAY<STRUCT<a: INT>>, m MAP<INT, INT>"
	narrowRow     = "SELECT %d, 2, 9007199254740993, {a: 3}, [{a: 4}], MAP {5: 6}"
	wideColumns   = "n BIGINT, f DOUBLE, de DECIMAL(38,18), s STRUCT<a: BIGINT, b: STRUCT<c: STRING>>, l ARRAY<STRUCT<a: DOUBLE, b: INT>>, m MAP<BIGINT, DOUBLE>"
	wideRow       = "SELECT 5000000000, 0.5, 0.25, {a: 6000000000, b: {c: 'x'}}, [{a: 0.5, b: 1}], MAP {7000000000: 0.5}"
)

// widen leaves narrow rows both published and not, and wide ones after them.
func (f *fixture) widen() {
	f.t.Helper()
	f.append(fmt.Sprintf(narrowRow, 1))
	f.append(fmt.Sprintf(narrowRow, 2))
	f.publish()
	f.append(fmt.Sprintf(narrowRow, 3))
	f.table.Columns = f.columns(wideColumns)
	f.append(wideRow)
	f.append(wideRow)
}

func TestWiden_KeepsRowsOrderAndVersions(t *testing.T) {
	f := newFixture(t, t.TempDir(), narrowColumns)
	f.widen()
	const then = ",2,9007199254740993,{'a': 3},[{'a': 4}],{5=6}"
	const now = ",2.0,9007199254740993.000000000000000000,{'a': 3, 'b': NULL},[{'a': 4.0, 'b': NULL}],{5=6.0}"
	const wide = " 5000000000,0.5,0.250000000000000000,{'a': 6000000000, 'b': {'c': x}},[{'a': 0.5, 'b': 1}],{7000000000=0.5}"
	for _, when := range []string{"before the publication", "after it"} {
		equal(t, "rows "+when, f.read(f.table), "1"+now+" 2"+now+" 3"+now+wide+wide)
		equal(t, "version 1 "+when, f.asOf(1), "1"+then)
		equal(t, "version 3 "+when, f.asOf(3), "1"+then+" 2"+then+" 3"+then)
		all := f.scan(f.table.Columns, f.files(f.table), ScanOptions{After: 1, WithVersion: true})
		equal(t, "a lagging stream "+when, f.rows("SELECT n, "+VersionColumn+" FROM ("+all+")"), "2,2 3,3 5000000000,4 5000000000,5")
		for filter, want := range map[string]string{
			"s.b.c = 'x'": "2", "s.b.c IS NULL": "2", "s.b IS NULL": "2", "s.a > 5000000000": "2", "n < 5000000000": "2", "f > 1.5": "2", "l[1].b = 1": "2",
		} {
			equal(t, filter+" "+when, f.rows("SELECT count(*) FROM ("+all+") WHERE "+filter), want)
		}
		for i, file := range f.files(f.table)[:2] {
			alone := f.scan(f.table.Columns, []store.File{file}, ScanOptions{})
			equal(t, fmt.Sprint("bounds of file ", i, " ", when), f.rows("SELECT min(de), max(de), max(f) FROM ("+alone+")"),
				"9007199254740993.000000000000000000,9007199254740993.000000000000000000,2.0")
			equal(t, fmt.Sprint("a row of file ", i, " ", when), f.rows("SELECT count(*) > 0 FROM ("+alone+") WHERE de = 9007199254740993 AND f = 2"), "true")
		}
		f.publish()
	}
	commits := f.expectLogShowsCatalog()
	equal(t, "commits", fmt.Sprint(commits), "[v2 metaData add:true v5 metaData remove:false add:true add:true add:false]")

	f.append(wideRow)
	f.publish()
	equal(t, "the next commit", f.expectLogShowsCatalog()[2], "v6 add:true")
}

func TestWiden_CompactionKeepsTheErasApart(t *testing.T) {
	f := newFixture(t, t.TempDir(), "n INT")
	grow := func(value string) {
		for range leastInputs {
			f.append("SELECT " + value)
			f.publish()
		}
	}
	grow("1")
	f.table.Columns = f.columns("n BIGINT")
	f.append()
	f.maintain()
	commits, _ := f.replay()
	equal(t, "commits before the wider type is announced", len(commits), leastInputs)

	grow("5000000000")
	f.maintain()
	f.expectLogShowsCatalog()
	equal(t, "files", len(f.files(f.table)), 2)
	equal(t, "an old version", f.asOf(2), "1 1")
}
