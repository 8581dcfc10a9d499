package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestRestore_ABackupTakenWhileAStreamRuns(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	deploy := func(on *site, shop string) {
		on.write(shop+"/pipeline.yml", shopFile(shop)+"publish_interval: 50ms\n")
		on.ok("deploy", shop, "--set=landing="+filepath.Join(s.dir, shop, "landing"))
	}
	live := s.newSite()
	service, worker := live.serve(), live.worker()
	s.shop("shop")
	s.shop("later")
	deploy(live, "shop")
	live.putSecret("ops", "any", "value")
	live.ok("start", "shop")
	orders := 1
	order := func(on *site, count int) {
		for range count {
			orders++
			s.order("shop", orders, 10)
		}
		on.reaches("shop", fmt.Sprint(orders, ",", 10*orders))
		s.eventually("Delta has every order", func() bool { return on.deltaRows("shop.default.orders") == orders })
	}
	order(live, 2)

	orders++
	s.order("shop", orders, 10) // on its way during the dump
	dump := filepath.Join(s.dir, "catalog.dump")
	live.postgresTool("pg_dump", "--format=custom", "--file", dump)
	order(live, 3)
	deploy(live, "later")
	live.ok("run", "later")
	restored := s.newSite()
	s.copyLive(live.warehouse, restored.warehouse)
	live.mentions(live.fails("restore"), "a pipeline is running")
	worker.end(syscall.SIGKILL)
	service.end(syscall.SIGKILL)

	restored.postgresTool("pg_restore", "--no-owner", "--exit-on-error", dump)
	s.mentions(restored.with("SLUICE_SECRET_KEY="+strings.Repeat("A", 43)+"=").fails("restore"), "SLUICE_SECRET_KEY")
	needed := restored.inCatalog(`SELECT path FROM files WHERE removed_at IS NULL AND inline IS NULL`)
	s.must(os.Rename(filepath.Join(restored.warehouse, needed), filepath.Join(s.dir, "aside")))
	s.mentions(restored.fails("restore"), "lacks 1 of", needed)
	s.must(os.Rename(filepath.Join(s.dir, "aside"), filepath.Join(restored.warehouse, needed)))
	if first := restored.ok("restore"); strings.Contains(first, "removed 0 ") || !strings.Contains(first, "later/default/orders-") {
		t.Errorf("the copy was not ahead of the dump:\n%s", first)
	}
	s.mentions(restored.ok("restore"), "removed 0 ")

	restored.serve()
	if rows := restored.deltaRows("shop.default.orders"); rows < 3 || rows > 4 {
		t.Errorf("Delta has %d orders, but the dump had 3 or 4", rows)
	}
	restored.worker()
	order(restored, 2)
	deploy(restored, "later")
	restored.ok("run", "later")
	if rows := restored.deltaRows("later.default.orders"); rows != 1 {
		t.Errorf("a table made again has %d rows in Delta", rows)
	}
}

// copyLive copies a folder in which temporary files come and go.
func (s shell) copyLive(from, to string) {
	s.must(fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, os.MkdirAll(filepath.Join(to, name), 0o755))
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, os.WriteFile(filepath.Join(to, name), data, 0o644))
	}))
}

// deltaRows replays a table's Delta log, and counts the rows of its live files.
func (s *site) deltaRows(table string) (rows int) {
	s.Helper()
	folder := filepath.Join(s.warehouse, s.inCatalog(
		`SELECT location FROM objects o JOIN datasets d USING (id) JOIN tables t ON t.id = d.table_id WHERE o.name = '`+table+`'`))
	commits, _ := filepath.Glob(filepath.Join(folder, "_delta_log", "0*.json"))
	live := map[string]string{}
	for number, commit := range commits {
		if filepath.Base(commit) != fmt.Sprintf("%020d.json", number) {
			s.Fatalf("the log of %s has a gap before %s", table, commit)
		}
		text, err := os.ReadFile(commit)
		s.must(err)
		for line := range strings.Lines(string(text)) {
			var action struct{ Add, Remove *struct{ Path, Stats string } }
			s.must(json.Unmarshal([]byte(line), &action))
			if action.Add != nil {
				live[action.Add.Path] = action.Add.Stats
			} else if action.Remove != nil {
				delete(live, action.Remove.Path)
			}
		}
	}
	for name, text := range live {
		var stats struct{ NumRecords int }
		_, missing := os.Stat(filepath.Join(folder, name))
		s.must(errors.Join(missing, json.Unmarshal([]byte(text), &stats)))
		rows += stats.NumRecords
	}
	return rows
}
