package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/store"
	"sluice/workflows"
)

// startWorkflow starts one as any of Temporal's own clients would.
func (s shell) startWorkflow(id, kind string, input ...any) client.WorkflowRun {
	s.Helper()
	run, err := s.temporal().ExecuteWorkflow(s.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "sluice"}, kind, input...)
	s.must(err)
	return run
}

func (s shell) workflowState(id string) workflows.State {
	s.Helper()
	answer, err := s.temporal().QueryWorkflow(s.Context(), id, "", "status")
	s.must(err)
	var status workflows.Status
	s.must(answer.Get(&status))
	return status.State
}

func (s shell) history(id string) string {
	s.Helper()
	var text strings.Builder
	for events := s.temporal().GetWorkflowHistory(s.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		s.must(err)
		text.WriteString(event.String())
	}
	return text.String()
}

func TestDev_Workflows(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	dev := s.server("dev")
	s.mentions(s.ok("env"), "export SLUICE_URL="+s.stack().URL, "TEMPORAL_CLI_ADDRESS=", "KAFKA_BROKERS=")
	s.mentions(s.fails("dev"), "already running")

	s.step("a stream is started, paused, resumed and stopped", steerStream)
	s.step("Temporal's clients steer a stream too", steerFromTemporal)
	s.step("bad input fails clearly", refuseBadInput)
	s.step("overrides are used once, and rows stay out of the history", keepOverridesAndRows)
	s.step("a job", runJob)
	s.step("a schedule", runOnSchedule)
	s.step("others need a grant", refuseOthers)
	s.leavesNothing(func() {
		if code := dev.end(syscall.SIGTERM); code != 0 {
			t.Errorf("dev exited with %d:\n%s", code, dev.output())
		}
	})
}

func steerStream(s shell) {
	s.shop("live")
	s.ok("start", "live")
	s.reaches("live", "1,10")
	s.order("live", 2, 1)
	s.reaches("live", "2,11")
	s.mentions(s.ok("start", "live"), "already started")
	s.mentions(s.fails("run", "live"), "already running", s.latest("live").WorkflowID)

	s.mentions(s.ok("pause", "live"), "paused")
	s.order("live", 3, 1)
	if state := s.workflowState(s.latest("live").WorkflowID); state != workflows.Paused {
		s.Errorf("the status query says %s", state)
	}
	s.expect(totals("live"), "2,11")
	s.ok("resume", "live")
	s.reaches("live", "3,12")

	s.mentions(s.ok("stop", "live"), "stopped")
	s.mentions(s.ok("stop", "live"), "not running")
	s.ok("run", "live")
	s.expect(totals("live"), "3,12")

	s.order("live", 4, -1)
	if start := s.spawn("", "start", "live"); start.wait() != 0 { // unless the first step was slow
		s.mentions(start.stderr.String(), "0004.csv", "positive")
	}
	s.eventually("status names the failure", func() bool { return strings.Contains(s.ok("status", "live"), "0004.csv") })
	s.ok("stop", "live")
}

func steerFromTemporal(s shell) {
	s.shop("outside")
	s.ok("deploy", "outside")
	input, ctx := map[string]string{"pipeline": "outside"}, s.Context()
	first := s.startWorkflow("first", "StreamPipeline", input)
	s.reaches("outside", "1,10")

	s.mentions(fmt.Sprint(s.startWorkflow("second", "StreamPipeline", input).Get(ctx, nil)), "already running in workflow first")
	s.order("outside", 2, 1)
	s.reaches("outside", "2,11")

	s.must(s.temporal().SignalWorkflow(ctx, "first", "", "pause", nil))
	s.becomes("outside", store.RunPaused)
	s.must(s.temporal().CancelWorkflow(ctx, "first", ""))
	if err := first.Get(ctx, nil); !temporal.IsCanceledError(err) {
		s.Errorf("a cancelled stream ended with %v", err)
	}

	// A terminated workflow records nothing, yet neither shows as running nor blocks the next.
	s.startWorkflow("third", "StreamPipeline", input)
	s.becomes("outside", store.RunRunning)
	s.must(s.temporal().TerminateWorkflow(ctx, "third", "", "test"))
	s.order("outside", 3, 1)
	s.must(s.startWorkflow("fourth", "RunPipeline", input).Get(ctx, nil))
	s.expect(totals("outside"), "3,12")
	s.startWorkflow("fifth", "StreamPipeline", input)
	s.becomes("outside", store.RunRunning)
	s.must(s.temporal().TerminateWorkflow(ctx, "fifth", "", "test"))
	s.becomes("outside", store.RunStopped)
}

