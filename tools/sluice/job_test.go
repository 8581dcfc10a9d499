package main

import (
	"os"
	"path/filepath"
	"strings"

	"sluice/internal/localstack/mailcatcher"
	"sluice/internal/store"
	"sluice/tools/sluice/server"
)

const chainJob = `
name: chain
tasks:
  - {name: second, pipeline: downstream, depends_on: [first]}
  - {name: first, pipeline: upstream, retries: 1}
  - {name: aside, pipeline: apart}
on_failure:
  email: [ops@example.com]
  from: sluice@example.com
  server: secret('ops', 'smtp')
`

func runJob(s shell) {
	s.shop("upstream")
	s.shop("apart")
	s.write("downstream/pipeline.yml", "name: downstream\ncatalog: downstream\n")
	s.write("downstream/a.sql", "CREATE OR REFRESH MATERIALIZED VIEW totals AS SELECT n, amount * 2 AS amount FROM upstream.default.totals;")
	s.write("chain/job.yml", chainJob)
	s.putSecret("ops", "smtp", "smtp://"+s.stack().SMTPAddress)
	s.mentions(s.fails("deploy", "chain"), "upstream", "not deployed")
	for _, pipeline := range []string{"upstream", "apart", "downstream"} {
		s.ok("deploy", pipeline)
	}
	s.mentions(s.ok("run", "chain"), "chain completed")
	s.expect(totals("downstream"), "1,20")

	s.order("upstream", 2, -987654321)
	s.order("apart", 2, 1)
	s.mentions(s.fails("run", "chain"), "task first failed", "task second skipped")
	s.expect(totals("apart"), "2,11")
	if id := s.latest("upstream").WorkflowID; !strings.HasSuffix(id, "-first-2") {
		s.Errorf("the last try was %s, want the second", id)
	}
	mails, err := mailcatcher.List(filepath.Join(s.home, server.MailFolder))
	if err != nil || len(mails) != 1 || mails[0].Subject != "Sluice job chain failed" || mails[0].To[0] != "ops@example.com" {
		s.Fatalf("mails: %v, %v", mails, err)
	}
	if text, _ := os.ReadFile(mails[0].Path); !strings.Contains(string(text), "task first") || strings.Contains(string(text), "987654321") {
		s.Errorf("the mail reads:\n%s", text)
	}

	// A pause and a stop reach the task that is running.
	s.must(os.Remove(filepath.Join(s.dir, "upstream/landing/0002.csv")))
	s.landBacklog("upstream")
	s.ok("deploy", "upstream", slowly)
	run := s.spawn("", "run", "chain")
	s.becomes("upstream", store.RunRunning)
	s.ok("pause", "chain")
	s.becomes("upstream", store.RunPaused)
	s.mentions(s.ok("stop", "chain"), "stopped")
	if state := s.latest("upstream").State; state != store.RunStopped || run.wait() != 1 {
		s.Errorf("the task's run is %s, and the command said:\n%s", state, run.output())
	}
}

func runOnSchedule(s shell) {
	declared := shopFile("timed")
	s.shop("timed")
	s.write("timed/pipeline.yml", declared+"schedule: {cron: '30 23 29 2 *', timezone: Asia/Kolkata}\n")
	s.ok("deploy", "timed")
	s.mentions(s.ok("schedule", "list"), "timed", "-02-29 23:30:00 +05:30")

	s.ok("schedule", "trigger", "timed")
	s.reaches("timed", "1,10")
	s.ok("schedule", "pause", "timed")
	s.ok("deploy", "timed")
	s.mentions(s.ok("schedule", "list"), "paused")
	s.ok("schedule", "resume", "timed")
	s.mentions(s.ok("schedule", "list"), "23:30:00")

	s.write("timed/pipeline.yml", declared)
	s.ok("deploy", "timed")
	s.mentions(s.fails("schedule", "trigger", "timed"), "not found")
	s.mentions(s.fails("schedule", "timed", "--cron", "61 * * * *"), "61")
	s.mentions(s.fails("schedule", "timed", "--cron", "@daily", "--timezone", "Mars/Olympus"), "no time zone")

	s.order("timed", 2, 1)
	s.ok("schedule", "timed", "--cron", "@every 1s")
	s.ok("deploy", "timed") // a file with no schedule leaves a command's alone
	s.reaches("timed", "2,11")
	s.ok("schedule", "delete", "timed")
	if listing := s.ok("schedule", "list"); strings.Contains(listing, "timed") {
		s.Errorf("still listed:\n%s", listing)
	}
}
