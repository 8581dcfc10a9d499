//go:build conformance

package lake

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/internal/deltalog"
	"sluice/internal/judge"
	"sluice/internal/store"
)

// judged publishes the table, and reads it with delta-rs.
func (f *fixture) judged(request judge.DeltaRequest) (table judge.DeltaTable, types, rows string) {
	f.t.Helper()
	f.publish()
	request.Location = f.Location(f.table)
	table = judge.ReadDelta(f.t, request)
	var columns, lines []string
	for _, column := range table.Columns {
		columns = append(columns, column.Name+":"+column.Type)
	}
	for _, row := range table.Rows {
		lines = append(lines, strings.Join(row, ","))
	}
	return table, strings.Join(columns, " "), strings.Join(lines, " ")
}

func (f *fixture) expectJudgeAgrees(what, wantTypes string) judge.DeltaTable {
	f.t.Helper()
	table, types, rows := f.judged(judge.DeltaRequest{})
	visible := "SELECT " + strings.Join(f.table.Columns.Visible().Names(), ", ") + " FROM (" + f.scan(f.table.Columns, f.files(f.table), ScanOptions{}) + ")"
	want := strings.Fields(f.rows(visible))
	slices.Sort(want)
	equal(f.t, what+": types", types, wantTypes)
	equal(f.t, what+": rows", rows, strings.Join(want, " "))
	equal(f.t, what+": files", table.Files, len(f.files(f.table)))
	return table
}

func TestConformance_DeltaReadsEveryType(t *testing.T) {
	onFolderAndS3(t, func(t *testing.T, warehouse string) {
		f := newFixture(t, warehouse, everyType)
		f.append(everyTypeRows)
		f.append(everyTypeRows + " LIMIT 1")
		_, types, rows := f.judged(judge.DeltaRequest{CheckSkipping: true})
		equal(t, "types", types, "id:long bo:boolean ti:byte sm:short i:integer f:float d:double de:decimal(5,2) wide:decimal(38,10) "+
			"s:string bi:binary da:date ts:timestamp a:array<struct<x:integer>> m:map<string,array<integer>> "+
			"st:struct<P:integer,q:struct<r:string>> file_index:integer")
		const full = ` 9007199254740993,true,-128,32767,1,1.100000023841858,0.1,-0.05,1234567890123456789012345678.0123456789,é'",0x00ff,` +
			`1969-12-31,2024-02-29 23:59:59.999999,[{x: 1}, NULL],{k: [1, NULL]},{P: 1, q: {r: z}},5`
		equal(t, "rows", rows, "2"+strings.Repeat(",NULL", 16)+full+full)
	})
}

func TestConformance_DeltaFollowsATablesLife(t *testing.T) {
	onFolderAndS3(t, func(t *testing.T, warehouse string) {
		f := newFixture(t, warehouse, "id BIGINT COMMENT 'The key', __sluice_sequence INT")
		f.append()
		empty := f.expectJudgeAgrees("no rows", "id:long")
		equal(t, "comments", empty.Description+"; "+empty.Columns[0].Comment, "All items; The key")

		f.append("SELECT 1, 0")
		f.publish()
		f.table.Columns = append(f.table.Columns, f.columns("s STRING")...)
		f.append("SELECT 2, 0, 'b'")
		f.expectJudgeAgrees("an added column", "id:long s:string")
		f.merge("VALUES (1, 1, 'a'), (2, 0, 'b')", "SELECT 'update_postimage', 1, 'a'")
		rewritten := f.expectJudgeAgrees("a rewrite", "id:long s:string")

		for i := range checkpointInterval {
			f.append(fmt.Sprintf("SELECT %d, 0, 'c'", 10+i))
			f.publish()
			f.maintain()
		}
		_, _, rows := f.judged(judge.DeltaRequest{Version: &rewritten.Version})
		equal(t, "an old commit", rows, "1,a 2,b")

		// Now only the checkpoint knows the start of the table.
		for number := range int64(checkpointInterval) {
			f.check(f.warehouse.Delete(t.Context(), f.table.Location+deltalog.CommitName(number)))
		}
		compacted := f.expectJudgeAgrees("compaction and a checkpoint", "id:long s:string")
		equal(t, "compacted", compacted.Files < 2*leastInputs, true)
		equal(t, "comments from the checkpoint", compacted.Description+"; "+compacted.Columns[0].Comment, "All items; The key")

		f.refresh("id STRING, n INT", "SELECT 'x', 1", "SELECT 'y', 2")
		swapped := f.expectJudgeAgrees("a new generation", "id:string n:integer")
		equal(t, "commits for the swap", swapped.Version-compacted.Version, 1)
		f.table = f.commit(f.table, store.TableChange{Operation: store.ReplaceOperation, RemoveAll: true})
		f.expectJudgeAgrees("emptied", "id:string n:integer")
	})
}

