package guard

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/duck"
	"sluice/internal/fault"
)

// Message is an error's text without DuckDB's excerpt of the SQL, which is ours
// and not what the user wrote.
func Message(err error) string {
	message, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
	return strings.TrimSpace(message)
}

var errorKind = regexp.MustCompile(`^[A-Za-z ]{1,30} Error`)

// Withhold keeps only the kind of an error that DuckDB raised while running a
// plan that Hides, since the rest may quote a hidden value or file.
func Withhold(err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return err
	}
	const withheld = "%s: the details are withheld, because the query reads through a view, row filter or mask that hides data"
	kind := errorKind.FindString(failure.Msg)
	if fault.ClassOf(duck.Classify(failure)) == fault.Passing {
		return fmt.Errorf(withheld, kind)
	}
	return fault.Userf(withheld+"; TRY_CAST or TRY(...) gives NULL for a value that fails", kind)
}
