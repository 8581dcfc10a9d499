package schema

import (
	"strings"
	"testing"
)

func TestColumns_ExtendedWidensOnlyWithoutLoss(t *testing.T) {
	for _, c := range []struct{ table, query, want string }{
		{"INT", "BIGINT", "BIGINT"},
		{"BIGINT", "INT", "BIGINT"},
		{"INT", "DOUBLE", "DOUBLE"},
		{"FLOAT", "DOUBLE", "DOUBLE"},
		{"BIGINT", "DECIMAL(38,18)", "DECIMAL(38,18)"},
		{"DECIMAL(5,2)", "DECIMAL(7,3)", "DECIMAL(7,3)"},
		{"ARRAY<INT>", "ARRAY<BIGINT>", "ARRAY<BIGINT>"},
		{"MAP<INT, INT>", "MAP<BIGINT, SMALLINT>", "MAP<BIGINT, INT>"},
		{"STRUCT<b: INT, c: INT>", "STRUCT<a: TIMESTAMP_NTZ, B: BIGINT>", "STRUCT<b: BIGINT, c: INT, a: TIMESTAMP>"},
		{"BIGINT", "DOUBLE", ""},
		{"INT", "FLOAT", ""},
		{"INT", "STRING", ""},
		{"DATE", "TIMESTAMP", ""},
		{"DECIMAL(5,2)", "DECIMAL(5,3)", ""},
		{"ARRAY<INT>", "ARRAY<STRING>", ""},
		{"STRUCT<a: INT>", "STRUCT<b: INT>", ""},
		{"STRUCT<a: INT>", "STRUCT<a: STRING, b: INT>", ""},
	} {
		both, err := ParseColumns("x " + c.table + ", y " + c.query)
		if err != nil {
			t.Fatal(err)
		}
		extended, err := both[:1].Extended(Columns{{Name: "X", Type: both[1].Type}})
		switch {
		case c.want == "" && (err == nil || !strings.Contains(err.Error(), c.table+" in the table")):
			t.Errorf("%s with %s: got %v, %v; want a refusal", c.table, c.query, extended, err)
		case c.want != "" && (err != nil || extended[0].Type.String() != c.want):
			t.Errorf("%s with %s: got %v, %v; want %s", c.table, c.query, extended, err, c.want)
		}
	}
}
