package stateful

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
)

// A table looks for dead rows when it has grown by half and by leastGrowth rows,
// and after censusInterval if the watermark moves.
const (
	leastGrowth    = 1024
	censusInterval = 10 * time.Second
)

// copies numbers the tables in DuckDB.
var copies atomic.Int64

// Table is some of an operator's state.
type Table struct {
	// role tells it from the flow's other tables, and holds says what it is for.
	role, holds string
	// columns end with stepColumn.
	columns schema.Columns
	// followsInput means that a column which is new in the input is NULL in old rows.
	followsInput bool
	// computed are the columns that a new translation of the same query may rename.
	computed []string
	// files means that old rows may be left out of the copy.
	files bool

	log *draft.Table
	// name is that of the copy. The table has rows rows, the last added of them new.
	name        string
	rows, added int64
	// The copy lacks filed of them: the log's rows up to its version filedThrough.
	filed, filedThrough int64
	// inBulk means that the last batch was large. The next then goes past the copy, and
	// direct is a query for it.
	inBulk bool
	direct string
	// outdated means that the log must be written anew.
	outdated     bool
	nextCensus   int64
	latestCensus time.Time
}

func newTable(role, holds string, columns schema.Columns) *Table {
	return &Table{role: role, holds: holds, columns: append(slices.Clip(columns), longColumn(stepColumn))}
}

// Kept describes each of the input's columns that the table stores.
func (t *Table) Kept() (columns []string) {
	for _, column := range t.columns.Visible() {
		columns = append(columns, fmt.Sprintf("the column %s in the state of %s", column.Name, t.role))
	}
	return columns
}

// Open makes the copy, unless an earlier step has.
func (t *Table) Open(ctx context.Context, s *Step) (err error) {
	if t.name != "" && !s.Reset {
		return nil
	}
	if t.log, err = s.Target.Hidden(ctx, "state of "+s.Flow+": "+t.role); err != nil {
		return err
	}
	t.outdated = s.Reset || len(t.log.Columns) > 0 && !t.log.Columns.Equal(t.stored())
	if t.name == "" {
		t.name = fmt.Sprintf("%sstate_%d", schema.InternalPrefix, copies.Add(1))
	}
	if t.files && !t.outdated && t.log.Rows > s.MemoryRows {
		return t.fileAll(ctx, s)
	}
	rows := t.columns.EmptyQuery()
	if !s.Reset && t.log.Rows > 0 {
		if rows, err = t.load(ctx, s); err != nil {
			return err
		}
	}
	return t.fill(ctx, s, rows)
}

// fill replaces the copy. Deleting rows from it would not give their memory back.
func (t *Table) fill(ctx context.Context, s *Step, rows string) error {
	t.filed = 0
	statement := "CREATE OR REPLACE TEMP TABLE " + t.name + " AS " + t.typed(rows)
	return duck.Classify(s.Draft.DB.QueryRowContext(ctx, statement).Scan(&t.rows))
}

// typed gives a query the table's columns and types.
func (t *Table) typed(rows string) string {
	return "SELECT " + t.columns.Join(func(c schema.Column) string {
		return "CAST(" + c.Quoted() + " AS " + c.Type.DuckDB() + ") AS " + c.Quoted()
	}) + " FROM (" + rows + ")"
}

// Close frees the copy.
func (t *Table) Close(ctx context.Context, db duck.Session) error {
	if t.name == "" {
		return nil
	}
	_, err := db.ExecContext(ctx, "DROP TABLE IF EXISTS "+t.name)
	t.name = ""
	return err
}

// stored gives the log's columns.
func (t *Table) stored() schema.Columns {
	return storedType(schema.StructOf(t.columns...)).Fields
}

// storedType has text in place of what a table's files would not keep exactly.
func storedType(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.Interval, schema.TimestampNTZ, schema.Void:
		return schema.Of(schema.String)
	case schema.Array:
		return schema.ArrayOf(storedType(*t.Element))
	case schema.Map:
		return schema.MapOf(storedType(*t.Key), storedType(*t.Element))
	case schema.Struct:
		t.Fields = slices.Clone(t.Fields)
		for i, field := range t.Fields {
			t.Fields[i].Type = storedType(field.Type)
		}
	}
	return t
}

