package project_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice/internal/option"
	"sluice/internal/project"
)

func bundleOf(path, text string) project.Bundle {
	return project.Bundle{Files: []project.File{{Path: path, Text: text}}}
}

// wantFindings checks that err has one line starting with each of want, in order.
func wantFindings(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", want)
	}
	got := strings.Split(err.Error(), "\n")
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
			t.Fatalf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
		}
	}
}

func TestBundle_Pipeline(t *testing.T) {
	got, err := bundleOf(project.PipelineFile, `
name: Orders
catalog: Shop
mode: continuous
schedule: {cron: "30 23 * * *"}
timezone: Asia/Kolkata
idle_timeout: 90s
parallelism: 4
configuration: {day: &day 2025-01-01, code: 007, rate: 1.50, again: *day, blank: , on: yes}
`).Pipeline()
	want := project.Pipeline{
		Name: "Orders", Catalog: "shop", Schema: "default", Continuous: true, TimeZone: "Asia/Kolkata",
		Schedule:        &project.Schedule{Cron: "30 23 * * *", TimeZone: "Asia/Kolkata"},
		Configuration:   map[string]string{"day": "2025-01-01", "code": "007", "rate": "1.50", "again": "2025-01-01", "blank": "", "on": "yes"},
		PublishInterval: 5 * time.Second, IdleTimeout: 90 * time.Second, Parallelism: 4,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestBundle_PipelineReportsEveryMistake(t *testing.T) {
	got, err := bundleOf(project.PipelineFile, `name: a/b
catalgo: shop
mode: fast
timezone: Mars/Olympus
publish_interval: 5
schedule: {cron: "0 0 2 * * ?", zone: UTC}
configuration: {a: [1], b: 1, b: 2}
parallelism: 65
`).Pipeline()
	wantFindings(t, err,
		"pipeline.yml:1:1: a pipeline needs the key catalog",
		`pipeline.yml:1:7: "a/b" cannot be a name`,
		"pipeline.yml:2:1: a pipeline has no key catalgo; did you mean catalog?",
		`pipeline.yml:3:7: mode is "fast"`,
		"pipeline.yml:4:11: there is no time zone",
		`pipeline.yml:5:19: "5" is not a length of time`,
		`pipeline.yml:6:18: cron "0 0 2 * * ?"`,
		"pipeline.yml:6:33: a schedule has no key zone; its keys are cron, timezone",
		"pipeline.yml:7:20: expected a single value",
		"pipeline.yml:7:31: b is given twice",
		`pipeline.yml:8:14: parallelism is "65"`)
	if got.TimeZone != "UTC" || got.Parallelism != 1 || got.Configuration["b"] == "" {
		t.Errorf("a check cannot go on with %+v", got)
	}
	for text, want := range map[string]string{
		"":                    "pipeline.yml: the file is empty",
		"a: 1\nb: c: d":       "pipeline.yml:2:1: this is not valid YAML",
		"- a":                 "pipeline.yml:1:1: a pipeline must be a mapping",
		"name: a\n---\nb: 1 ": "pipeline.yml: the file holds more than one",
	} {
		_, err := bundleOf(project.PipelineFile, text).Pipeline()
		wantFindings(t, err, want)
	}
}

func TestBundle_Job(t *testing.T) {
	got, err := bundleOf(project.JobFile, `
name: daily
schedule: {cron: "@daily"}
tasks:
  - {name: clean, pipeline: silver, depends_on: load}
  - {name: load, pipeline: bronze, retries: 2}
on_failure:
  email: [a@example.com, b@example.com]
  from: Sluice <jobs@example.com>
  server: secret('ops', 'smtp')
`).Job()
	want := project.Job{
		Name: "daily", Schedule: &project.Schedule{Cron: "@daily", TimeZone: "UTC"},
		Tasks: []project.Task{{Name: "clean", Pipeline: "silver", DependsOn: []string{"load"}}, {Name: "load", Pipeline: "bronze", Retries: 2}},
		OnFailure: &project.OnFailure{
			Email: []string{"a@example.com", "b@example.com"}, From: "Sluice <jobs@example.com>", Server: option.SecretRef{Scope: "ops", Key: "smtp"},
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestBundle_JobReportsEveryMistake(t *testing.T) {
	_, err := bundleOf(project.JobFile, `name: daily
tasks:
  - {name: first, pipeline: p, depends_on: [second]}
  - {name: second, pipeline: p, depends_on: [first, thirz]}
  - {name: third, pipeline: p, retries: -1}
  - {name: third}
on_failure: {email: nobody, from: a@example.com, server: "smtp://me:hunter2@host"}
`).Job()
	wantFindings(t, err,
		"job.yml:4:46: tasks depend on each other in a cycle: first -> second -> first",
		"job.yml:4:53: there is no task thirz; did you mean third?",
		"job.yml:5:41: retries must be",
		"job.yml:6:5: a task needs the key pipeline",
		"job.yml:6:5: there are two tasks named third",
		`job.yml:7:21: "nobody" is not one e-mail address`,
		"job.yml:7:58: server must name a secret")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a password shows in %v", err)
	}
}

func TestSchedule_Validate(t *testing.T) {
	for schedule, valid := range map[project.Schedule]bool{
		{Cron: "*/5 9-17 * * MON-FRI"}:           true,
		{Cron: "0 0 29 2 *", TimeZone: "Israel"}: true,
		{Cron: "0 0 30 2 *"}:                     false,
		{Cron: "0 0 1 * MON"}:                    false,
		{Cron: "TZ=UTC"}:                         false,
		{Cron: ""}:                               false,
		{Cron: "@daily", TimeZone: "Local"}:      false,
	} {
		if err := schedule.Validate(); (err == nil) != valid {
			t.Errorf("%+v: got %v, want valid = %t", schedule, err, valid)
		}
	}
}
