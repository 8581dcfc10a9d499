package outbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"

	"github.com/klauspost/compress/s2"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/sink"
	"sluice/internal/store"
)

// A batch ends at whichever of these it reaches first. Its marks, a byte a row,
// are written again after every delivery.
const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// Stage runs a DuckDB query that has the columns, with exactly their types, and
// returns its rows, in order, as batches for a commit's Outbox.
func Stage(ctx context.Context, db duck.Session, sinkID int64, query string, columns schema.Columns) (batches []store.OutboxBatch, rows int64, err error) {
	columns = columns.Visible()
	result, err := db.QueryContext(ctx, cellsQuery(query, columns))
	if err != nil {
		return nil, 0, duck.Classify(err)
	}
	defer result.Close()
	var lines []byte
	var count int
	seal := func() {
		batches = append(batches, store.OutboxBatch{
			SinkID: sinkID, Origin: rand.Text(), Columns: columns, Payload: s2.Encode(nil, lines), Unsent: count,
		})
		rows += int64(count)
		lines, count = lines[:0], 0
	}
	var cells sql.RawBytes
	for result.Next() {
		if err := result.Scan(&cells); err != nil {
			return nil, 0, fmt.Errorf("stage rows for a sink: %w", err)
		}
		lines = append(append(lines, cells...), '\n')
		if count++; count == batchRows || len(lines) >= batchBytes {
			seal()
		}
	}
	if err := result.Err(); err != nil {
		return nil, 0, duck.Classify(err)
	}
	if count > 0 {
		seal()
	}
	return batches, rows, nil
}

// A payload is each row's cells on a line, compressed.
func pack(rows []sink.Row) []byte {
	var lines []byte
	for _, row := range rows {
		lines = append(append(lines, row.Cells...), '\n')
	}
	return s2.Encode(nil, lines)
}

func unpack(sinkName string, entry store.OutboxEntry) ([]sink.Row, error) {
	lines, err := s2.Decode(nil, entry.Payload)
	if err != nil {
		return nil, fmt.Errorf("read delivery %d: %w", entry.ID, err)
	}
	layout := sink.NewLayout(sinkName, entry.Origin, entry.Columns)
	rows := make([]sink.Row, 0, entry.Unsent)
	for line := range bytes.Lines(lines) {
		rows = append(rows, sink.Row{Layout: layout, Number: entry.FirstRow + len(rows), Cells: line[:len(line)-1]})
	}
	return rows, nil
}
