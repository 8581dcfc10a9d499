//go:build conformance

package sparksql_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/judge"
)

var record = flag.String("record", "", "write Spark's answers into testdata/spark: for `new` cases, or for all")

type sparkCase struct {
	Query  string `json:"query"`
	Zone   string `json:"zone"`
	Named  bool   `json:"named"`
	Sorted bool   `json:"sorted"`
}

// TestConformanceSparkGivesTheRecordedAnswers needs Java 17 or later.
func TestConformanceSparkGivesTheRecordedAnswers(t *testing.T) {
	files := readCases(t, "spark/*.txt")
	asked := func(c testCase) bool { return *record != "new" || c.answer == "" }
	var cases []sparkCase
	for _, file := range files {
		for _, c := range file.cases {
			if query, named, sorted := c.query(); asked(c) {
				cases = append(cases, sparkCase{query, c.zone, named, sorted})
			}
		}
	}
	answers := askSpark(t, cases)
	for _, file := range files {
		for _, c := range file.cases {
			if !asked(c) {
				continue
			}
			answer := answers[0]
			switch answers = answers[1:]; {
			case answer == c.answer:
			case *record == "":
				t.Errorf("%s:%d: %s\n   Spark %s\nrecorded %s", file.path, c.line+1, c.text, answer, c.answer)
			case c.answer == "":
				file.lines[c.line] += "\n= " + answer
			default:
				file.lines[c.line+1] = "= " + answer
			}
		}
		if *record != "" {
			if err := os.WriteFile(file.path, []byte(strings.Join(file.lines, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func askSpark(t *testing.T, cases []sparkCase) []string {
	t.Helper()
	request, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	scratch := t.TempDir()
	answersPath := filepath.Join(scratch, "answers.json")
	command := exec.CommandContext(t.Context(), judge.Python(t, "pyspark==4.3.0"), "testdata/spark.py", "testdata/tables.sql", scratch, answersPath)
	command.Stdin, command.Env = bytes.NewReader(request), append(os.Environ(), "TZ=UTC", "SPARK_LOCAL_IP=127.0.0.1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("run Spark: %v\n%s", err, output[max(len(output)-4000, 0):])
	}
	content, err := os.ReadFile(answersPath)
	if err != nil {
		t.Fatal(err)
	}
	var answers []string
	if err := json.Unmarshal(content, &answers); err != nil || len(answers) != len(cases) {
		t.Fatalf("got %d answers for %d cases: %v", len(answers), len(cases), err)
	}
	return answers
}
