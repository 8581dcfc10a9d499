package engine

import (
	"context"
	"fmt"
	"time"
)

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
