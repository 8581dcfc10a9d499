package catalog_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
	"sluice/catalog/query"
	"sluice/internal/stacktest"
)

func TestMain(m *testing.M) {
	query.RunChildIfAsked()
	stacktest.Main(m)
}

// matches compares an answer with what is wanted, in which ... stands for any text.
func matches(got, want string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, `.*`)
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(got)
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if !matches(got, want) {
		t.Errorf("%s\n got: %s\nwant: %s", what, got, want)
	}
}

var step = regexp.MustCompile(`(?m)^(\w+)> (.*)\n((?:[^#\n].*\n)*)`)

// TestScripts runs each file of testdata over HTTP, on a new catalogtest.Shop.
// A step is "user> statement" and the lines of its answer, up to a blank line.
// The user north is in north_team, and is never told a hidden name or value that
// the statement did not hold; others start with no grants.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			script, err := os.ReadFile(file)
			s := catalogtest.Start(t)
			s.Must(err)
			s.Shop()
			users := map[string]*client.Client{
				"admin": s.Admin, "north": s.User("north", "north_team"),
				"analyst": s.User("analyst", "analysts"), "engineer": s.User("engineer"),
			}
			for _, parts := range step.FindAllStringSubmatch(string(script), -1) {
				user, sql, want := parts[1], parts[2], strings.TrimSuffix(parts[3], "\n")
				got := s.Run(users[user], sql)
				expect(t, user+"> "+sql, got, want)
				told := strings.Count(got, catalogtest.Hidden) > strings.Count(strings.ToLower(sql), catalogtest.Hidden)
				if user == "north" && told {
					t.Errorf("%s\nleaked: %s", sql, got)
				}
			}
		})
	}
}
