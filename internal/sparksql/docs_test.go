package sparksql_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sluice/internal/sparksql/builtin"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/functions.md")

func TestDocs_HaveTheReferenceOfTheFunctionTable(t *testing.T) {
	const path, marker = "../../docs/functions.md", "<!-- Generated from here on: go test ./internal/sparksql -run TestDocs -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(page), marker)
	want := introduction + marker + builtin.Reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is out of date: run this test with -update", path)
	}
}

func TestCases_CallEveryFunction(t *testing.T) {
	// The guard answers these, and tests them.
	words := []string{"current_user", "session_user", "user", "is_account_group_member", "is_member"}
	for _, file := range readCases(t, "*/*.txt") {
		for _, c := range file.cases {
			if !strings.HasPrefix(c.answer, "refused") {
				words = append(words, regexp.MustCompile(`\w+`).FindAllString(strings.ToLower(c.text), -1)...)
			}
		}
	}
	for _, name := range builtin.Names() {
		if name[0] >= 'a' && name[0] <= 'z' && !slices.Contains(words, name) {
			t.Errorf("no case in testdata calls %s", name)
		}
	}
}
