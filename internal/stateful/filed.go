package stateful

import (
	"context"

	"sluice/internal/lake"
	"sluice/internal/schema"
)

// A batch of over one in bulkShare of the rows that fit in memory is taken for part of
// a backlog, which would only pass through the copy.
const bulkShare = 10

// file puts a query's rows, which have the table's columns in order, straight into
// the log.
func (t *Table) file(ctx context.Context, s *Step, rows string) (err error) {
	named := "FROM (" + rows + ") AS added(" + t.columns.Join(schema.Column.Quoted) + ")"
	if t.added, err = t.log.Append(ctx, named, t.stored()); err != nil || t.added == 0 {
		return err
	}
	if t.direct, err = t.scan(ctx, lake.ScanOptions{After: t.log.Version - 1}); err != nil {
		return err
	}
	return t.fileAll(ctx, s)
}

// fileAll empties the copy. Its live rows must be in the log.
func (t *Table) fileAll(ctx context.Context, s *Step) error {
	err := t.fill(ctx, s, t.columns.EmptyQuery())
	t.filedThrough, t.filed, t.rows = t.log.Version, t.log.Rows, t.log.Rows
	return err
}

func (t *Table) scan(ctx context.Context, options lake.ScanOptions) (string, error) {
	files, err := t.log.Files(ctx, options.After)
	if err != nil {
		return "", err
	}
	rows, err := t.log.Scan(ctx, files, options)
	return t.typed(rows), err
}

// withFiled adds to a query of the copy the filed rows that meet a condition.
func (t *Table) withFiled(ctx context.Context, copied, condition string) (string, error) {
	if t.filed == 0 {
		return copied, nil
	}
	filed, err := t.scan(ctx, lake.ScanOptions{Through: t.filedThrough})
	return "SELECT * FROM (" + filed + ") WHERE " + condition + " UNION ALL " + copied, err
}

// all is where for a table that files rows.
func (t *Table) all(ctx context.Context, condition string) (string, error) {
	return t.withFiled(ctx, t.where(condition), condition)
}

// fresh is a query for those of the step's new rows that meet a condition.
func (t *Table) fresh(s *Step, condition string) string {
	if t.direct != "" {
		return "SELECT * FROM (" + t.direct + ") WHERE " + condition
	}
	return t.where(s.added() + " AND " + condition)
}
