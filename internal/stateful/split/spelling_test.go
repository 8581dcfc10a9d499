package split

import (
	"testing"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
)

// The digests were taken from the first release. Its stored state depends on them.
func TestSplit_LabelsOutlastNewSpellings(t *testing.T) {
	db, err := duck.Open(t.Context(), duck.Config{Threads: 1})
	must(t, err)
	defer db.Close()
	columns := schema.Columns{{Name: "j", Type: schema.Of(schema.String)}}
	for query, want := range map[string]string{
		"SELECT p.k, sum(p.n) FROM (SELECT from_json(j, 'k STRING, n DECIMAL(9,2), t TIMESTAMP') p FROM s) GROUP BY 1":    "951ae40f04a3",
		"SELECT max(size(from_json(trim(j), 'ARRAY<STRUCT<k: INT>>'))) n FROM s":                                          "c0924c2e597c",
		"SELECT max(from_json(from_json(j, 'k STRING').k, 'MAP<STRING, INT>').n) n FROM s":                                "5efbae606e46",
		"SELECT max(from_json(j, 'a ARRAY<STRUCT<t: TIMESTAMP>>', map('timestampFormat', 'dd/MM/yyyy')).a[0].t) t FROM s": "1f1c3aa6f57c",
		"SELECT max(levenshtein(j, 'a')) n FROM s":                                                                        "0fda5b61cb49",
	} {
		tokens, err := sqltoken.Lex("q.sql", query)
		must(t, err)
		parsed, err := sparksql.Parse(t.Context(), db, tokens)
		must(t, err)
		translation, err := sparksql.Translator{DB: db}.Query(t.Context(), parsed, []sparksql.Input{{Table: []string{"s"}, Columns: columns}})
		must(t, err)
		stage := Stage{Relation: "result", Columns: translation.Columns}
		stage.SQL = translation.SQL
		result, err := Split(t.Context(), db, Request{Inputs: []Input{{Relation: "s", Key: "s", Columns: columns, Stream: true}}, Stages: []Stage{stage}})
		must(t, err)
		if got := digest(result.Signature[0] + result.Stages[0].Columns.Definitions()); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
