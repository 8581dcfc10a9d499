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
	s.write("shop/later.sql", "CREATE MATERIALIZED VIEW later AS SELECT count(*) AS n FROM late")
	s.server("dev")
	s.mentions(s.ok("run", "shop"), "but skipped default.late, default.later\n")
	s.mentions(s.ok("status"), "ended with 2 of 4 skipped")

	s.ok("start", "shop")
	s.order("shop", 2, -7)
	s.eventually("a flow fails", func() bool { return len(flowsIn("failed", s.latest("shop"))) > 0 })
	s.mentions(s.ok("status", "shop"), "): 1 of 4 flows failed, the rest running\n")
	s.mentions(s.ok("status"), "1 of 4 flows failed")

	// Orders are there, so a view that waits for the empty source leaves work undone.
	s.ok("stop", "shop")
	s.order("shop", 2, 7)
	s.write("shop/both.sql", "CREATE MATERIALIZED VIEW matched AS SELECT o.id FROM orders o LEFT JOIN late l ON o.id = l.id")
	s.mentions(s.fails("run", "shop"), "default.matched is not up to date")
}
