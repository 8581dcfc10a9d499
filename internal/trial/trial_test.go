package trial_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"sluice/internal/project"
	"sluice/internal/trial"
)

// TestScripts takes each testdata/*.txtar for a pipeline's folder. A test in it must
// pass, unless a file of its name with .out says what it must report.
func TestScripts(t *testing.T) {
	scratch := t.TempDir()
	folders := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	scripts, err := filepath.Glob("testdata/*.txtar")
	check(t, err)
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".txtar")
		t.Run(name, func(t *testing.T) { runScript(t, script, filepath.Join(folders, name)) })
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func runScript(t *testing.T, script, dir string) {
	archive, err := txtar.ParseFile(script)
	check(t, err)
	files, err := txtar.FS(archive)
	check(t, err)
	check(t, os.CopyFS(dir, files))
	bundle, err := project.Load(dir)
	check(t, err)
	tests, err := project.TestFiles(dir)
	if err != nil || len(tests) == 0 {
		t.Fatal("no tests", err)
	}
	outcomes, err := trial.Run(t.Context(), bundle, tests)
	check(t, err)
	for i, test := range tests {
		want, _ := os.ReadFile(filepath.Join(dir, strings.TrimSuffix(test, ".yml")+".out"))
		got := ""
		if outcomes[i] != nil {
			got = outcomes[i].Error() + "\n"
		}
		if got != string(want) {
			t.Errorf("%s:\n--- got\n%s--- want\n%s", test, got, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
