package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/guard"
)

// FlowError is the failure of one flow.
type FlowError struct {
	Flow     string
	Position fault.Position
	// Origin is the input that it failed on, if it had come that far.
	Origin string
	Cause  error
}

func (e *FlowError) Error() string {
	if e.Origin == "" {
		return fmt.Sprintf("flow %s (%s) failed: %v", e.Flow, e.Position, e.Cause)
	}
	return fmt.Sprintf("flow %s (%s) failed on %s: %v", e.Flow, e.Position, e.Origin, e.Cause)
}

func (e *FlowError) Unwrap() error { return e.Cause }

// FlowsError is the failures of a run's flows. Its text may quote rows.
type FlowsError struct{ Failed []*FlowError }

// flowsError is nil for no failures, and Passing if a retry could cure any.
func flowsError(failed []*FlowError) error {
	if len(failed) == 0 {
		return nil
	}
	class := fault.ClassOf(failed[0])
	if slices.ContainsFunc(failed, func(e *FlowError) bool { return fault.ClassOf(e) == fault.Passing }) {
		class = fault.Passing
	}
	return fault.As(class, &FlowsError{failed})
}

func (e *FlowsError) Error() string {
	lines := make([]string, len(e.Failed))
	for i, failure := range e.Failed {
		lines[i] = failure.Error()
	}
	return strings.Join(lines, "\n")
}

// Summary names the flows, and quotes no data.
func (e *FlowsError) Summary() string {
	lines := make([]string, len(e.Failed))
	for i, failure := range e.Failed {
		lines[i] = fmt.Sprintf("flow %s (%s) failed", failure.Flow, failure.Position)
		if violated, ok := errors.AsType[*violation](failure); ok {
			lines[i] += " its expectation " + violated.check
		}
	}
	return strings.Join(lines, "; ")
}

// originError ties an error to the input that was being processed.
type originError struct {
	origin string
	error
}

func (e *originError) Unwrap() error { return e.error }

func (f *flow) blame(err error) *FlowError {
	failure := &FlowError{Flow: f.Name, Position: f.Position, Cause: err}
	if on, ok := errors.AsType[*originError](err); ok {
		failure.Origin = on.origin
	}
	if f.readsHidden && fault.ClassOf(err) == fault.User {
		failure.Cause = guard.Withhold(err)
	}
	return failure
}