// add takes in a query's rows, which have the table's columns in order.
func (t *Table) add(ctx context.Context, s *Step, rows string) (err error) {
	rows = fmt.Sprintf("SELECT *, %s FROM (%s)", s.id(), rows)
	if t.inBulk && !t.outdated {
		err = t.file(ctx, s, rows)
	} else {
		t.added, err = s.Draft.Exec(ctx, "INSERT INTO "+t.name+" "+rows)
		t.rows += t.added
	}
	t.inBulk = t.files && t.added > s.MemoryRows/bulkShare
	return err
}

func (t *Table) where(condition string) string {
	return "SELECT * FROM " + t.name + " WHERE " + condition
}

// save logs those of the step's new rows that are live. If that would leave the log
// mostly dead, it writes it anew from compacted, which says as much as live does.
func (t *Table) save(ctx context.Context, s *Step, live, compacted string) error {
	unlogged := t.added > 0 && t.direct == ""
	t.added, t.direct = 0, ""
	if t.isCensusDue(s) {
		compacted, err := t.withFiled(ctx, compacted, outlives(s.After))
		if err != nil {
			return err
		}
		var kept int64
		if err := s.Draft.DB.QueryRowContext(ctx, "SELECT count(*) FROM ("+compacted+")").Scan(&kept); err != nil {
			return duck.Classify(err)
		}
		if kept > s.MaxRows {
			return fault.Userf("it has to keep %d rows for %s, and the limit is %d: bound that state with a watermark, or raise the table property %s",
				kept, t.holds, s.MaxRows, MaxRowsProperty)
		}
		if t.outdated || 2*kept <= t.rows || t.rows > s.MaxRows {
			return t.rewrite(ctx, s, compacted, kept)
		}
		t.noteCensus()
	}
	if !unlogged {
		return nil
	}
	_, err := t.log.Append(ctx, "SELECT * FROM ("+live+") WHERE "+s.added(), t.stored())
	if err == nil && t.files && t.rows-t.filed > s.MemoryRows {
		return t.fileAll(ctx, s)
	}
	return err
}

func (t *Table) isCensusDue(s *Step) bool {
	expires := s.After > s.Before && (s.Brief || time.Since(t.latestCensus) > censusInterval)
	return t.outdated || t.rows > 0 && (expires || t.rows >= t.nextCensus || t.rows > s.MaxRows)
}

func (t *Table) noteCensus() {
	t.nextCensus, t.latestCensus = t.rows+max(t.rows/2, leastGrowth), time.Now()
}

func (t *Table) rewrite(ctx context.Context, s *Step, rows string, count int64) error {
	defer t.noteCensus()
	if t.files && count > s.MemoryRows {
		if _, err := t.log.Replace(ctx, rows, t.stored()); err != nil {
			return err
		}
		t.outdated = false
		return t.fileAll(ctx, s)
	}
	if err := t.fill(ctx, s, rows); err != nil {
		return err
	}
	if t.rows == 0 && t.log.Rows == 0 && !t.outdated {
		return nil
	}
	t.outdated = false
	_, err := t.log.Replace(ctx, "FROM "+t.name, t.stored())
	return err
}

// saveUnexpired is save for a table whose rows are live until they expire.
func (t *Table) saveUnexpired(ctx context.Context, s *Step) error {
	live := t.where(outlives(s.After))
	return t.save(ctx, s, live, live)
}

// A row's number within its step, and that step, identify it.
const (
	numberColumn = schema.InternalPrefix + "number"
	originColumn = schema.InternalPrefix + "origin"
)

// numbered adds numberColumn to a query.
func numbered(rows string) string { return "SELECT *, row_number() OVER () FROM (" + rows + ")" }

// newRoster makes a table that lists rows of a numbered table, with their expiry.
func newRoster(role, holds string) *Table {
	return newTable(role, holds, schema.Columns{longColumn(originColumn), longColumn(numberColumn), longColumn(ExpiryColumn)})
}

// listed is the condition that a roster's entry names a row.
func listed(entry, row string) string {
	return fmt.Sprintf("%[1]s.%[3]s = %[2]s.%[4]s AND %[1]s.%[5]s = %[2]s.%[5]s", entry, row, originColumn, stepColumn, numberColumn)
}
