package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"sluice/internal/localstack"
	"sluice/internal/store"
)

func TestCheck_NeedsNoStack(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	s.mentions(s.ok("check", "shop"), "no mistakes found in 2 datasets")
	s.mentions(s.ok("check", "shop", "--graph"), "orders", "-->")

	s.write("shop/more.sql", "CREATE VIEW a AS SELECT * FROM ordres;\nCREATE VIEW b AS SELECT '${nope}' AS x;")
	s.mentions(s.fails("check", "shop"), "more.sql:1:", "did you mean", "more.sql:2:", "nope")
	if entries, _ := os.ReadDir(s.home); len(entries) > 0 {
		t.Errorf("check left %v in the home", entries)
	}
}

func TestRun_FromNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	s.mentions(s.ok("run", "shop"), "default.orders", "positive", "shop completed")
	if _, running := localstack.Running(s.home); running {
		t.Fatal("the stack outlived the command")
	}

	// From here on one command holds the stack, and the others share it.
	holder := s.spawn("", "logs", "shop", "--follow")
	s.eventually("the log is printed", func() bool { return holder.stdout.String() != "" })
	s.expect(totals("shop"), "1,10")

	s.step("a second run reads only what is new", func(s shell) {
		s.ok("run", "shop")
		s.order("shop", 2, 5)
		s.ok("run", "./shop")
		s.expect(totals("shop"), "2,15")
	})
	s.step("a setting holds for one run, from the current folder", func(s shell) {
		s.write("extra/a.csv", "id,amount\n3,100\n")
		s.ok("run", "shop", "--set", "landing=extra")
		s.write("extra/b.csv", "id,amount\n4,1000\n")
		s.ok("run", "shop")
		s.expect(totals("shop"), "3,115")
	})
	s.step("a failure names flow, file and cause", func(s shell) {
		s.order("shop", 5, -7)
		s.mentions(s.fails("run", "shop"), "orders.sql:2", "0005.csv", "positive")
		s.mentions(s.ok("status", "shop"), "failed", "0005.csv")
		s.expect(totals("shop"), "3,115")
		s.must(os.Remove(filepath.Join(s.dir, "shop/landing/0005.csv")))
	})
	s.step("a refresh takes only the tables named", func(s shell) {
		s.order("shop", 6, 1)
		s.ok("run", "shop", "--refresh", "orders")
		s.expect("SELECT count(*) FROM shop.default.orders", "4")
		s.expect(totals("shop"), "3,115")
	})
	s.step("a full refresh rebuilds from the source", func(s shell) {
		s.ok("run", "shop", "--full-refresh", "--force")
		s.expect(totals("shop"), "3,16")
	})
	s.step("an unknown name gets a suggestion", func(s shell) {
		s.mentions(s.fails("run", "shpo"), "not found", "did you mean shop?")
	})
	s.leavesNothing(func() { holder.end(syscall.SIGINT) })
}

func TestRun_InterruptedAndKilledInMidLoad(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	want := s.landBacklog("shop")
	s.ok("deploy", "shop")

	run := s.spawn("", "run", "shop", slowly)
	s.midLoad("shop")
	if code := run.end(syscall.SIGINT); code != exitInterrupted {
		t.Fatalf("Ctrl-C gave the exit code %d:\n%s", code, run.output())
	}
	stopped := s.latest("shop")
	if stopped.State != store.RunStopped {
		t.Fatalf("after Ctrl-C the run is %s", stopped.State)
	}

	run = s.spawn("", "run", "shop", slowly)
	s.eventually("the second run begins", func() bool { return s.latest("shop").ID != stopped.ID })
	s.midLoad("shop")
	s.leavesNothing(func() { s.must(syscall.Kill(s.stack().PID, syscall.SIGKILL)) })
	if run.wait() == 0 {
		t.Fatalf("the run claims success:\n%s", run.output())
	}

	s.ok("run", "shop")
	s.expect(totals("shop"), want)
}
