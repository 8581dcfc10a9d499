package sparksql_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/option"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
)

func TestParse_ListsWhatIsRead(t *testing.T) {
	at := func(line, column int) fault.Position {
		return fault.Position{File: "q.sql", Line: line, Column: column}
	}
	q, err := sparksql.Parse(t.Context(), newBench(t).db, lex(t, strings.Join([]string{
		"WITH a AS (SELECT * FROM LIVE.A) SELECT (SELECT 1 FROM C.s.`T x`) FROM a, range(3), LIVE.a,",
		"STREAM(t) WITH (SkipChangeCommits) WATERMARK ts DELAY OF INTERVAL 90 SECONDS x,",
		"STREAM Read_Kafka(`kafka.key` => secret('s', 'k'), n => -1),",
		"cloud_files('/in' || '/x', map('header', true))",
	}, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	want := []sparksql.Relation{
		{Position: at(1, 26), Name: []string{"a"}},
		{Position: at(1, 56), Name: []string{"c", "s", "t x"}},
		{Position: at(1, 85), Name: []string{"a"}},
		{Position: at(2, 8), Name: []string{"t"}, Stream: true,
			Arguments: []option.Given{{Name: "SkipChangeCommits", Value: "true", Position: at(2, 17)}},
			Watermark: &sparksql.Watermark{Column: "ts", Delay: 90 * time.Second, Position: at(2, 46)}},
		{Position: at(3, 8), Function: "read_kafka", Stream: true, Arguments: []option.Given{
			{Name: "kafka.key", Secret: &option.SecretRef{Scope: "s", Key: "k"}, Position: at(3, 19)},
			{Name: "n", Value: "-1", Position: at(3, 52)}}},
		{Position: at(4, 1), Function: "cloud_files", Stream: true, Arguments: []option.Given{
			{Value: "/in/x", Position: at(4, 13)}, {Name: "header", Value: "true", Position: at(4, 32)}}},
	}
	if !reflect.DeepEqual(q.Relations, want) {
		t.Errorf("got  %+v\nwant %+v", q.Relations, want)
	}
}

func (b *bench) mustTranslate(t *testing.T, query string) *sparksql.Translation {
	t.Helper()
	translation, err := b.translate(t, query, "UTC")
	if err != nil {
		t.Fatalf("%.200s: %v", query, err)
	}
	return translation
}

func TestQuery_SaysWhetherTheClockShapesTheResult(t *testing.T) {
	b := newBench(t)
	for query, want := range map[string]bool{
		"SELECT id FROM staff": false,
		"SELECT id, current_timestamp() AS a, current_timestamp b FROM staff": false,
		"SELECT *, at AS again FROM (SELECT now() AS at)":                     false,
		"SELECT current_date() AS today":                                      true,
		"SELECT id FROM staff WHERE hired < now()":                            true,
		"SELECT 1 FROM (SELECT now() AS at) WHERE hour(at) = 3":               true,
		"SELECT now() AS at, year(at) AS y":                                   true,
		"SELECT to_json(struct(*)) AS j FROM (SELECT now() AS at)":            true,
		"SELECT id FROM staff WHERE hired < (SELECT now())":                   true,
		"SELECT id FROM staff WHERE hired IN (SELECT now())":                  true,
		"SELECT duckdb.today() AS d":                                          true,
	} {
		if got := b.mustTranslate(t, query).ReadsClock; got != want {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
}

func TestQuery_DescribesItsTimeWindows(t *testing.T) {
	translation := newBench(t).mustTranslate(t, "SELECT window.end, count(*) FROM events GROUP BY window(ts, '1 hour', '15 minutes', '1 minute')")
	from := translation.Tree.Get("from_table")
	want := []sparksql.TimeWindow{{Table: from.Text("alias"), Size: time.Hour, Slide: 15 * time.Minute, Offset: time.Minute}}
	if !reflect.DeepEqual(translation.Windows, want) {
		t.Errorf("got %+v, want %+v", translation.Windows, want)
	}
	items := from.List("subquery", "node", "select_list")
	if key := translation.Tree.List("group_expressions")[0].Name(); items[len(items)-2].Text("alias") != sparksql.TimeColumn ||
		!reflect.DeepEqual(key, []string{want[0].Table, sparksql.WindowColumn}) {
		t.Errorf("the time and the window are not plain columns in %s", translation.SQL)
	}
}

func TestQuery_KeepsCommonFormsPlain(t *testing.T) {
	b := newBench(t)
	got := b.mustTranslate(t, "SELECT k, max(v) AS m FROM events WHERE ts + INTERVAL 1 MINUTE >= '2024-01-01' AND v / 2 > 1 GROUP BY 1").SQL
	want := `SELECT t1."k" AS "k", max(t1."v") AS "m" FROM "events" AS t1 WHERE (((t1."ts" + to_microseconds(60000000)) >= CAST('2024-01-01 00:00:00+00' AS TIMESTAMPTZ)) ` +
		`AND ((CAST(t1."v" AS DOUBLE) / CAST('2' AS DOUBLE)) > CAST('1' AS DOUBLE))) GROUP BY t1."k"`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	parsing := b.mustTranslate(t, "SELECT p.*, p.a + 1 AS c FROM (SELECT from_json(j, 'a INT, b STRING, t TIMESTAMP') AS p FROM documents) WHERE p.a > 0")
	var kind, plan string
	if err := b.db.QueryRowContext(t.Context(), "EXPLAIN (FORMAT json) "+parsing.SQL).Scan(&kind, &plan); err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(plan, "json_transform("); n != 1 {
		t.Errorf("the JSON is parsed %d times in %s", n, plan)
	}
	if strings.Contains(parsing.SQL, "TRY(") {
		t.Errorf("one malformed row would make DuckDB go row by row in %s", parsing.SQL)
	}
}

func TestExpression_ReadsOneRowWithTheGivenClock(t *testing.T) {
	b := newBench(t)
	translator := sparksql.Translator{DB: b.db, TimeZone: "Asia/Tokyo", Clock: "TIMESTAMPTZ '2021-06-02 20:00:00+00'"}
	sql, typ, err := translator.Expression(t.Context(), lex(t, "HIRED = current_date AND exists(array(1, 3), x -> x = id)"), b.tables["staff"])
	if err != nil {
		t.Fatal(err)
	}
	var name string
	if err := b.db.QueryRowContext(t.Context(), "SELECT string_agg(name) FROM staff WHERE "+sql).Scan(&name); err != nil || name != "Cy" || typ.Kind != schema.Boolean {
		t.Errorf("got %q of type %s, %v; want Cy", name, typ, err)
	}
	for text, want := range map[string]string{
		"max(id) > 1":                "q.sql:1:1: max is an aggregate, which is not allowed here",
		"rank() OVER (ORDER BY id)":  "q.sql:1:1: rank is a window function, which is not allowed here",
		"id IN (SELECT id FROM t)":   "a subquery is not allowed here",
		"id) FROM staff WHERE (true": "expected the end but found )",
	} {
		if _, _, err := translator.Expression(t.Context(), lex(t, text), b.tables["staff"]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[1]s%.0[2]s", fmt.Sprint(i), fmt.Sprint(i+1))
	}
	return text.String()
}

func nest(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

func TestQuery_TakesLargeQueriesAndRefusesThosePastALimit(t *testing.T) {
	b := newBench(t)
	for _, query := range []string{
		"SELECT " + nest(90, "(", "id", ")") + " FROM staff",
		"SELECT " + nest(90, "replace(", "name", ", 'a', 'b')") + " FROM staff",
		"SELECT " + nest(25, "nullif(1 / ", "score", ", 0)") + " FROM staff",
		"SELECT " + nest(40, "CASE ", "id", " WHEN 1 THEN 2 WHEN 2 THEN 1 END") + " FROM staff",
		nest(90, "SELECT * FROM (", "SELECT 1", ")"),
		"SELECT id" + strings.Repeat(" + id", 200) + " FROM staff",
		"SELECT 1" + strings.Repeat(" UNION ALL SELECT 1", 200),
		"SELECT " + repeat(1000, "id + %[1]s, ") + "id FROM staff WHERE id IN (" + repeat(2000, "%[1]s, ") + "0)",
	} {
		if _, err := b.run(t, b.mustTranslate(t, query), false, false); err != nil {
			t.Errorf("%.100s: %v", query, err)
		}
	}
	script, err := lakeflow.Parse([]project.File{{Path: "f.sql", Text: "CREATE FUNCTION loop(x INT) RETURN loop(x); CREATE FUNCTION f0(x INT) RETURN x;" +
		repeat(40, "CREATE FUNCTION f%[2]s(x INT) RETURN f%[1]s(x) + f%[1]s(x);")}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	b.functions = script.Functions
	for query, want := range map[string]string{
		"SELECT " + nest(5000, "(", "1", ")"):                        "nested at most 100 deep",
		"SELECT * FROM " + nest(5000, "(", "staff", ")"):             "nested at most 100 deep",
		"SELECT " + nest(5000, "NOT ", "true", ""):                   "nested at most 100 deep",
		"SELECT 1" + strings.Repeat(" + 1", 5000):                    "operations can follow one another",
		"SELECT 1 FROM staff" + strings.Repeat(", staff", 5000):      "joins",
		"SELECT 1" + strings.Repeat(",1", 100_000):                   "at most 200000 tokens",
		"SELECT 1 AS a0" + repeat(60, ", a%[1]s + a%[1]s AS a%[2]s"): "grows too large",
		"SELECT f40(1)":  "grows too large",
		"SELECT loop(1)": "calls itself",
		"WITH c0 AS (SELECT 1 a)" + repeat(60, ", c%[2]s AS (SELECT *, * FROM c%[1]s)") + " SELECT 1 FROM c60":                        "grows too large",
		"WITH c0 AS (SELECT 1 a)" + repeat(60, ", c%[2]s AS (SELECT struct(a, a AS b) a FROM c%[1]s)") + " SELECT string(a) FROM c60": "grows too large",
	} {
		if _, err := b.translate(t, query, "UTC"); fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %.200v, want %s", query, err, want)
		}
	}
}
