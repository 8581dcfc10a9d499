package lakeflow_test

import (
	"strings"
	"testing"

	"sluice/internal/lakeflow"
	"sluice/internal/project"
	"sluice/internal/schema"
)

func typedValue(name string, kind schema.Kind, text string) lakeflow.Value {
	return lakeflow.Value{Name: name, Type: schema.Of(kind), Text: text}
}

func stringValue(name, text string) lakeflow.Value { return typedValue(name, schema.String, text) }

func TestLoop_Views(t *testing.T) {
	const literal = "v AS SELECT ${x}"
	null := lakeflow.Value{Name: "x", Type: schema.Of(schema.Date), Null: true}
	for _, test := range []struct {
		view  string
		value lakeflow.Value
		want  string
	}{
		{literal, stringValue("X", `a' OR '1\`), `v: SELECT 'a\' OR \'1\\'`},
		{literal, typedValue("x", schema.Integer, "-5"), "v: SELECT CAST('-5' AS INT)"},
		{literal, lakeflow.Value{Name: "x", Type: schema.DecimalOf(4, 2), Text: "1.50"}, "v: SELECT CAST('1.50' AS DECIMAL(4,2))"},
		{literal, typedValue("x", schema.Binary, `a\x5C\x00`), "v: SELECT X'615C00'"},
		{literal, null, "v: SELECT CAST(NULL AS DATE)"},
		{"v AS SELECT 'in ${x}, ${year}'", stringValue("x", "${x}${year}'"), `v: SELECT 'in ${x}${year}\', 2025'`},
		{"${catalog}.g.t_${x}_${year} AS SELECT 1", stringValue("x", "São Paulo"), "shop/g/t_são paulo_2025: SELECT 1"},
		{"${x} AS SELECT t.${x}, ${x}.a, `${x}` FROM t_${x}", stringValue("x", "A`;"), "a`;: SELECT t.`a``;`, `a``;`.a, `a``;` FROM `t_a``;`"},
		{"v_${x} AS SELECT 1", null, "2:13: ${x} is NULL, so it cannot be part of a name"},
		{"v_${x} AS SELECT 1", stringValue("x", ""), "${x} is empty"},
		{"v_${x} AS SELECT 1", stringValue("x", "a.b"), "v_a.b: SELECT 1"},
		{"${x}.v AS SELECT 1", stringValue("x", "a.b"), "cannot hold a dot"},
		{"v AS SELECT '${x}'", null, "cannot be part of a string"},
		{"v AS SELECT ${nme}", stringValue("name", "a"), "2:25: ${nme} is neither a setting nor a column of FOR EACH; did you mean name?"},
		{"v AS SELECT ${year}", stringValue("Year", "a"), "2:25: ${year} is both a setting and a column"},
		{literal, lakeflow.Value{Name: "x", Type: schema.ArrayOf(schema.Of(schema.Integer))}, "cannot be a literal"},
	} {
		text := "FOR EACH ROW OF (SELECT 1) DO\nCREATE VIEW " + test.view + "; END FOR"
		script, err := lakeflow.Parse([]project.File{{Path: "f.sql", Text: text}}, settings)
		if err != nil {
			t.Fatal(err)
		}
		views, err := script.Loops[0].Views([]lakeflow.Value{test.value})
		if err != nil {
			if !strings.Contains(err.Error(), test.want) {
				t.Errorf("%s: got %v, want %s", test.view, err, test.want)
			}
		} else if got := strings.Join(views[0].Name.Parts, "/") + ": " + views[0].Query.String(); got != test.want {
			t.Errorf("%s: got %s, want %s", test.view, got, test.want)
		}
	}
}
