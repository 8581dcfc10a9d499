package incident

import (
	"fmt"
	"strings"
	"time"

	"sluice/internal/store"
)

// Condition is a pipeline's health.
type Condition string

// The conditions. One that is unclear leaves an incident as it is, open or not.
const (
	unclear   Condition = ""
	Recovered Condition = "recovered"
	Behind    Condition = "behind"
	Failed    Condition = "failed"
)

// follows reports whether the condition is news after the last that was announced.
func (c Condition) follows(last Condition) bool {
	switch c {
	case Failed:
		return last != Failed
	case Behind:
		return last != Failed && last != Behind
	default:
		return c == Recovered && (last == Failed || last == Behind)
	}
}

// sighting is a pipeline's latest run at one instant.
type sighting struct {
	at    time.Time
	run   store.Run
	flows []store.FlowProgress
}

// streaming reports whether the pipeline is meant to be keeping up.
func (s sighting) streaming() bool {
	return s.run.Continuous && !s.run.State.Final() && s.run.State != store.RunPaused && !s.run.Suspended
}

// judge gives the condition, and words that follow the pipeline's name. A stream
// is not behind until it has been meant to keep up for maxLag, so that it may
// catch up after a pause; it has not recovered until it is well within that.
func (s sighting) judge(maxLag, streamingFor time.Duration) (Condition, string) {
	var failed []string
	lag, settled := s.at.Sub(s.run.StartedAt), s.run.State == store.RunRunning && len(s.flows) > 0
	if len(s.flows) > 0 {
		lag = 0
	}
	for _, flow := range s.flows {
		lag = max(lag, flow.Behind(s.run, s.at))
		switch flow.State {
		case store.FlowFailed:
			failed = append(failed, flow.Flow)
		case store.FlowQueued, store.FlowRetrying:
			settled = false
		}
	}
	switch {
	case len(failed) > 0 && (s.run.State == store.RunFailed || s.streaming()):
		return Failed, "has failed in these flows: " + strings.Join(failed, ", ")
	case s.run.State == store.RunFailed:
		return Failed, "has failed"
	case s.run.State == store.RunCompleted:
		return Recovered, "has completed a run"
	case !s.streaming():
		return unclear, ""
	case min(lag, streamingFor) > maxLag:
		return Behind, fmt.Sprintf("is %s behind, and its max_lag is %s. It has a backlog, a source is away, or no worker is running it", lag.Round(time.Second), maxLag)
	case settled && lag <= maxLag*2/3:
		return Recovered, "is running and has caught up"
	default:
		return unclear, ""
	}
}
