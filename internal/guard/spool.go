package guard

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// What one query may copy out of the catalog database.
const (
	maxLogRows    = 1_000_000
	maxSpoolBytes = 1 << 30
)

const narrowing = "narrow it with WHERE on the time or on other columns' values, or with ORDER BY id DESC LIMIT n"

// spoolLog copies those of a log's rows that the query may need at a reference to it.
func (b *binder) spoolLog(ctx context.Context, table *sqltree.Node, log store.Log, columns schema.Columns, more ...string) (string, error) {
	filter := logFilter(b.request, table, columns)
	exceeds, err := b.reader.Catalog.LogExceeds(ctx, log, filter, maxLogRows)
	if err != nil {
		return "", fmt.Errorf("count the rows for a query: %w", err)
	} else if exceeds {
		return "", fault.Userf("the query needs more than %d rows of a log: %s", maxLogRows, narrowing)
	}
	types := columns.Join(func(c schema.Column) string { return c.Quoted() + ": " + duck.String(c.Type.DuckDB()) })
	for _, column := range more {
		types += ", " + column
	}
	return b.spool(types, b.reader.Catalog.ReadLog(ctx, log, filter))
}

// spool copies rows to a file that lasts as long as the plan, since the DuckDB
// that runs it cannot reach the catalog database. It returns a FROM item.
func (b *binder) spool(columns string, rows iter.Seq2[json.RawMessage, error]) (string, error) {
	file, err := os.CreateTemp(b.request.Scratch, "rows-*.json")
	if err != nil {
		return "", fmt.Errorf("copy rows for a query: %w", err)
	}
	defer file.Close()
	b.releases = append(b.releases, func() { os.Remove(file.Name()) })
	buffer := bufio.NewWriter(file)
	for row, err := range rows {
		if err != nil {
			return "", fmt.Errorf("copy rows for a query: %w", err)
		}
		if b.spooled += len(row); b.spooled > maxSpoolBytes {
			return "", fault.Userf("the query needs more than %d MiB of logs: %s", maxSpoolBytes>>20, narrowing)
		}
		_, _ = buffer.Write(row) // Flush reports a failure
		_ = buffer.WriteByte('\n')
	}
	return fmt.Sprintf("read_json(%s, format = 'newline_delimited', hive_partitioning = false, columns = {%s})",
		duck.String(file.Name()), columns), buffer.Flush()
}

func logColumn(name string, kind schema.Kind) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(kind)}
}
