package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/worker"
)

// A workflow that is running during an upgrade is replayed by the new code. If
// this test fails, guard the change with workflow.GetVersion; keep the old
// histories, and add one with `temporal workflow show --output json`.
func TestWorkflows_ReplayRecordedHistories(t *testing.T) {
	histories, err := filepath.Glob("testdata/*.json")
	if err != nil || len(histories) == 0 {
		t.Fatalf("no histories: %v", err)
	}
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflow(RunPipeline)
	replayer.RegisterWorkflow(StreamPipeline)
	replayer.RegisterWorkflow(RunJob)
	for _, history := range histories {
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(slog.New(slog.DiscardHandler), history); err != nil {
			t.Errorf("%s: %v", history, err)
		}
	}
}
