// Package workflows decides what runs when. It does no I/O.
//
// A pipeline's work is one long heartbeating activity, so a step costs no
// history event. The workflow owns the retries: it tells a crashed worker from
// a passing fault from the user's error, and shows the cause meanwhile.
//
// Temporal neither authenticates nor encrypts by default. So a workflow's input
// is a deployed name and nothing more, and its history holds names and counters
// only. All that matters is in the catalog: losing the history loses no data.
package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
)

// The names by which Temporal's clients reach the workflows.
const (
	TaskQueue    = "sluice"
	StatusQuery  = "status"
	PauseSignal  = "pause"
	ResumeSignal = "resume"
)

// The activities, which are the methods of activities.Activities.
const (
	processActivity    = "Process"
	shardActivity      = "Shard"
	recordActivity     = "Record"
	beginJobActivity   = "BeginJob"
	recordTaskActivity = "RecordTask"
	failJobActivity    = "FailJob"
)

// HandOver is the type of the error that an activity returns when its worker
// shuts down. It is no fault: another worker carries on at once.
const HandOver = "HandOver"

// State is how far a workflow or a task has come. The catalog uses the same words.
type State string

// The states. Only a task can be skipped.
const (
	Queued    State = "queued"
	Running   State = "running"
	Retrying  State = "retrying"
	Paused    State = "paused"
	Completed State = "completed"
	Failed    State = "failed"
	Stopped   State = "stopped"
	Skipped   State = "skipped"
)

// Status answers the status query.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Failures counts the attempts that have failed in a row; Cause is the last one's.
	Failures int              `json:"failures,omitempty"`
	Cause    string           `json:"cause,omitempty"`
	Tasks    map[string]State `json:"tasks,omitempty"`
}

// Result is what a completed run returns.
type Result struct {
	Run         int64 `json:"run"`
	RowsWritten int64 `json:"rows_written"`
}

// Input is a workflow's input, such as {"pipeline": "sales"}. It has no stricter
// type so that a mistake gets our message and not the JSON decoder's.
type Input any

// PipelineInput is the input of RunPipeline and StreamPipeline.
func PipelineInput(name string) Input { return map[string]any{"pipeline": name} }

// JobInput is the input of RunJob.
func JobInput(name string) Input { return map[string]any{"job": name} }

func nameIn(input Input, key string) (string, error) {
	fields, _ := input.(map[string]any)
	if name, _ := fields[key].(string); name != "" && len(fields) == 1 {
		return name, nil
	}
	message := fmt.Sprintf(`the input must be {"%s": "NAME"} and nothing more; settings and refreshes go through the sluice command`, key)
	return "", temporal.NewNonRetryableApplicationError(message, "BadInput", nil)
}
