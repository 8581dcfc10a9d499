// Package fault classifies errors by who can fix them, and carries findings
// about a user's files with their line and column.
//
// An error with no class is Passing: retrying is always safe, because nothing
// is true until it is committed.
package fault

import (
	"errors"
	"fmt"
)

// Class says what should happen after an error.
type Class string

const (
	// Passing faults, such as an outage, go away by themselves: retry.
	Passing Class = "passing"
	// User faults stay until someone changes the SQL, the settings or the data.
	User Class = "user"
	// Fenced means that another attempt now owns the pipeline.
	Fenced Class = "fenced"
	// DataLost means that a source no longer holds rows that were never read.
	DataLost Class = "data_lost"
)

type classified struct {
	class Class
	cause error
}

func (e *classified) Error() string { return e.cause.Error() }
func (e *classified) Unwrap() error { return e.cause }

// As gives err a class. The outermost class wins; nil stays nil.
func As(class Class, err error) error {
	if err == nil {
		return nil
	}
	return &classified{class, err}
}

// Userf formats an error that the user must fix.
func Userf(format string, args ...any) error {
	return As(User, fmt.Errorf(format, args...))
}

// ClassOf reports the class of err. Findings are the user's to fix.
func ClassOf(err error) Class {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.class
	}
	if _, ok := errors.AsType[Findings](err); ok {
		return User
	}
	return Passing
}
