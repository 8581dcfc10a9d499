package dashboard_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"sluice/internal/dashboard"
	"sluice/internal/duck"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/source"
)

const pipelineSQL = `
	CREATE MATERIALIZED VIEW gold.sales AS SELECT 1 AS id, 'north' AS region, 2.5 AS amount, DATE '2025-01-01' AS day;
	CREATE PRIVATE MATERIALIZED VIEW gold.notes AS SELECT 'x' AS note;`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestCheck reads testdata/check.txt. A case there is "== name", a dashboard,
// "--", and then a part of each finding and note that it must give, one a line.
func TestCheck(t *testing.T) {
	cases, err := os.ReadFile("testdata/check.txt")
	must(t, err)
	db, err := duck.Open(t.Context(), duck.Config{})
	must(t, err)
	defer db.Close()
	for _, each := range strings.Split(string(cases), "== ")[1:] {
		name, rest, _ := strings.Cut(each, "\n")
		file, expected, _ := strings.Cut(rest, "--\n")
		t.Run(name, func(t *testing.T) {
			plan, err := planner.Build(t.Context(), db, project.Bundle{Files: []project.File{
				{Path: "dashboards/d.yml", Text: file},
				{Path: "pipeline.yml", Text: "{name: shop, catalog: shop, schema: gold}"},
				{Path: "sales.sql", Text: pipelineSQL},
			}})
			must(t, err)
			_, err = plan.Rehearse(t.Context(), db, func(context.Context, *planner.Input) (source.Shape, error) { return source.Shape{}, nil })
			must(t, err)
			got, err := dashboard.Check(t.Context(), db, plan)
			if err != nil {
				got = append(got, strings.Split(err.Error(), "dashboards/")[1:]...)
			}
			want := strings.FieldsFunc(expected, func(r rune) bool { return r == '\n' })
			if !slices.EqualFunc(got, want, strings.Contains) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), expected)
			}
		})
	}
}
