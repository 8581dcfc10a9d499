package stateful

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/internal/schema"
)

// Sessions holds rows back until the watermark has passed the end of their session.
// A row's expiry is that of a session which would end with it.
type Sessions struct {
	Grouping
	Gap time.Duration

	rows, released *Table
}

// Tables implements Operator.
func (o *Sessions) Tables() []*Table {
	if o.rows == nil {
		o.rows = newTable(o.Name, "open sessions", append(slices.Clip(o.Columns), longColumn(numberColumn)))
		o.released = newRoster(o.Name+" released", "closed sessions")
	}
	return []*Table{o.rows, o.released}
}

// Run implements Operator.
func (o *Sessions) Run(ctx context.Context, s *Step) (rows string, changed bool, err error) {
	if s.Feeds(o.Input) {
		if rows, err = o.admit(ctx, s); err == nil {
			err = o.rows.add(ctx, s, numbered(rows))
		}
	}
	if err == nil && s.After > s.Before && o.rows.rows > 0 {
		err = o.released.add(ctx, s, o.closing(s))
	}
	rows = fmt.Sprintf("SELECT * FROM %s a SEMI JOIN (%s) b ON %s", o.rows.name, o.released.where(s.added()), listed("b", "a"))
	return rows, o.released.added > 0, err
}

func (o *Sessions) held() string {
	return fmt.Sprintf("SELECT * FROM %s a ANTI JOIN %s b ON %s", o.rows.name, o.released.name, listed("b", "a"))
}

// closing lists the rows of the sessions that end in this step. It looks only at
// keys that have a row with which one could.
func (o *Sessions) closing(s *Step) string {
	const ends = schema.InternalPrefix + "ends"
	order, keys := "ORDER BY "+ExpiryColumn, "true"
	if len(o.Keys) > 0 {
		keys = o.Keys.Join(schema.Column.Quoted)
		order = "PARTITION BY " + keys + " " + order
	}
	// A semi join would put every repeat of a key in its hash table.
	expiring := "SELECT DISTINCT " + keys + " FROM (" + o.rows.where(s.expiring()) + ")"
	marked := fmt.Sprintf(`SELECT *, CASE WHEN lead(%[1]s) OVER (%[2]s) <= %[1]s + %[3]d THEN NULL ELSE %[1]s END AS %[4]s
		FROM (%[5]s) a SEMI JOIN (%[6]s) b ON %[7]s`,
		ExpiryColumn, order, o.Gap.Microseconds(), ends, o.held(), expiring, sameKeys(o.Keys, "a", "b"))
	return fmt.Sprintf(`SELECT %s, %s, %s FROM (%s) QUALIFY min(%s) OVER (%s RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) <= %d`,
		stepColumn, numberColumn, ExpiryColumn, marked, ends, order, s.After)
}

// Save implements Operator. A released row stays listed for as long as it is stored.
func (o *Sessions) Save(ctx context.Context, s *Step) error {
	if err := o.saveRows(ctx, s); err != nil {
		return err
	}
	live := fmt.Sprintf("SELECT * FROM %s b SEMI JOIN %s a ON %s", o.released.name, o.rows.name, listed("b", "a"))
	return o.released.save(ctx, s, live, live)
}

// saveRows does not count the live rows, which takes a join, if this step alone has
// released half of all.
func (o *Sessions) saveRows(ctx context.Context, s *Step) error {
	if atMost := o.rows.rows - o.released.added; o.rows.isCensusDue(s) && 2*atMost <= o.rows.rows && atMost <= s.MaxRows {
		o.rows.added = 0
		return o.rows.rewrite(ctx, s, o.held(), atMost)
	}
	return o.rows.save(ctx, s, o.held(), o.held())
}