func refuseBadInput(s shell) {
	s.shop("plain")
	s.ok("deploy", "plain")
	for i, c := range []struct {
		kind  string
		input []any
		want  string
	}{
		{"RunPipeline", nil, `must be {"pipeline": "NAME"}`},
		{"RunPipeline", []any{"plain"}, `must be {"pipeline": "NAME"}`},
		{"RunPipeline", []any{map[string]any{"pipeline": "plain", "full_refresh": true}}, "nothing more"},
		{"StreamPipeline", []any{map[string]any{"pipeline": "nope"}}, `named "nope" is deployed`},
		{"RunJob", []any{map[string]any{"job": "plain"}}, "start RunPipeline"},
	} {
		s.mentions(fmt.Sprint(s.startWorkflow(fmt.Sprint("bad-", i), c.kind, c.input...).Get(s.Context(), nil)), c.want)
	}
}

func keepOverridesAndRows(s shell) {
	s.shop("private")
	s.write("elsewhere/a.csv", "id,amount\n7,-987654321\n")
	s.mentions(s.fails("run", "private", "--set", "landing=elsewhere"), "987654321")
	id := s.latest("private").WorkflowID
	s.mentions(fmt.Sprint(s.temporal().GetWorkflow(s.Context(), id, "").Get(s.Context(), nil)), "orders.sql", "positive")
	if history := s.history(id); strings.Contains(history, "987654321") || strings.Contains(history, "elsewhere") {
		s.Errorf("the history holds a row or a setting:\n%s", history)
	}
	s.must(s.startWorkflow(id, "RunPipeline", map[string]string{"pipeline": "private"}).Get(s.Context(), nil))
	s.expect(totals("private"), "1,10")
}

func refuseOthers(s shell) {
	s.shop("guarded")
	s.order("guarded", 2, -987654321)
	s.ok("deploy", "guarded")
	other := s.with("SLUICE_TOKEN=" + strings.TrimSpace(s.ok("user", "add", "operator")))
	other.mentions(other.fails("status", "guarded/"), "not found")
	if listing := other.ok("status"); strings.Contains(listing, "guarded") {
		s.Errorf("a user with no grant sees:\n%s", listing)
	}
	s.ok("sql", "GRANT REFRESH ON PIPELINE guarded TO operator")
	other.dir = s.TempDir() // so that the name is no folder
	other.mentions(other.fails("run", "guarded", "--full-refresh"), "permission denied")
	other.mentions(other.fails("run", "guarded", "--set", "landing=/tmp"), "permission denied")
	other.mentions(other.fails("logs", "guarded"), "permission denied")
	seen := other.fails("run", "guarded") + other.ok("status", "guarded", "--json")
	if !strings.Contains(seen, "only the owner") || strings.Contains(seen, "987654321") {
		s.Errorf("a user who may only run the pipeline sees:\n%s", seen)
	}
}

func TestDev_StreamsAndSchedulesOutliveAKill(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	dev := s.server("dev")
	s.ok("start", "shop")
	s.reaches("shop", "1,10")
	s.leavesNothing(func() { dev.end(syscall.SIGKILL) })

	s.order("shop", 2, 1)
	s.mentions(s.ok("status", "shop"), "suspended")
	s.expect(totals("shop"), "1,10")
	s.shop("nightly")
	s.write("nightly/pipeline.yml", shopFile("nightly")+"schedule: {cron: '0 0 29 2 *'}\n")
	s.ok("deploy", "nightly")

	s.server("dev")
	s.reaches("shop", "2,11")
	s.mentions(s.ok("schedule", "list"), "nightly", "-02-29 00:00:00")
}