func TestConformance_DeltaSkippingLosesNoRow(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 0")
	f.publish()
	f.table.Columns = f.columns("id BIGINT, f FLOAT, d DOUBLE, de DECIMAL(15,3), wide DECIMAL(38,2), s STRING, da DATE, ts TIMESTAMP, bo BOOLEAN")
	for _, rows := range []string{
		`VALUES (9007199254740993, '1.1', '0.1', '999999999999.999', '123456789012345678901234567890.01', 'é', '0001-01-01', '1969-12-31 23:59:59.999999+00', true)`,
		`VALUES (-9223372036854775808, 'nan', 'inf', '-0.001', '0.10', repeat('z', 300), '9999-12-31', '9999-12-31 23:59:59.999999+00', false),
			(1, '3', '-1e300', '0.07', '0.29', 'a', '2024-02-29', '2024-01-01 00:00:00.000001+00', NULL)`,
		`VALUES (2, '1e-40', '5e-324', '1.005', '1234567890123.57', '', '1582-10-10', '2024-01-01 00:00:00.0015+00', true),
			(3, NULL, NULL, NULL, NULL, '😀', NULL, NULL, NULL), (4, NULL, NULL, NULL, NULL, chr(65533), NULL, NULL, NULL)`,
		`VALUES (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`,
		// Only the second row group has what DuckDB keeps no bounds for.
		`SELECT 5, if(i < 20000, 1, 'nan'::FLOAT), 1, 1, 1, if(i < 20000, 'm', repeat('y', 300)), NULL, NULL, NULL FROM range(20001) t(i)`,
	} {
		f.append(rows)
		f.publish()
	}
	table, _, _ := f.judged(judge.DeltaRequest{CheckSkipping: true})
	equal(t, "files", table.Files, 6)
}

func TestConformance_DeltaReadsAWidenedTable(t *testing.T) {
	f := newFixture(t, t.TempDir(), narrowColumns)
	f.widen()
	table, types, rows := f.judged(judge.DeltaRequest{CheckSkipping: true})
	equal(t, "types", types, "n:long f:double de:decimal(38,18) s:struct<a:long,b:struct<c:string>> l:array<struct<a:double,b:integer>> m:map<long,double>")
	const old = ",2.0,9007199254740993.000000000000000000,{a: 3, b: NULL},[{a: 4.0, b: NULL}],{5: 6.0}"
	const wide = " 5000000000,0.5,0.250000000000000000,{a: 6000000000, b: {c: x}},[{a: 0.5, b: 1}],{7000000000: 0.5}"
	equal(t, "rows", rows, "1"+old+" 2"+old+" 3"+old+wide+wide)

	_, types, _ = f.judged(judge.DeltaRequest{Version: new(table.Version - 1)})
	equal(t, "the types before", types, "n:integer f:integer de:long s:struct<a:integer> l:array<struct<a:integer>> m:map<integer,integer>")
}
