package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"sluice/internal/schema"
)

const (
	fullIdentity = 'f'

	// PostgreSQL moves values out of line (TOAST) only in rows larger than this.
	largeRowBytes   = 1500
	rememberedBytes = 32 << 20
)

// largeValues is what it takes to restore the large values that an update left
// unchanged, which the log leaves out of the new row.
type largeValues struct {
	recent map[string]tuple // large rows that the log has shown whole, by key
	bytes  int
	// writer is the current transaction; seen is the last that the table showed.
	writer, seen uint32
	warned       bool
}

func (l *largeValues) reset() { l.recent, l.bytes = map[string]tuple{}, 0 }

func isUnchanged(value *pglogrepl.TupleDataColumn) bool {
	return value.DataType == pglogrepl.TupleDataTypeToast
}

func (d *decoder) keyOf(row tuple) string {
	var key strings.Builder
	for _, place := range d.key {
		key.Write(row[place].Data)
		key.WriteByte(0)
	}
	return key.String()
}

func (d *decoder) remember(row tuple) {
	size := 0
	for _, value := range row {
		size += len(value.Data)
	}
	if size < largeRowBytes || d.relation.ReplicaIdentity == fullIdentity {
		return
	}
	if d.large.bytes+size > rememberedBytes {
		d.large.reset()
	}
	kept := make(tuple, len(row))
	for i, value := range row {
		kept[i] = &pglogrepl.TupleDataColumn{DataType: value.DataType, Data: slices.Clone(value.Data)}
	}
	d.large.recent[d.keyOf(row)], d.large.bytes = kept, d.large.bytes+size
}

// forget returns what was remembered of a row, or nil.
func (d *decoder) forget(row tuple) tuple {
	if len(d.large.recent) == 0 {
		return nil
	}
	key := d.keyOf(row)
	defer delete(d.large.recent, key)
	return d.large.recent[key]
}

// restoreUnchanged completes the row after an update: from the old row as far as
// the log has it, else from an earlier change, else from the table.
func (d *decoder) restoreUnchanged(ctx context.Context, before, after tuple) error {
	earlier := d.forget(before)
	var missing []int
	for place, value := range after {
		switch {
		case !isUnchanged(value):
		case before[place].DataType == pglogrepl.TupleDataTypeText:
			after[place] = before[place]
		case earlier != nil:
			after[place] = earlier[place]
		default:
			missing = append(missing, place)
		}
	}
	if missing != nil {
		// The table may be ahead of the log, so its answer is not remembered.
		return d.lookUp(ctx, after, missing)
	}
	d.remember(after)
	return nil
}

// lookUp takes values from the table as it is now. If the row has changed again
// they may be too new, but then the log still holds the change that puts it right.
func (d *decoder) lookUp(ctx context.Context, row tuple, places []int) error {
	if err := d.awaitWriter(ctx); err != nil {
		return err
	}
	var selected, conditions []string
	var key [][]byte
	for _, place := range places {
		// Asking for a column that has been dropped since would stop the stream for good.
		if name := d.relation.Columns[place].Name; indexOf(d.current.Columns, name) >= 0 {
			selected = append(selected, schema.QuoteName(name))
		} else {
			selected = append(selected, "NULL")
		}
	}
	for i, place := range d.key {
		conditions = append(conditions, fmt.Sprintf("%s = $%d", schema.QuoteName(d.relation.Columns[place].Name), i+1))
		key = append(key, row[place].Data)
	}
	query := fmt.Sprintf("SELECT %s, xmin FROM %s WHERE %s", strings.Join(selected, ", "), d.current.Quoted, strings.Join(conditions, " AND "))
	result := d.conn.PgConn().ExecParams(ctx, query, key, nil, nil, nil).Read()
	if result.Err != nil {
		return fmt.Errorf("look up a large value that an update left unchanged: %w", result.Err)
	}
	for _, found := range result.Rows {
		for i, place := range places {
			if found[i] != nil {
				row[place] = &pglogrepl.TupleDataColumn{DataType: pglogrepl.TupleDataTypeText, Data: found[i]}
			}
		}
	}
	exact := len(result.Rows) == 1 && string(result.Rows[0][len(places)]) == strconv.FormatUint(uint64(d.large.writer), 10)
	if !exact && !d.large.warned {
		d.large.warned = true
		d.env.Warn(fmt.Sprintf("a large value of %s was looked up after its row had changed again: current rows are right, "+
			"but for an exact history run ALTER TABLE %s REPLICA IDENTITY FULL", d.name, d.current.Quoted))
	}
	return nil
}

// awaitWriter waits until the table shows the current transaction, which reaches
// the log a moment earlier.
func (d *decoder) awaitWriter(ctx context.Context) error {
	for d.large.seen != d.large.writer {
		var running bool
		err := d.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE transactionid = $1 AND mode = 'ExclusiveLock')", d.large.writer).Scan(&running)
		if err != nil {
			return err
		}
		if !running {
			d.large.seen = d.large.writer
		} else if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
