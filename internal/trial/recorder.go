package trial

import (
	"context"
	"encoding/hex"
	"strings"
	"sync"

	"sluice/internal/duck"
	"sluice/internal/option"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

const recordedAtOnce = 4096

// recorder stands in for a sink, and keeps what it is sent.
type recorder struct {
	mu   sync.Mutex
	rows []sink.Row
}

// standIn still checks the real sink's options against the columns.
func (r *recorder) standIn(real *planner.Sink) *planner.Sink {
	return &planner.Sink{Kind: sink.Kind{
		Name: real.Kind.Name,
		Check: func(_ option.Checked, files sink.Files, columns schema.Columns) error {
			return real.Kind.Check(real.Options, files, columns)
		},
		Addresses: func(option.Checked) []string { return nil },
		Open:      func(option.Values, sink.Files) (sink.Sender, error) { return r, nil },
	}}
}

func (r *recorder) Pace() sink.Pace { return sink.Pace{Rows: recordedAtOnce, Calls: 1} }
func (r *recorder) Close()          {}

func (r *recorder) Send(_ context.Context, rows []sink.Row) []sink.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows = append(r.rows, rows...)
	return make([]sink.Result, len(rows))
}

// query gives the rows so far. With none, it has the columns that are assumed.
func (r *recorder) query(assumed schema.Columns) (query string, columns schema.Columns, err error) {
	if len(r.rows) == 0 {
		return assumed.EmptyQuery(), assumed, nil
	}
	for _, row := range r.rows {
		if columns, err = columns.Extended(row.Columns); err != nil {
			return "", nil, err
		}
	}
	tuples := make([]string, len(r.rows))
	for i, row := range r.rows {
		tuples[i] = "(" + columns.Join(func(c schema.Column) string { return "CAST(" + cell(row, c) + " AS " + c.Type.DuckDB() + ")" }) + ")"
	}
	return valuesQuery(columns, tuples), columns, nil
}

func cell(row sink.Row, column schema.Column) string {
	value, _ := row.Bytes(column.Name) // the outbox wrote it
	switch {
	case row.Cell(column.Name) == nil:
		return "NULL"
	case column.Type.Kind == schema.Binary:
		return "from_hex('" + hex.EncodeToString(value) + "')"
	case column.Type.Element != nil || column.Type.Kind == schema.Struct:
		return duck.String(string(value)) + "::JSON"
	default:
		return duck.String(strings.ToValidUTF8(string(value), "?"))
	}
}
