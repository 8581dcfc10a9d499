package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestStatus_ShowsSkippedAndFailedFlows(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	s.write("shop/late.sql", "CREATE STREAMING TABLE late AS SELECT * FROM STREAM read_files('late', format => 'csv')")
	s.must(os.Mkdir(filepath.Join(s.dir, "shop/late"), 0o755))
	s.server("dev")
	s.mentions(s.ok("run", "shop"), "but skipped default.late\n")
	s.mentions(s.ok("status"), "ended with 1 of 3 skipped")

	s.ok("start", "shop")
	s.order("shop", 2, -7)
	s.eventually("a flow fails", func() bool { return len(flowsIn("failed", s.latest("shop"))) > 0 })
	s.mentions(s.ok("status", "shop"), "): 1 of 3 flows failed, the rest running\n")
	s.mentions(s.ok("status"), "1 of 3 flows failed")
}
