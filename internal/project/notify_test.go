package project_test

import (
	"testing"
	"time"

	"sluice/internal/project"
)

func TestBundle_PipelineOnFailure(t *testing.T) {
	read := func(value string) (project.Pipeline, error) {
		return bundleOf(project.PipelineFile, "name: p\ncatalog: c\non_failure:\n"+value).Pipeline()
	}
	got, err := read("  webhook: secret('ops', 'hook')\n")
	if err != nil || got.OnFailure.Webhook.Key != "hook" || got.OnFailure.MaxLag != 5*time.Minute {
		t.Errorf("got %+v, %v", got.OnFailure, err)
	}
	_, err = read("  webhook: https://example.com/hunter2\n  max_lag: 2s\n  email: a@example.com\n  from: b@example.com\n")
	wantFindings(t, err,
		"pipeline.yml:4:3: on_failure needs the key server",
		"pipeline.yml:4:12: webhook must name a secret",
		"pipeline.yml:5:12: max_lag must be at least 15s")
}
