package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// A continuous flow retries passing faults by itself, so that its neighbours go on.
const (
	firstRetry = time.Second
	lastRetry  = 15 * time.Second
)

// recovery is how a flow has failed, and when it tries again.
type recovery struct {
	failure    *FlowError
	retryDelay time.Duration
	retryAt    time.Time
	// stopped means that it will not try again in this pass, unless it has failedOn
	// inputs that then change.
	stopped  atomic.Bool
	failedOn string
}

// fail drops all that the flow holds in memory, so that a retry starts from its
// last commit.
func (f *flow) fail(err error) {
	f.lane.afterStep = append(f.lane.afterStep, f.closeFeeds)
	f.dropProgram()
	f.starved = false
	repeated := f.failure != nil && f.failure.Cause.Error() == err.Error()
	f.failure = f.blame(err)
	state, level := store.FlowFailed, store.Error
	if fault.ClassOf(err) == fault.Passing {
		state, level = store.FlowRetrying, store.Warn
	}
	if state == store.FlowRetrying && f.pass.continuous {
		f.retryDelay = min(max(firstRetry, 2*f.retryDelay), lastRetry)
		f.retryAt = time.Now().Add(f.retryDelay)
	} else {
		f.stopped.Store(true)
		f.noteFailedInputs()
	}
	f.setState(state, f.failure.Error())
	if !repeated {
		f.lane.log(store.Event{Level: level, Type: "flow_progress", Flow: f.Name, Message: f.failure.Error(), Details: progressDetails(state, store.Counters{})})
	}
}

// A continuous flow that reads its inputs whole can be cured by correcting them, so
// it tries again when they change. A stream would meet the same rows again.

func (f *flow) noteFailedInputs() {
	if f.pass.continuous && !f.Streams() {
		f.failedOn = f.inputTokens()
	}
}

func (f *flow) inputTokens() string {
	tokens := make([]string, len(f.Inputs))
	for i, feed := range f.feeds {
		tokens[i] = feed.(*snapshot).token
	}
	return fmt.Sprintf("%q", tokens)
}

// revive reports whether a stopped flow is to try again.
func (f *flow) revive(ctx context.Context) bool {
	if f.failedOn == "" {
		return false
	}
	if err := f.refreshTokens(ctx); err != nil { // status has the failure that stopped it
		f.closeFeeds()
		f.retryAt = time.Now().Add(lastRetry)
		return false
	}
	if f.inputTokens() == f.failedOn {
		return false
	}
	f.failedOn = ""
	f.stopped.Store(false)
	return true
}

// refreshTokens reads no rows.
func (f *flow) refreshTokens(ctx context.Context) (err error) {
	if err := f.openFeeds(ctx); err != nil {
		return err
	}
	for _, feed := range f.feeds {
		input := feed.(*snapshot)
		if input.token, _, err = input.state(ctx); err != nil {
			return err
		}
	}
	return nil
}
