package store

import "time"

// RunState is how far a run has come.
type RunState string

// Run is one triggered update of a pipeline, or one stretch of streaming. It
// spans the retries of its workflow.
type Run struct {
	ID         int64  `json:"id"`
	PipelineID int64  `json:"-"`
	WorkflowID string `json:"workflow_id"`
	Continuous bool   `json:"continuous"`
	// Overrides are settings for this run only.
	Overrides  map[string]string `json:"overrides,omitempty"`
	Refresh    *Refresh          `json:"refresh,omitempty"`
	State      RunState          `json:"state"`
	Error      string            `json:"error,omitempty"`
	StartedAt  time.Time         `json:"started_at"`
	FinishedAt *time.Time        `json:"finished_at,omitempty"`
}

// Refresh narrows a run to some tables, or rebuilds them from their sources.
type Refresh struct {
	// Tables are names as the pipeline's SQL would write them; none means all.
	Tables []string `json:"tables,omitempty"`
	// Full rebuilds the tables and all that is downstream of them.
	Full bool `json:"full,omitempty"`
	// Force rebuilds even if a source has lost history.
	Force bool `json:"force,omitempty"`
}
