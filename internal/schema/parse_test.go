package schema_test

import (
	"slices"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

func TestParseType(t *testing.T) {
	for ddl, want := range map[string][2]string{
		"long":                     {"BIGINT", "BIGINT"},
		"varchar(10)":              {"STRING", "VARCHAR"},
		"decimal":                  {"DECIMAL(10,0)", "DECIMAL(10,0)"},
		"NUMERIC(5)":               {"DECIMAL(5,0)", "DECIMAL(5,0)"},
		"interval day to second":   {"INTERVAL", "INTERVAL"},
		"map<string,array<byte>>":  {"MAP<STRING, ARRAY<TINYINT>>", "MAP(VARCHAR, TINYINT[])"},
		"struct<`a\"` timestamp >": {`STRUCT<a": TIMESTAMP>`, `STRUCT("a""" TIMESTAMPTZ)`},
	} {
		got, err := schema.ParseType(ddl)
		if err != nil || got.String() != want[0] || got.DuckDB() != want[1] {
			t.Errorf("%s: got %s, %s, %v; want %s", ddl, got, got.DuckDB(), err, want)
		}
	}
}

func TestParseColumns(t *testing.T) {
	const fields = "Id INT NOT NULL COMMENT 'key', b: STRUCT<c: ARRAY<DECIMAL(9,2)>>"
	want := schema.Columns{
		{Name: "Id", Type: schema.Of(schema.Integer)},
		{Name: "b", Type: schema.StructOf(schema.Column{Name: "c", Type: schema.ArrayOf(schema.DecimalOf(9, 2))})},
	}
	for _, ddl := range []string{fields, "struct<" + fields + ">"} {
		got, err := schema.ParseColumns(ddl)
		if err != nil || !got.Equal(want) || !got[0].NotNull || got[0].Comment != "key" {
			t.Errorf("%s: got %v, %v", ddl, got, err)
		}
	}
}

func TestParseColumns_Mistakes(t *testing.T) {
	for ddl, want := range map[string]string{
		"":                                   "expected a name but found nothing more",
		"a":                                  "expected a type",
		"a STRNG":                            "did you mean STRING?",
		"a INT b INT":                        "expected the end but found b",
		"a INT, A INT":                       "A is declared twice",
		"a DECIMAL(39,2)":                    "precision from 1 to 38",
		"a DECIMAL(2,3)":                     "scale no greater",
		"a ARRAY<INT":                        "expected >",
		"`a INT":                             "never closed",
		"a " + strings.Repeat("ARRAY<", 100): "at most 64 deep",
	} {
		_, err := schema.ParseColumns(ddl)
		if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", ddl, err, want)
		}
	}
}

func TestColumns_Visible(t *testing.T) {
	columns := schema.Columns{{Name: schema.InternalPrefix + "version"}, {Name: "Amount"}}
	if got := columns.Visible().Names(); !slices.Equal(got, []string{"Amount"}) {
		t.Errorf("got %v", got)
	}
	if got := columns.Index("AMOUNT"); got != 1 {
		t.Errorf("after Visible, the index is %d, want 1", got)
	}
}
