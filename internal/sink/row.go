package sink

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"sluice/internal/schema"
)

// Layout is what the rows of one batch share.
type Layout struct {
	// Sink is the sink's full name.
	Sink string
	// Origin is unique to the batch.
	Origin  string
	Columns schema.Columns
	// labels are the columns' names as keys in JSON.
	labels [][]byte
}

// NewLayout describes a batch.
func NewLayout(sink, origin string, columns schema.Columns) *Layout {
	layout := &Layout{Sink: sink, Origin: origin, Columns: columns}
	for _, column := range columns {
		label, _ := json.Marshal(column.Name) // a string always marshals
		layout.labels = append(layout.labels, append(label, ':'))
	}
	return layout
}

// Row is one row for a sink.
type Row struct {
	*Layout
	// Number is the row's place in its batch.
	Number int
	// Cells holds each column's value as JSON, with tabs between them. Numbers
	// are exact, and binary values are in base64.
	Cells []byte
}

// Cell returns the named column's value as JSON, or nil if it is NULL or there
// is no such column.
func (r Row) Cell(name string) json.RawMessage {
	i := r.Columns.Index(name)
	if i < 0 {
		return nil
	}
	var cell []byte
	for rest := r.Cells; i >= 0; i-- {
		cell, rest, _ = bytes.Cut(rest, []byte{'\t'})
	}
	if string(cell) == "null" {
		return nil
	}
	return cell
}

// Bytes returns the named column's value: a binary one as it is, any other as
// text, and nil for NULL.
func (r Row) Bytes(name string) ([]byte, error) {
	cell := r.Cell(name)
	if cell == nil {
		return nil, nil
	}
	return CellBytes(cell, r.Columns[r.Columns.Index(name)].Type)
}

// CellBytes is Row.Bytes for a value of the given type in JSON.
func CellBytes(cell json.RawMessage, of schema.Type) ([]byte, error) {
	switch {
	case len(cell) == 0 || string(cell) == "null":
		return nil, nil
	case of.Kind == schema.Binary:
		var value []byte
		err := json.Unmarshal(cell, &value)
		return value, err
	case cell[0] != '"':
		return cell, nil
	case bytes.IndexByte(cell, '\\') < 0:
		return cell[1 : len(cell)-1], nil
	default:
		var text string
		err := json.Unmarshal(cell, &text)
		return []byte(text), err
	}
}

// JSON returns the row as an object.
func (r Row) JSON() []byte {
	object := make([]byte, 0, len(r.Cells)+16*len(r.labels))
	separator, labels := byte('{'), r.labels
	for cell := range bytes.SplitSeq(r.Cells, []byte{'\t'}) {
		object = append(append(append(object, separator), labels[0]...), cell...)
		separator, labels = ',', labels[1:]
	}
	return append(object, '}')
}

// Identity is the same for every attempt to deliver the row. It follows from
// the sink and the value in the key column or, without one, from the row's
// place in the outbox.
func (r Row) Identity(keyColumn string) string {
	key := r.Cell(keyColumn)
	if key == nil {
		key = []byte(r.Origin + " " + strconv.Itoa(r.Number))
	}
	return Digest(r.Sink + "\x00" + string(key))
}

// Digest turns any key into one that is safe in a header and does not show it.
func Digest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}
