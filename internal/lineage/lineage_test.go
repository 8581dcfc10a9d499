package lineage_test

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"sluice/internal/duck"
	"sluice/internal/lineage"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
)

var tables = map[string]string{
	"orders": "id INT, buyer INT, amount DOUBLE, placed TIMESTAMP, tags ARRAY<STRING>, ship STRUCT<town: STRING, zip: INT>",
	"buyers": "id INT, Name STRING, town STRING",
}

func TestTrace(t *testing.T) {
	db, err := duck.Open(t.Context(), duck.Config{})
	check(t, err)
	defer db.Close()
	cases, err := txtar.ParseFile("testdata/queries.txtar")
	check(t, err)
	for _, c := range cases.Files {
		t.Run(c.Name, func(t *testing.T) {
			sql, want, _ := strings.Cut(string(c.Data), ";\n")
			if got := trace(t, db, sql); got != want {
				t.Errorf("%s\n--- got\n%s--- want\n%s", sql, got, want)
			}
		})
	}
}

func trace(t *testing.T, db duck.Session, sql string) string {
	tokens, err := sqltoken.Lex("q.sql", sql)
	check(t, err)
	query, err := sparksql.Parse(t.Context(), db, tokens)
	check(t, err)
	var inputs []sparksql.Input
	known := map[string]lineage.Relation{}
	for _, relation := range query.Relations {
		name := relation.Name[0]
		columns, err := schema.ParseColumns(tables[name])
		check(t, err)
		inputs, known[name] = append(inputs, sparksql.Input{Table: relation.Name, Columns: columns}), lineage.Input(name, columns.Names())
	}
	translation, err := sparksql.Translator{DB: db}.Query(t.Context(), query, inputs)
	check(t, err)
	var lines strings.Builder
	for _, column := range lineage.Trace(translation.Tree, known) {
		lines.WriteString(column.Name + ":")
		for _, origin := range column.Origins {
			lines.WriteString(" " + origin.Input + "." + origin.Column)
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
