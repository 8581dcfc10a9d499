//go:build conformance

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"testing"

	"sluice/internal/judge"
)

// TestConformanceConsole drives the console in Chromium, by testdata/console.py.
func TestConformanceConsole(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install Chromium: %v", err)
	}
	python := judge.Python(t, "playwright==1.66.1")
	// It stands for both a language model and a webhook that refuses every row.
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hook" {
			http.Error(w, "not wanted", http.StatusBadRequest)
			return
		}
		const reply = "```sql\nSELECT any_value(city_name) AS city FROM transportation.gold.fact_trips_surat\n```"
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"finish_reason": "stop", "message": map[string]string{"role": "assistant", "content": reply}}}})
	}))
	defer outside.Close()

	s := newShell(t)
	dev := s.with("SLUICE_ASK_URL="+outside.URL, "SLUICE_ASK_MODEL=scripted").server("dev")
	s.ok("demo", "--once")
	s.write("notes/pipeline.yml", "{name: notes, catalog: notes, schema: main}")
	s.write("notes/rows/1.csv", "id,note\n1,<img src=x onerror=alert(1)>\n")
	s.write("notes/notes.sql", `CREATE STREAMING TABLE notes COMMENT '<b>bold</b>' AS SELECT * FROM STREAM read_files('./rows', format => 'csv', header => true);
CREATE MATERIALIZED VIEW checked (CONSTRAINT plain EXPECT (note NOT LIKE '<%') ON VIOLATION FAIL UPDATE) AS SELECT id, note FROM notes;
CREATE SINK hook TYPE webhook OPTIONS (url => '`+outside.URL+`/hook');
CREATE FLOW send AS INSERT INTO hook BY NAME SELECT id, note FROM STREAM notes;`)
	s.ok("deploy", "./notes")

	address := regexp.MustCompile(`http\S+/#/sign-in/\w+`).FindString(dev.output())
	revenue := s.result("SELECT sum(sales_amt) FROM transportation.gold.fact_trips_surat")
	if output, err := exec.CommandContext(t.Context(), python, "testdata/console.py", chromium, address, revenue).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
