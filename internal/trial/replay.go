package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/internal/duck"
	"sluice/internal/option"
	"sluice/internal/project"
	"sluice/internal/source"
	"sluice/internal/source/kafka"
)

// replay stands in for a source that needs a server. Each step's rows are one slice.
type replay struct {
	*input
	slices []source.Slice
	rows   int
}

func (r *replay) add(ctx context.Context, db duck.Session, rows []project.Value) error {
	if kind := r.call.Kind.Name; kind == kafka.Kind.Name || kind == kafka.EventHubsKind.Name {
		rows = r.asMessages(rows)
	}
	query, err := checkedQuery(ctx, db, r.columns, rows)
	r.rows += len(rows)
	r.slices = append(r.slices, source.Slice{
		Shape: r.shape(), Query: query, Rows: int64(len(rows)), Origin: r.name, Position: json.RawMessage(strconv.Itoa(len(r.slices) + 1)),
	})
	return err
}

// asMessages fills in what a broker would.
func (r *replay) asMessages(rows []project.Value) []project.Value {
	options := r.call.Options.Values
	topic, _, _ := strings.Cut(options["subscribe"]+options["name"], ",")
	messages := slices.Clone(rows)
	for i := range messages {
		m := &messages[i]
		usual := map[string]string{
			"topic": topic, "partition": "0", "offset": strconv.Itoa(r.rows + i), "timestamp": time.Now().Format(time.RFC3339Nano), "timestampType": "0",
		}
		for name, text := range usual {
			// Field finds the test's own value first.
			m.Names, m.Items = append(slices.Clip(m.Names), name), append(slices.Clip(m.Items), project.Value{Form: project.Text, Text: text})
		}
	}
	return messages
}

func (r *replay) shape() source.Shape { return source.Shape{Columns: r.columns} }

func (r *replay) kind(name string) source.Kind {
	return source.Kind{
		Name: name,
		OpenStream: func(_ context.Context, _ source.Env, _ option.Values, from source.Start) (source.Stream, error) {
			read, _ := strconv.Atoi(string(from.Position)) // none is the start
			return &replayReader{r, read}, nil
		},
		OpenBatch: func(context.Context, source.Env, option.Values) (source.Batch, error) {
			return &replayReader{replay: r}, nil
		},
	}
}

// replayReader is both a source.Stream and a source.Batch.
type replayReader struct {
	*replay
	read int
}

func (r *replayReader) Shape(context.Context) (source.Shape, error) { return r.shape(), nil }
func (r *replayReader) Committed(json.RawMessage)                   {}
func (r *replayReader) Close() error                                { return nil }

func (r *replayReader) Next(context.Context) (*source.Slice, error) {
	if r.read == len(r.slices) {
		return nil, io.EOF
	}
	r.read++
	return new(r.slices[r.read-1]), nil
}

func (r *replayReader) Fingerprint(context.Context) (string, error) {
	return fmt.Sprint(len(r.slices)), nil
}

func (r *replayReader) Read(context.Context) (*source.Slice, error) {
	whole, parts := &source.Slice{Shape: r.shape(), Origin: r.name, Query: r.columns.EmptyQuery()}, r.slices
	if !r.grows {
		parts = parts[max(0, len(parts)-1):]
	}
	for _, part := range parts {
		whole.Query, whole.Rows = whole.Query+" UNION ALL "+part.Query, whole.Rows+part.Rows
	}
	return whole, nil
}
