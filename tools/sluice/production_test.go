package main

import (
	"crypto/rand"
	"encoding/base64"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sluice/internal/access"
	"sluice/internal/stacktest"
)

func TestProduction_WorkersTakeOverFromEachOther(t *testing.T) {
	warehouse, token, key := stacktest.S3(t)+"/warehouse", access.NewToken(), make([]byte, 32)
	rand.Read(key)
	s := newShell(t)
	servers := s.with("SLUICE_DATABASE_URL="+stacktest.Postgres(t), "TEMPORAL_ADDRESS="+stacktest.Temporal(t),
		"SLUICE_WAREHOUSE="+warehouse, "SLUICE_ADMIN_TOKEN="+token, "SLUICE_SECRET_KEY="+base64.StdEncoding.EncodeToString(key))
	start := func(args ...string) *process { return servers.server(append(args, "--scratch-dir", t.TempDir())...) }

	checked := servers.with("SLUICE_SCRATCH_DIR=" + t.TempDir())
	s.mentions(checked.fails("worker", "--temporal-namespace", "nope"), "namespace nope")
	s.mentions(checked.fails("worker", "--warehouse", "s3://no-such-bucket/x"), "use the warehouse")
	s.mentions(checked.fails("worker", "--temporal-tls-cert", "missing.pem"), "client certificate")
	s.mentions(checked.with("SLUICE_SECRET_KEY=short").fails("worker"), "SLUICE_SECRET_KEY")
	s.mentions(checked.with("SLUICE_MEMORY_MIB=lots").fails("worker"), "SLUICE_MEMORY_MIB")

	service := start("serve", "--listen", "127.0.0.1:0", "--listen-postgres", "127.0.0.1:0")
	s = s.with("SLUICE_URL=http://"+regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(service.output())[1], "SLUICE_TOKEN="+token)
	s.shop("shop")
	s.mentions(s.fails("deploy", "shop"), "relative")
	landing := "--set=landing=" + filepath.Join(s.dir, "shop", "landing")
	s.ok("deploy", "shop", landing, slowly)

	want := s.landBacklog("shop")
	run := s.spawn("", "run", "shop")
	s.eventually("the run says what it waits for", func() bool { return strings.Contains(run.output(), "waiting for a worker") })
	first := start("worker")
	s.midLoad("shop")
	first.end(syscall.SIGKILL)
	s.ok("deploy", "shop", landing)
	second := start("worker")
	if run.wait() != 0 || s.latest("shop").Attempt < 2 {
		t.Fatalf("after %d attempts:\n%s", s.latest("shop").Attempt, run.output())
	}
	s.expect(totals("shop"), want)

	s.ok("start", "shop")
	start("worker")
	if code := second.end(syscall.SIGTERM); code != 0 {
		t.Errorf("the worker exited with %d:\n%s", code, second.output())
	}
	s.order("shop", backlog+1, 1)
	s.reaches("shop", "2001,2001001")
	s.ok("stop", "shop")
	if code := service.end(syscall.SIGTERM); code != 0 {
		t.Errorf("the service exited with %d:\n%s", code, service.output())
	}
}
