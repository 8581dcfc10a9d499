package query

import (
	"errors"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
)

// withheld is an error whose cause the reader must not see.
type withheld struct{ cause error }

func (w withheld) Error() string { return guard.Withhold(w.cause).Error() }
func (w withheld) Unwrap() error { return w.cause }

func hide(err error, hides bool) error {
	if err == nil || !hides {
		return err
	}
	return withheld{err}
}

// hideFiles is hide for an error in binding, which reads no rows but may open files.
func hideFiles(err error, hides bool) error {
	return hide(err, hides && fault.ClassOf(duck.Classify(err)) == fault.Passing)
}

func (c *child) failure(err error) reply {
	answer := reply{Error: guard.Message(err)}
	failure, ok := errors.AsType[*duckdb.Error](err)
	switch {
	case !ok:
	case failure.Type == duckdb.ErrorTypeOutOfMemory:
		answer.Error = outOfMemory(c.MemoryBytes).Error()
	case fault.ClassOf(duck.Classify(failure)) == fault.Passing:
		answer.Broken = guard.Message(failure)
	}
	return answer
}

func outOfMemory(limit int64) error {
	return fault.Userf("the query was stopped at its memory limit of %d MiB: narrow it, or give `sluice serve` more with --query-memory", limit>>20)
}
