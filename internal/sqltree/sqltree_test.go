package sqltree_test

import (
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/sqltree"
)

func open(t *testing.T) *sql.DB {
	t.Helper()
	db, err := duck.Open(t.Context(), duck.Config{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func parse(t *testing.T, db *sql.DB, query string) *sqltree.Node {
	t.Helper()
	tree, err := sqltree.Parse(t.Context(), db, query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return tree
}

func TestTables_LeavesOutOnlyCTEsInScope(t *testing.T) {
	db := open(t)
	for query, want := range map[string]string{
		`FROM a JOIN s.b ON true, range(3)`:                                        "a s.b range",
		`WITH a AS (FROM t) FROM A`:                                                "t",
		`WITH a AS (FROM a) FROM a`:                                                "a",
		`WITH a AS (FROM b), b AS (FROM a) FROM b`:                                 "b",
		`WITH a AS (SELECT 1) FROM main.a`:                                         "main.a",
		`WITH "É" AS (SELECT 1) FROM "é"`:                                          "é",
		`FROM (WITH a AS (SELECT 1) FROM a), a`:                                    "a",
		`(WITH a AS (SELECT 1) FROM a) UNION FROM a`:                               "a",
		`WITH a AS (SELECT 1) FROM (WITH a AS (FROM a) FROM a)`:                    "",
		`WITH a AS (SELECT 1) SELECT 1 ORDER BY (FROM a) LIMIT (FROM b)`:           "b",
		`WITH RECURSIVE a AS (SELECT 1 UNION FROM a) FROM a`:                       "",
		`WITH RECURSIVE a AS (FROM a UNION SELECT 1) FROM a`:                       "a",
		`WITH RECURSIVE a AS (FROM a) FROM a`:                                      "a",
		`WITH a AS (SELECT 1 UNION FROM a) FROM a`:                                 "a",
		`SELECT sum((FROM a)) OVER (ORDER BY (FROM b)) FROM range((FROM c))`:       "b a range c",
		`SELECT * REPLACE ((FROM a) AS x) FROM (PIVOT b ON x IN (1) USING sum(y))`: "a b",
	} {
		var got []string
		for _, table := range sqltree.Tables(parse(t, db, query)) {
			got = append(got, strings.Join(append(table.Name(), table.Get("function").Name()...), "."))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestRender_RunsTheEditedCloneAndKeepsValuesExact(t *testing.T) {
	db := open(t)
	original := parse(t, db, `SELECT concat(9007199254740993, ' ', 1.10, ' it''s <"é">\', x) FROM t`)
	edited := original.Clone()
	subquery := parse(t, db, "FROM (SELECT 7 AS y) t").Get("from_table")
	sqltree.Tables(edited)[0].Replace(subquery)
	for n := range edited.Walk() {
		if n.Class() == "COLUMN_REF" {
			n.SetName("t", "y")
		}
	}
	query, err := sqltree.Render(t.Context(), db, edited)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	if err := db.QueryRowContext(t.Context(), query).Scan(&got); err != nil {
		t.Fatal(err)
	}
	if want := `9007199254740993 1.10 it's <"é">\7`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if original.Equal(edited) || !edited.Equal(parse(t, db, "  "+query)) {
		t.Error("the clone must differ from the original and equal its own rendering")
	}
}

func TestParse_RefusesWhatIsNotOneQuery(t *testing.T) {
	db := open(t)
	for query, want := range map[string]string{
		"SELECT 1; SELECT 2":                   "found 2 statements",
		"":                                     "found 0 statements",
		"DROP TABLE t":                         "not a query",
		"SELECT FROM FROM":                     "syntax error",
		"SELECT 1\x00; DROP TABLE t":           "NUL",
		"SELECT '\xff'":                        "UTF-8",
		"SELECT 1" + strings.Repeat("+x", 900): "nested too deeply",
	} {
		_, err := sqltree.Parse(t.Context(), db, query)
		_, isSyntax := errors.AsType[*sqltree.SyntaxError](err)
		if !isSyntax || fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want the user's error %q", query, err, want)
		}
	}
}
