// Package sink is the contract between the outbox and each system that rows
// are sent to.
//
// A sender stores nothing and retries nothing. It says what became of each row,
// and the outbox records that and decides when to try again.
package sink

import (
	"context"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
)

// Files returns the text of a file in the pipeline's folder, by its path from there.
type Files = func(path string) (text string, found bool)

// Kind declares one TYPE of sink.
type Kind struct {
	Name    string
	Options []option.Spec
	// Check refuses, without any I/O, what could never be sent. Columns are nil
	// if they are not known yet.
	Check func(options option.Checked, files Files, columns schema.Columns) error
	// Addresses lists as host:port, for options that pass Check, where the sink
	// connects to by what its SQL says. Addresses in secrets are left out.
	Addresses func(options option.Checked) []string
	// Open prepares to send, and waits for no server. Its errors, like a
	// sender's, may quote a secret.
	Open func(options option.Values, files Files) (Sender, error)
}

// Sender delivers rows to one destination.
type Sender interface {
	Pace() Pace
	// Send returns one result for each row, and returns soon after ctx ends.
	Send(ctx context.Context, rows []Row) []Result
	Close()
}

// Pace is how much a sender takes at a time.
type Pace struct {
	// Rows is the most that one call of Send takes, and Calls is how many calls
	// may run at once. Their product bounds what a crash can repeat.
	Rows, Calls int
	// PerMinute, unless 0, limits the calls.
	PerMinute int64
}

const maxConnections = 64

// RowByRow is the pace that the options connections and max_per_minute set.
func RowByRow(options option.Values) (Pace, error) {
	connections := max(1, options.Count("connections"))
	if connections > maxConnections {
		return Pace{}, fault.Userf("option connections must be at most %d", maxConnections)
	}
	return Pace{Rows: 1, Calls: int(connections), PerMinute: options.Count("max_per_minute")}, nil
}

// Outcome is what became of one row.
type Outcome int

// The outcomes.
const (
	Sent Outcome = iota
	// Deferred rows may succeed later, and others may succeed now.
	Deferred
	// Rejected rows will fail again until someone changes something.
	Rejected
	// Unavailable says that no row can be sent now, whatever it holds.
	Unavailable
)

// Result is an outcome with its cause. The zero value means sent.
type Result struct {
	Outcome Outcome
	Cause   error
	// Uncertain says that the row may have arrived in spite of the failure.
	Uncertain bool
}

// Each returns the results of sending the rows one after another.
func Each(rows []Row, send func(Row) Result) []Result {
	results := make([]Result, len(rows))
	for i, row := range rows {
		results[i] = send(row)
	}
	return results
}

// CheckColumn refuses a name that is none of the columns. It accepts an empty
// name, and any name while columns are nil.
func CheckColumn(owner, name string, columns schema.Columns) error {
	if name == "" || columns == nil || columns.Index(name) >= 0 {
		return nil
	}
	return fault.Userf("%s names %s, which is not a column of the sink%s", owner, name, fault.Suggest(name, columns.Names()))
}
