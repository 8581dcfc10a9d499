package fault

import (
	"errors"
	"fmt"
)

type public struct {
	text  string
	cause error
}

func (e *public) Unwrap() error { return e.cause }

func (e *public) Error() string {
	if e.cause == nil {
		return e.text
	}
	return e.text + ": " + e.cause.Error()
}

// Publicf says what failed in words that any client may read. The cause may be nil.
func Publicf(cause error, format string, args ...any) error {
	return &public{fmt.Sprintf(format, args...), cause}
}

// Public is what a client is told of a Passing error, whose text may name the
// installation's files and addresses. Log the error itself.
func Public(err error) string {
	const seeLog = ": the service's log says why"
	switch told, ok := errors.AsType[*public](err); {
	case !ok:
		return "the request could not be finished" + seeLog
	case told.cause == nil:
		return told.text
	default:
		return told.text + seeLog
	}
}
