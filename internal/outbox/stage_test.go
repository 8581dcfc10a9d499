package outbox

import (
	"database/sql"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sink"
	"sluice/internal/store"
)

func openDuck(t *testing.T) *sql.DB {
	db, err := duck.Open(t.Context(), duck.Config{TimeZone: "Asia/Kolkata"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func stage(t *testing.T, db *sql.DB, query string) (batches []store.OutboxBatch, rows []sink.Row) {
	t.Helper()
	columns, err := duck.Describe(t.Context(), db, query)
	if err != nil {
		t.Fatal(err)
	}
	batches, count, err := Stage(t.Context(), db, 1, query, columns)
	if err != nil {
		t.Fatal(err)
	}
	for _, batch := range batches {
		unpacked, err := unpack("out", store.OutboxEntry{OutboxBatch: batch})
		if err != nil || len(unpacked) != batch.Unsent {
			t.Fatalf("a batch of %d rows unpacks to %d, %v", batch.Unsent, len(unpacked), err)
		}
		rows = append(rows, unpacked...)
	}
	if int(count) != len(rows) {
		t.Fatalf("counted %d rows of %d", count, len(rows))
	}
	return batches, rows
}

func TestStage_ValuesArriveExactly(t *testing.T) {
	cases, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	db := openDuck(t)
	template, _ := sink.ParseText("test", "{{.v}}")
	for line := range strings.Lines(string(cases)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		parts := strings.Split(strings.TrimSuffix(line, "\n")+" ", " | ")
		t.Run(parts[0], func(t *testing.T) {
			_, rows := stage(t, db, "SELECT "+parts[0]+` AS v, 1 AS "a""b"`)
			if got, want := rows[0].JSON(), `{"v":`+parts[1]+`,"a\"b":1}`; string(got) != want || !json.Valid(got) {
				t.Errorf("JSON is %s, want %s", got, want)
			}
			fields, err := rows[0].Fields(nil)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := template.Render(fields); got != strings.TrimSpace(parts[2]) || err != nil {
				t.Errorf("template shows %q, %v; want %q", got, err, parts[2])
			}
		})
	}
}

func TestStage_BatchesAreBoundedAndInOrder(t *testing.T) {
	db := openDuck(t)
	for query, want := range map[string]int{
		"SELECT range AS n FROM range(0)":                                   0,
		"SELECT range AS n, chr(10) || chr(0) AS text FROM range(200000)":   49,
		"SELECT range AS n, repeat('x', 600000) AS text FROM range(5) -- c": 3,
	} {
		batches, rows := stage(t, db, query)
		if len(batches) != want {
			t.Errorf("%s: %d batches, want %d", query, len(batches), want)
		}
		for i, row := range rows {
			if string(row.Cell("n")) != strconv.Itoa(i) {
				t.Fatalf("%s: row %d is %s", query, i, row.Cell("n"))
			}
		}
	}
}

func TestStage_ALateErrorIsTheUsersAndStagesNothing(t *testing.T) {
	query := "SELECT CAST(CASE WHEN range = 150000 THEN 'x' ELSE '1' END AS INT) AS n FROM range(200000)"
	batches, _, err := Stage(t.Context(), openDuck(t), 1, query, schema.Columns{{Name: "n", Type: schema.Of(schema.Integer)}})
	if batches != nil || fault.ClassOf(err) != fault.User {
		t.Errorf("got %d batches and %v", len(batches), err)
	}
}
