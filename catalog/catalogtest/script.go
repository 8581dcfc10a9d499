package catalogtest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Matches compares an answer with what is wanted, in which ... stands for any text.
func Matches(got, want string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, `.*`)
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(got)
}

// Expect fails a test unless an answer Matches.
func Expect(t *testing.T, what, got, want string) {
	t.Helper()
	if !Matches(got, want) {
		t.Errorf("%s\n got: %s\nwant: %s", what, got, want)
	}
}

var step = regexp.MustCompile(`(?m)^(\w+)> (.*(?:\n\t.*)*)\n((?:[^#\n].*\n)*)`)

// Scripts runs each file testdata/*.txt through a door that open makes for it.
// A step is "user> statement", which lines that start with a tab continue, and
// the lines of its answer up to a blank line. The user north must never be told
// a hidden name or value that the statement did not hold.
func Scripts(t *testing.T, open func(*testing.T) (run func(user, sql string) string)) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			script, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			run := open(t)
			for _, parts := range step.FindAllStringSubmatch(string(script), -1) {
				user, sql, want := parts[1], parts[2], strings.TrimSuffix(parts[3], "\n")
				got := run(user, sql)
				if !Matches(got, want) {
					t.Errorf("%s> %s\n got: %s\nwant: %s", user, sql, got, want)
				}
				if user == "north" && strings.Count(got, Hidden) > strings.Count(strings.ToLower(sql), Hidden) {
					t.Errorf("%s\nleaked: %s", sql, got)
				}
			}
		})
	}
}
