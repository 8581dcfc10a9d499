package project_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/project"
)

func load(t *testing.T, files map[string]string) (project.Bundle, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	return project.Load(".")
}

func paths(files []project.File) string {
	var names []string
	for _, file := range files {
		names = append(names, file.Path)
	}
	return strings.Join(names, " ")
}

func TestLoad_TakesOnlyTheDefinition(t *testing.T) {
	files := map[string]string{"landing/huge.csv": strings.Repeat("\xff", 5<<20)}
	for name := range strings.FieldsSeq("pipeline.yml z.sql gold/A.SQL gold/tests/b.sql mail/a.html b.tmpl dashboards/d.yml " +
		"tests/t.sql tests/t.yml other.yml .git/h.sql .#z.sql nested/pipeline.yml nested/n.sql daily/job.yml daily/j.sql") {
		files[name] = ""
	}
	bundle, err := load(t, files)
	if want := "b.tmpl dashboards/d.yml gold/A.SQL gold/tests/b.sql mail/a.html pipeline.yml z.sql"; err != nil || paths(bundle.Files) != want {
		t.Fatalf("got %s, %v; want %s", paths(bundle.Files), err, want)
	}
	if got, want := paths(bundle.SQL()), "gold/A.SQL gold/tests/b.sql z.sql"; got != want {
		t.Errorf("got SQL %s, want %s", got, want)
	}
	if _, ok := bundle.File("./mail/a.html"); !ok || bundle.IsJob() || !filepath.IsAbs(bundle.Dir) {
		t.Errorf("got %+v", bundle)
	}
	if job, err := project.Load("daily"); err != nil || !job.IsJob() || paths(job.Files) != "job.yml" {
		t.Errorf("got %+v, %v; want a job", job, err)
	}
}

func TestLoad_ReadsWindowsFilesAlike(t *testing.T) {
	bundle, err := load(t, map[string]string{
		"pipeline.yml": "é\n", "bom.sql": "\xef\xbb\xbfé\r\n",
		"le.sql": "\xff\xfe\xe9\x00\r\x00\n\x00", "be.sql": "\xfe\xff\x00\xe9\x00\n",
	})
	if err != nil || len(bundle.Files) != 4 || slices.ContainsFunc(bundle.Files, func(f project.File) bool { return f.Text != "é\n" }) {
		t.Errorf("got %q, %v", bundle.Files, err)
	}
}

func TestLoad_Refusals(t *testing.T) {
	large := strings.Repeat(" ", 4<<20)
	for want, files := range map[string]map[string]string{
		"not a folder with a pipeline.yml": {"pipeline.yaml": ""},
		"both a pipeline.yml and a job":    {"pipeline.yml": "", "job.yml": ""},
		"a.sql: this file is not UTF-8":    {"pipeline.yml": "", "a.sql": "'S\xe3o'"},
		"a.sql is over the limit of 4 MiB": {"pipeline.yml": "", "a.sql": large + " "},
		"or 16 MiB":                        {"pipeline.yml": " ", "a.sql": large, "b.sql": large, "c.sql": large, "d.sql": large},
	} {
		if _, err := load(t, files); fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
