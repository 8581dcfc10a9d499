package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"sluice/examples"
	"sluice/internal/project"
)

func TestDevelop_FromTheStarterToARebuild(t *testing.T) {
	s, scratch := newShell(t), t.TempDir()
	edit := func(name, from, to string) {
		text, err := os.ReadFile(filepath.Join(s.dir, name))
		s.must(err)
		s.mentions(string(text), from)
		s.write(name, strings.Replace(string(text), from, to, 1))
	}
	s.write("taken/orders.sql", "mine")
	s.mentions(s.fails("init", "taken"), "orders.sql exists already")
	if entries, _ := os.ReadDir(filepath.Join(s.dir, "taken")); len(entries) != 1 {
		t.Errorf("a refused init left %v", entries)
	}

	s.mentions(s.ok("init", "My Sales"), "my_sales.gold.daily_sales")
	s.must(os.Rename(filepath.Join(s.dir, "My Sales"), filepath.Join(s.dir, "sales")))
	s.mentions(s.with("TMPDIR="+scratch).ok("test", "sales"), "1 test passed")
	for _, folder := range []string{scratch, s.home} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("the test left %v in %s", left, folder)
		}
	}
	s.mentions(s.fails("test", "sales", "nope"), "there is no test nope")

	s.server("dev")
	s.mentions(s.ok("plan", "sales"), "silver.orders     new")
	s.ok("run", "sales")
	s.expect("SELECT * FROM my_sales.gold.daily_sales ORDER BY 1", "2025-03-01,2,54.40 2025-03-02,2,25.75")
	s.mentions(s.ok("plan", "sales"), "No dataset changes")

	edit("sales/orders.sql", "lower(product)", "length(product)")
	failing := s.spawn("", "test", "sales", "orders")
	if failing.wait() != 1 {
		t.Errorf("the test passes on a changed query:\n%s", failing.output())
	}
	s.mentions(s.ok("plan", "sales"), "needs a rebuild  column product is STRING in the table but INT in the query",
		"downstream: gold.daily_sales", "sluice run sales --full-refresh=silver.orders\n")
	s.mentions(s.fails("deploy", "sales"), "nothing was deployed", "sluice run sales --full-refresh=silver.orders")

	s.ok("start", "my_sales")
	s.mentions(s.fails("run", "sales", "--full-refresh=silver.orders"), "nothing was deployed", "sluice stop my_sales")
	s.ok("stop", "my_sales")
	s.ok("run", "sales", "--full-refresh=silver.orders")
	s.expect("SELECT product FROM my_sales.silver.orders ORDER BY order_id", "6 6 3 6")

	stranger := s.with("SLUICE_TOKEN=" + strings.TrimSpace(s.ok("user", "add", "stranger")))
	if refusal := stranger.fails("plan", "sales"); strings.Contains(refusal, "product") {
		t.Errorf("a plan shows a stranger: %s", refusal)
	}
}

func TestExamples_PassTheirOwnTests(t *testing.T) {
	s := newShell(t)
	s.must(os.CopyFS(s.dir, examples.Files))
	s.must(fs.WalkDir(examples.Files, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Base(name) == project.PipelineFile {
			s.step(path.Dir(name), func(s shell) { s.ok("test", path.Dir(name)) })
		}
		return err
	}))
}
