package engine

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"sluice/internal/store"
)

// logInterval is how long a stream adds up its work for one line of the event log.
const logInterval = 5 * time.Second

// reporting is what status and the event log say of a flow.
type reporting struct {
	// reported is the progress that the catalog has.
	progress, reported store.FlowProgress
	// notice is a warning that status shows while the flow runs.
	notice                  string
	lastLogged, warnedAhead time.Time
}

func (f *flow) setState(state store.FlowState, message string) {
	f.progress.State, f.progress.Message = state, message
}

// warn may be called from any goroutine.
func (f *flow) warn(message string) {
	f.lane.log(store.Event{Level: store.Warn, Type: "flow_warning", Flow: f.Name, Message: message})
}

func (f *flow) count(counters store.Counters) {
	f.progress.Counters = f.progress.Plus(counters)
	if f.checkpoint.Unlogged != nil {
		counters = f.checkpoint.Unlogged.Plus(counters)
	}
	f.checkpoint.Unlogged = &counters
}

// addToCommit adds the flow's checkpoint, progress and event, if they are new.
func (f *flow) addToCommit() error {
	commit := &f.lane.commit
	if work := f.checkpoint.Unlogged; work != nil && f.target != nil && (!f.pass.continuous || time.Since(f.lastLogged) > logInterval) {
		f.lane.log(store.Event{
			Level: store.Info, Type: "flow_progress", Flow: f.Name, Details: progressDetails(f.progress.State, *work),
			Message: fmt.Sprintf("read %d rows, wrote %d, quarantined %d", work.Read, work.Written, work.Quarantined),
		})
		f.checkpoint.Unlogged, f.lastLogged, f.unsaved = nil, time.Now(), true
	}
	if f.unsaved && f.target != nil {
		state, err := json.Marshal(f.checkpoint)
		if err != nil {
			return fmt.Errorf("store the checkpoint of flow %s: %w", f.Name, err)
		}
		outline, err := f.newOutline()
		if err != nil {
			return fmt.Errorf("store the outline of flow %s: %w", f.Name, err)
		}
		commit.Flows = append(commit.Flows, store.FlowChange{Before: f.stored, State: state, Outline: outline, Ledger: f.ledger})
		f.stored.Sequence++
	}
	f.unsaved, f.ledger = false, nil

	if f.target != nil && f.Target.Sink == nil {
		rows := f.target.draft.Rows
		f.progress.TableRows = &rows
	}
	f.noteFreshness()
	if !f.pass.quiet && !reflect.DeepEqual(f.progress, f.reported) {
		commit.Progress, f.reported = append(commit.Progress, f.progress), f.progress
	}
	return nil
}

// flowProgress is the details of an event, under Lakeflow's names where it has any.
type flowProgress struct {
	Status  string `json:"status"`
	Metrics struct {
		Input     int64 `json:"num_input_rows"`
		Output    int64 `json:"num_output_rows"`
		Deleted   int64 `json:"num_deleted_rows"`
		Late      int64 `json:"num_late_rows"`
		Rewritten int64 `json:"num_rewritten_files"`
		Busy      int64 `json:"duration_ms"`
	} `json:"metrics"`
	Quality struct {
		Dropped      int64                    `json:"dropped_records"`
		Expectations []store.ExpectationCount `json:"expectations,omitempty"`
	} `json:"data_quality"`
}

func progressDetails(state store.FlowState, work store.Counters) json.RawMessage {
	p := flowProgress{Status: strings.ToUpper(string(state))}
	p.Metrics.Input, p.Metrics.Output, p.Metrics.Deleted = work.Read, work.Written, work.Deleted
	p.Metrics.Late, p.Metrics.Rewritten, p.Metrics.Busy = work.Late, work.FilesRewritten, work.Busy.Milliseconds()
	p.Quality.Dropped, p.Quality.Expectations = work.Quarantined, work.Expectations
	details, _ := json.Marshal(map[string]flowProgress{"flow_progress": p}) // plain data always marshals
	return details
}
