//go:build conformance

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/internal/judge"
	"sluice/internal/schema"
)

// deltaTypes gives, for each type in the examples, its name in Delta and the SQL
// that spells a value as the judge does.
var deltaTypes = map[string][2]string{
	"STRING": {"string", "%s"}, "INT": {"integer", "%s"}, "BIGINT": {"long", "%s"}, "DOUBLE": {"double", "%s"},
	"BOOLEAN": {"boolean", "%s"}, "DATE": {"date", "%s"}, "DECIMAL(18,2)": {"decimal(18,2)", "%s"},
	"BINARY":    {"binary", "'0x' || lower(hex(%s))"},
	"TIMESTAMP": {"timestamp", "replace(strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%f'), '.000000', '')"},
}

func TestConformanceDeltaRSReadsEveryTableOfTheDemo(t *testing.T) {
	s := newShell(t)
	s.server("dev")
	s.ok("demo", "--once")
	s.ok("demo", "--once")                      // so that some tables have several versions
	s.ok("group", "add", "fraud_team", "admin") // the files hold what the masks hide
	var tables []string
	for pipeline, catalog := range map[string]string{
		"goodcabs": "transportation", "weather": "weather",
		"finguard": "finguard", "customers_ingest": "finguard", "customers_silver": "finguard",
	} {
		for _, flow := range s.latest(pipeline).Flows {
			if flow.TableRows != nil {
				tables = append(tables, catalog+"."+flow.Target)
			}
		}
	}
	if len(tables) != 18 {
		t.Fatalf("the examples have 18 tables, but their runs show %v", tables)
	}
	for _, table := range tables {
		s.step(table, func(s shell) { compareWithDeltaRS(s, table) })
	}
}

func compareWithDeltaRS(s shell, table string) {
	var detail []struct{ Location string }
	s.must(json.Unmarshal([]byte(s.ok("sql", "--format", "json", "DESCRIBE DETAIL "+table)), &detail))
	theirs := judge.ReadDelta(s, judge.DeltaRequest{Location: detail[0].Location})

	columns := s.query("DESCRIBE " + table)
	if len(columns) != len(theirs.Columns) {
		s.Fatalf("we have the columns %v, delta-rs %v", columns, theirs.Columns)
	}
	var spelled []string
	for i, column := range columns {
		want, known := deltaTypes[column[1]]
		if got := theirs.Columns[i]; !known || got.Name != column[0] || got.Type != want[0] {
			s.Fatalf("our column %v is %v to delta-rs", column, got)
		}
		spelled = append(spelled, fmt.Sprintf("coalesce((%s)::VARCHAR, 'NULL')", fmt.Sprintf(want[1], schema.QuoteName(column[0]))))
	}
	ours := s.query("SELECT " + strings.Join(spelled, ", ") + " FROM " + table)
	slices.SortFunc(ours, slices.Compare)
	if len(ours) == 0 || len(ours) != len(theirs.Rows) {
		s.Fatalf("we have %d rows, delta-rs %d", len(ours), len(theirs.Rows))
	}
	for i, row := range ours {
		if !slices.Equal(row, theirs.Rows[i]) {
			s.Fatalf("row %d\n    ours: %q\ndelta-rs: %q", i, row, theirs.Rows[i])
		}
	}
}
