package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// DuckDB buffers a number of rows, not of bytes, so narrow rows stream through a
// merge in bounded memory but wide ones do not, however well they compress. A
// file's bulk is the sum of what each row has beyond narrowRowBytes.
const (
	narrowRowBytes = 1 << 10
	mostBulk       = 32 << 20
)

// withinBulk returns as many leading files as one merge can take, at least one.
// It fills in the bulk of those that it had to measure.
func (l *Lake) withinBulk(ctx context.Context, db duck.Session, table store.Table, files []store.LiveFile) ([]store.LiveFile, error) {
	if len(files) > 1 && slices.ContainsFunc(files, func(f store.LiveFile) bool { return f.Bulk < 0 }) {
		if err := l.measureBulk(ctx, db, table, files); err != nil {
			return nil, fmt.Errorf("measure files: %w", err)
		}
	}
	var total int64
	for i, file := range files {
		if total += file.Bulk; total > mostBulk {
			return files[:max(i, 1)], nil
		}
	}
	return files, nil
}

func (l *Lake) measureBulk(ctx context.Context, db duck.Session, table store.Table, listed []store.LiveFile) error {
	files, err := l.store.WithInlineBytes(ctx, listed)
	if err != nil {
		return err
	}
	scan, err := l.Scan(ctx, table.Columns, files, ScanOptions{WithFile: true})
	if err != nil {
		return err
	}
	defer scan.Release()
	rows, err := db.QueryContext(ctx, fmt.Sprintf("SELECT %s, sum(greatest(%s - %d, 0))::BIGINT FROM (%s) GROUP BY 1",
		FileColumn, rowBytes(table.Columns), narrowRowBytes, scan.SQL))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var index, bulk int64
		if err := rows.Scan(&index, &bulk); err != nil {
			return err
		}
		listed[index].Bulk = bulk
	}
	return rows.Err()
}

// rowBytes is an expression for about how much memory a row takes.
func rowBytes(columns schema.Columns) string {
	const valueBytes = 16
	sizes := []string{fmt.Sprint(valueBytes * len(columns))}
	for _, column := range columns {
		switch column.Type.Kind {
		case schema.Binary:
			sizes = append(sizes, "octet_length("+column.Quoted()+")")
		case schema.String, schema.Array, schema.Map, schema.Struct:
			sizes = append(sizes, "strlen("+column.Quoted()+"::VARCHAR)")
		}
	}
	return "list_sum([" + strings.Join(sizes, ", ") + "])"
}
