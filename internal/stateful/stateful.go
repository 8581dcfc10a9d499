// Package stateful runs the parts of a streaming query that remember earlier rows:
// aggregates, sessions, de-duplication and joins of two streams. Package split
// finds them in a query and writes their SQL.
//
// An operator's state is Tables. Each is a log in a hidden table of the flow's
// target, written in the step's own commit, and a copy in DuckDB that is probed. The
// copy is only a cache: after a failure, close the operators and plan new ones. A join's
// copy holds only its newest rows, and it reads the others from the log's files.
//
// Rows are never deleted one by one. Each carries the watermark at which it expires,
// queries leave out those that have, and a table that is mostly dead is rewritten.
//
// A step judges lateness by the watermark before it, and emits by the one after it.
// Times are microseconds since 1970.
package stateful

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/schema"
)

// Never is before every watermark, and Forever after.
const (
	Never   int64 = math.MinInt64 / 2
	Forever int64 = math.MaxInt64 / 2
)

// The columns that operators read beside the user's.
const (
	// ExpiryColumn is the watermark at which a row leaves the state.
	ExpiryColumn = schema.InternalPrefix + "expiry"
	// LateColumn is the watermark from which on a row is late.
	LateColumn = schema.InternalPrefix + "late_at"
	// RecordColumn is a late row as JSON.
	RecordColumn = schema.InternalPrefix + "record"

	stepColumn = schema.InternalPrefix + "step"
)

// Query is SQL that names relations: a flow's inputs and earlier stages.
type Query struct {
	SQL   string
	Reads []string
	// Streams are those of Reads that hold only the step's own rows.
	Streams []string
}

// Over returns the SQL with a query put in for each relation that it reads.
func (q Query) Over(relations map[string]string) string {
	if len(q.Reads) == 0 {
		return q.SQL
	}
	definitions := make([]string, len(q.Reads))
	for i, name := range q.Reads {
		definitions[i] = name + " AS NOT MATERIALIZED (" + relations[name] + ")"
	}
	return "WITH " + strings.Join(definitions, ", ") + " SELECT * FROM (" + q.SQL + ")"
}

// Operator is one part of a query that has state.
type Operator interface {
	// Tables must be open before Run.
	Tables() []*Table
	// Run takes in the step's rows. It returns a query, good until Save, for those
	// that go on, and whether that can hold anything new.
	Run(ctx context.Context, step *Step) (rows string, changed bool, err error)
	// Save adds what Run changed to the step's commit.
	Save(ctx context.Context, step *Step) error
}

// Step is what the operators of one flow share in one step.
type Step struct {
	Draft  *draft.Step
	Target *draft.Table
	Flow   string
	// Clock is a DuckDB expression for the step's time, which is later than that of any
	// earlier step of the flow. Unlike a literal, it leaves statements the same.
	Clock string
	// Relations has a query for each input, and for each stage so far. Changed names
	// those that may have new rows.
	Relations map[string]string
	Changed   map[string]bool

	// Before and After are the flow's watermark around the step.
	Before, After int64
	// Tardy means that some input row has no event time later than Before.
	Tardy bool
	// Quarantine keeps the rows of a query of reason and record, and counts them.
	Quarantine func(ctx context.Context, rows string) (int64, error)
	// Late counts the step's late rows.
	Late int64

	// Edited means that the flow's query is not that of its last step.
	Edited bool
	// Reset drops all stored state.
	Reset bool
	// Brief means that the run may not last, so eviction is not put off.
	Brief bool
	Limits
}

// Feeds reports whether the step brings the query any new rows.
func (s *Step) Feeds(q Query) bool {
	return slices.ContainsFunc(q.Streams, func(name string) bool { return s.Changed[name] })
}

// added is the condition for the rows that this step has put into a table.
func (s *Step) added() string { return stepColumn + " = " + s.id() }

func (s *Step) id() string { return "epoch_us(" + s.Clock + ")" }

// expiring is the condition for rows that expire in this step.
func (s *Step) expiring() string {
	return fmt.Sprintf("%s AND %s <= %d", outlives(s.Before), ExpiryColumn, s.After)
}

func outlives(watermark int64) string { return fmt.Sprintf("%s > %d", ExpiryColumn, watermark) }

// Lateness finds the input rows that come too late for an operator.
type Lateness struct {
	// Rows gives LateColumn, which is NULL without an event time, and RecordColumn.
	Rows Query
	// Unwatched means that rows can be late although no input row is tardy.
	Unwatched bool
}

func (l *Lateness) possible(s *Step) bool { return l != nil && (s.Tardy || l.Unwatched) }

func (l *Lateness) quarantine(ctx context.Context, s *Step) error {
	if !l.possible(s) {
		return nil
	}
	reason := "late: the watermark had reached " + time.UnixMicro(s.Before).UTC().Format(time.RFC3339Nano)
	rows, err := s.Quarantine(ctx, fmt.Sprintf(
		`SELECT CASE WHEN %[1]s IS NULL THEN 'no event time' ELSE %[2]s END AS reason, %[3]s AS record FROM (%[4]s) WHERE %[1]s IS NULL OR %[1]s <= %[5]d`,
		LateColumn, duck.String(reason), RecordColumn, l.Rows.Over(s.Relations), s.Before))
	s.Late += rows
	return err
}

// sameKeys is the condition that rows a and b agree in the columns, NULLs included.
func sameKeys(keys schema.Columns, a, b string) string {
	conditions := []string{"true"}
	for _, key := range keys {
		conditions = append(conditions, fmt.Sprintf("%s.%s IS NOT DISTINCT FROM %s.%[2]s", a, key.Quoted(), b))
	}
	return strings.Join(conditions, " AND ")
}

func longColumn(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.Long)}
}
