package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/schema"
	"sluice/internal/source"
)

// column is one of a message's, and how to write it into a DuckDB chunk.
type column struct {
	schema.Column
	write func(chunk *duckdb.DataChunk, column, row int, message *kafka.Message) error
}

func columnOf(name string, t schema.Type, write func(*duckdb.DataChunk, int, int, *kafka.Message) error) column {
	return column{schema.Column{Name: name, Type: t}, write}
}

var headerType = schema.StructOf(
	schema.Column{Name: "key", Type: schema.Of(schema.String)},
	schema.Column{Name: "value", Type: schema.Of(schema.Binary)})

// allColumns ends with the optional one.
var allColumns = []column{
	columnOf("key", schema.Of(schema.Binary), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return writeBytes(c, column, row, m.Key)
	}),
	columnOf("value", schema.Of(schema.Binary), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return writeBytes(c, column, row, m.Value)
	}),
	columnOf("topic", schema.Of(schema.String), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return duckdb.SetChunkValue(*c, column, row, *m.TopicPartition.Topic)
	}),
	columnOf("partition", schema.Of(schema.Integer), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return duckdb.SetChunkValue(*c, column, row, m.TopicPartition.Partition)
	}),
	columnOf("offset", schema.Of(schema.Long), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return duckdb.SetChunkValue(*c, column, row, int64(m.TopicPartition.Offset))
	}),
	columnOf("timestamp", schema.Of(schema.Timestamp), writeTimestamp),
	columnOf("timestampType", schema.Of(schema.Integer), func(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
		return duckdb.SetChunkValue(*c, column, row, int32(m.TimestampType)-1) // Java counts from -1
	}),
	columnOf("headers", schema.ArrayOf(headerType), writeHeaders),
}

func columns(headers bool) []column {
	if headers {
		return allColumns
	}
	return allColumns[:len(allColumns)-1]
}

func shape(headers bool) (s source.Shape) {
	for _, c := range columns(headers) {
		s.Columns = append(s.Columns, c.Column)
	}
	return s
}

func writeBytes(c *duckdb.DataChunk, column, row int, value []byte) error {
	if value == nil {
		return c.SetValue(column, row, nil)
	}
	return duckdb.SetChunkValue(*c, column, row, value)
}

// writeTimestamp gives NULL for a time that no table can hold, which a producer
// that counts in the wrong unit sends.
func writeTimestamp(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
	const year10000 = 253402300800
	if seconds := m.Timestamp.Unix(); seconds < 0 || seconds >= year10000 {
		return c.SetValue(column, row, nil)
	}
	return duckdb.SetChunkValue(*c, column, row, m.Timestamp)
}

func writeHeaders(c *duckdb.DataChunk, column, row int, m *kafka.Message) error {
	if len(m.Headers) == 0 {
		return c.SetValue(column, row, nil)
	}
	headers := make([]any, len(m.Headers))
	for i, header := range m.Headers {
		fields := map[string]any{"key": strings.ToValidUTF8(header.Key, "\uFFFD"), "value": nil}
		if header.Value != nil {
			fields["value"] = header.Value
		}
		headers[i] = fields
	}
	return c.SetValue(column, row, headers)
}

var simpleTypes = map[schema.Kind]duckdb.Type{
	schema.Binary: duckdb.TYPE_BLOB, schema.String: duckdb.TYPE_VARCHAR, schema.Integer: duckdb.TYPE_INTEGER,
	schema.Long: duckdb.TYPE_BIGINT, schema.Timestamp: duckdb.TYPE_TIMESTAMP_TZ,
}

