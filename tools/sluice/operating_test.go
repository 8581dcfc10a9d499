package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sluice/internal/localstack/mailcatcher"
	"sluice/internal/stacktest"
)

const watchedShop = `on_failure:
  email: ops@example.com
  from: sluice@example.com
  server: secret('ops', 'smtp')
  max_lag: 20s
`

func TestOperating_HealthMetricsAndLogs(t *testing.T) {
	t.Parallel()
	s := newShell(t).newSite()
	wrong := s.with("SLUICE_LOG_LEVEL=loud", "SLUICE_WAREHOUSE=").fails("serve", "--postgres-connections=0")
	s.mentions(wrong, "SLUICE_LOG_LEVEL", "--warehouse", "--postgres-connections")
	service := s.serve()
	worker := s.with("SLUICE_LOG_FORMAT=json").spawn("", "worker", "--health-listen", "127.0.0.1:0")
	s.eventually("the worker is ready", func() bool { return strings.Contains(worker.output(), "worker ready") })
	probes := "http://" + regexp.MustCompile(`"health":"(\S+?)"`).FindStringSubmatch(worker.output())[1]

	s.write("desk/pipeline.yml", shopFile("desk"))
	s.write("desk/desk.sql", statefulSQL+`CREATE STREAMING TABLE asks (CONSTRAINT asked EXPECT (kind = 'ask') ON VIOLATION DROP ROW) AS SELECT * FROM STREAM events;`)
	s.write("desk/landing/1.csv", "id,kind,second\n1,ask,5\n1,answer,6\n2,ask,75\n")
	s.ok("start", "desk", "--set=landing="+filepath.Join(s.dir, "desk/landing"))
	s.eventually("the window has closed", func() bool {
		return strings.Contains(s.get(s.url+"/metrics", siteToken), `sluice_table_rows{pipeline="desk",table="desk.default.windows"} 1`)
	})
	s.expect("SELECT 1", "1")
	all := s.get(s.url+"/metrics", siteToken)
	s.mentions(all, `sluice_run_state{pipeline="desk",state="running"} 1`, `sluice_query_duration_seconds_count{outcome="ok"} 1`)
	for _, pattern := range []string{
		`flow_rows_read_total\{flow="[^"]*events",pipeline="desk"\} 3\n`, `expectation_violations_total\{.*expectation="asked".*\} 1\n`,
		`flow_lag_seconds\{`, `state_bytes\{.*windows"\} [1-9]`, `state_bytes\{.*\.events"\} 0\n`, `table_changed_timestamp_seconds\{`,
	} {
		if !regexp.MustCompile("sluice_" + pattern).MatchString(all) {
			t.Errorf("no %s in:\n%s", pattern, all)
		}
	}
	stranger := strings.TrimSpace(s.ok("user", "add", "stranger"))
	for want, got := range map[string]string{
		"^401 ": s.get(s.url+"/metrics", ""), "^200 ": s.get(s.url+"/metrics", stranger),
		"sluice_step_duration_seconds_count [1-9]": s.get(probes+"/metrics", ""),
	} {
		if !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, "desk") {
			t.Errorf("want %s and no name in:\n%s", want, got)
		}
	}

	answer := func(path, want string) {
		t.Helper()
		for _, process := range []string{s.url, probes} {
			s.eventually(path+" says "+want, func() bool { return s.get(process+path, "") == want })
		}
	}
	answer("/readyz", "200 ok")
	s.ok("stop", "desk")
	s.must(os.Rename(s.warehouse, s.warehouse+"-away"))
	answer("/readyz", "503 the warehouse does not answer")
	s.must(os.Rename(s.warehouse+"-away", s.warehouse))
	s.temporalServer.Stop()
	answer("/readyz", "503 Temporal does not answer")
	other := site{shell: s.shell, database: stacktest.Postgres(t)}
	other.inCatalog("DROP DATABASE " + s.inCatalog("SELECT current_database()") + " WITH (FORCE)")
	answer("/readyz", "503 the catalog database does not answer\nTemporal does not answer")
	answer("/healthz", "200 ok")

	if codes := []int{worker.end(syscall.SIGTERM), service.end(syscall.SIGTERM)}; slices.Max(codes) != 0 || slices.Min(codes) != 0 {
		t.Errorf("on SIGTERM they exited with %v:\n%s%s", codes, worker.output(), service.output())
	}
	for line := range strings.Lines(worker.output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is no JSON: %s", line)
		}
	}
}

func TestOperating_MailsWhenAStreamFailsOrHasNoWorker(t *testing.T) {
	t.Parallel()
	s := newShell(t).newSite()
	inbox := t.TempDir()
	catcher, err := mailcatcher.Start(inbox)
	s.must(err)
	defer catcher.Stop()
	var want []string
	hears := func(event string) {
		t.Helper()
		want = append(want, "Sluice pipeline shop: "+event)
		var subjects []string
		s.eventually("the mail says "+event, func() bool {
			mails, err := mailcatcher.List(inbox)
			s.must(err)
			subjects = nil
			for _, mail := range mails {
				if text, _ := os.ReadFile(mail.Path); strings.Contains(string(text), "987654321") {
					t.Fatalf("a mail quotes a row:\n%s", text)
				}
				subjects = append(subjects, mail.Subject)
			}
			return len(subjects) >= len(want)
		})
		if slices.Sort(subjects); !slices.Equal(subjects, slices.Sorted(slices.Values(want))) {
			t.Fatalf("got %q, want %q", subjects, want)
		}
	}
	s.serve()
	first := s.worker()
	s.putSecret("ops", "smtp", fmt.Sprint("smtp://", catcher.Address))
	s.shop("shop")
	s.write("shop/pipeline.yml", shopFile("shop")+watchedShop)
	s.ok("start", "shop", "--set=landing="+filepath.Join(s.dir, "shop/landing"))
	second := s.worker()
	first.end(syscall.SIGTERM)

	s.order("shop", 2, -987654321)
	hears("failed")
	s.becomes("shop", "failed")
	s.order("shop", 2, 1)
	s.ok("start", "shop")
	hears("recovered")
	second.end(syscall.SIGKILL)
	hears("behind")
	s.worker()
	hears("recovered")
}

func TestStop_AStreamWhileDevIsDown(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	dev := s.server("dev")
	s.ok("start", "shop")
	if got := s.get(s.stack().URL+"/readyz", ""); got != "200 ok" {
		t.Errorf("/readyz says %s", got)
	}
	if code := dev.end(syscall.SIGTERM); code != 0 {
		t.Fatalf("dev exited with %d:\n%s", code, dev.output())
	}
	stream := s.latest("shop")
	s.mentions(s.ok("stop", "shop"), "shop: stopped")

	s.server("dev")
	described, err := s.temporal().DescribeWorkflow(t.Context(), stream.WorkflowID, "")
	s.must(err)
	if latest := s.latest("shop"); latest.ID != stream.ID || latest.State != "stopped" || described.RawResponse.GetWorkflowExecutionInfo().GetCloseTime() == nil {
		t.Errorf("run %d is %s, and its workflow %s", latest.ID, latest.State, described.RawResponse.GetWorkflowExecutionInfo().GetStatus())
	}
}
