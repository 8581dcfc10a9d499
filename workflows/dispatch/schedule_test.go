package dispatch

import (
	"testing"

	"go.temporal.io/api/serviceerror"
)

func TestAwaitScheduler_RepeatsOnlyACallThatCameTooEarly(t *testing.T) {
	answers := []error{serviceerror.NewFailedPrecondition("no poller"), serviceerror.NewNotFound("no schedule"), nil}
	calls := 0
	err := awaitScheduler(t.Context(), func() error {
		calls++
		return answers[calls-1]
	})
	if calls != 2 || !isNotFound(err) {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