func typeInfo(t schema.Type) (duckdb.TypeInfo, error) {
	switch t.Kind {
	case schema.Array:
		element, err := typeInfo(*t.Element)
		if err != nil {
			return nil, err
		}
		return duckdb.NewListInfo(element)
	case schema.Struct:
		entries := make([]duckdb.StructEntry, len(t.Fields))
		for i, field := range t.Fields {
			info, err := typeInfo(field.Type)
			if err != nil {
				return nil, err
			}
			if entries[i], err = duckdb.NewStructEntry(info, field.Name); err != nil {
				return nil, err
			}
		}
		return duckdb.NewStructInfo(entries[0], entries[1:]...)
	}
	return duckdb.NewTypeInfo(simpleTypes[t.Kind])
}

// serial makes names unique, as DuckDB cannot drop a table function when its
// reader closes.
var serial atomic.Int64

// rowFunction is a DuckDB table function that scans messages where they lie in
// our memory, which takes a third of the time of appending them to a table.
type rowFunction struct {
	name    string
	columns []column
	infos   []duckdb.ColumnInfo

	mu sync.Mutex
	// offered has the messages of each slice that is in use, and nil for a free number.
	offered [][]*kafka.Message
}

func registerRows(ctx context.Context, env source.Env, headers bool) (*rowFunction, error) {
	f := &rowFunction{name: fmt.Sprintf("%s_messages_%d", env.Name, serial.Add(1)), columns: columns(headers)}
	for _, c := range f.columns {
		info, err := typeInfo(c.Type)
		if err != nil {
			return nil, err
		}
		f.infos = append(f.infos, duckdb.ColumnInfo{Name: c.Name, T: info})
	}
	number, err := duckdb.NewTypeInfo(duckdb.TYPE_BIGINT)
	if err != nil {
		return nil, err
	}
	conn, err := env.DB.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return f, duckdb.RegisterTableUDF(conn, f.name, duckdb.ParallelChunkTableFunction{
		Config:        duckdb.TableFunctionConfig{Arguments: []duckdb.TypeInfo{number}},
		BindArguments: f.bind,
	})
}

// offer returns a query of the messages, which works until release is called. Numbers
// are used again, so that statements recur and stay prepared.
func (f *rowFunction) offer(messages []*kafka.Message) (query string, release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	number := slices.IndexFunc(f.offered, func(held []*kafka.Message) bool { return held == nil })
	if number < 0 {
		number, f.offered = len(f.offered), append(f.offered, nil)
	}
	f.offered[number] = messages
	return fmt.Sprintf("SELECT * FROM %s(%d)", schema.QuoteName(f.name), number), sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.offered[number] = nil
	})
}

func (f *rowFunction) bind(_ map[string]any, args ...any) (duckdb.ParallelChunkTableSource, error) {
	return scan{f, int(args[0].(int64))}, nil
}

// scan looks up its messages at each run, since DuckDB may run one binding many times.
type scan struct {
	*rowFunction
	number int
}

func (s scan) messages() []*kafka.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered[s.number]
}

func (s scan) ColumnInfos() []duckdb.ColumnInfo { return s.infos }

func (s scan) Cardinality() *duckdb.CardinalityInfo {
	return &duckdb.CardinalityInfo{Cardinality: uint(len(s.messages()))}
}

// Init asks for one thread, which keeps the rows in order.
func (s scan) Init() duckdb.ParallelTableSourceInfo {
	return duckdb.ParallelTableSourceInfo{MaxThreads: 1}
}

func (s scan) NewLocalState() any { return new(s.messages()) }

func (s scan) FillChunk(state any, chunk duckdb.DataChunk) error {
	left := state.(*[]*kafka.Message)
	if *left == nil {
		return errors.New("the Kafka slice has been released")
	}
	messages := (*left)[:min(len(*left), duckdb.GetDataChunkCapacity())]
	*left = (*left)[len(messages):]
	for i, c := range s.columns {
		if _, unused := chunk.GetVector(i); unused != nil {
			continue
		}
		for row, message := range messages {
			if err := c.write(&chunk, i, row, message); err != nil {
				return err
			}
		}
	}
	return chunk.SetSize(len(messages))
}
