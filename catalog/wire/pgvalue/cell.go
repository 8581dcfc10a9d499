package pgvalue

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"sluice/catalog/query"
)

// Cell is one value of a result. A Map that has been through Register encodes a *Cell.
type Cell struct {
	Type *Type
	// JSON is an item of a query.Row, and not null.
	JSON []byte

	text []byte // reused on the way to binary
}

func (c *Cell) appendText(out []byte) ([]byte, error) {
	value, err := query.Unquote(c.JSON)
	switch {
	case err != nil:
		return nil, err
	case c.Type.Element != nil:
		return c.appendTextArray(out, value)
	case c.Type.respell != nil:
		return c.Type.respell(out, value), nil
	}
	return append(out, value...), nil
}

func (c *Cell) appendTextArray(out, items []byte) (_ []byte, err error) {
	element := Cell{Type: c.Type.Element}
	out = append(out, '{')
	for i, item := range query.Items(items) {
		if i > 0 {
			out = append(out, ',')
		}
		if element.JSON = item; item == nil {
			out = append(out, "NULL"...)
			continue
		}
		if c.text, err = element.appendText(c.text[:0]); err != nil {
			return nil, err
		}
		out = appendElement(out, c.text)
	}
	return append(out, '}'), nil
}

func appendElement(out, value []byte) []byte {
	if len(value) > 0 && !bytes.ContainsAny(value, "{},\"\\ \t\n\r\v\f") && !bytes.EqualFold(value, []byte("null")) {
		return append(out, value...)
	}
	out = append(out, '"')
	for _, c := range value {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return append(out, '"')
}

// appendBinary takes the type that the client was promised, which Holds the cell's.
func (c *Cell) appendBinary(out []byte, as *Type) (_ []byte, err error) {
	if as.Element != nil {
		return c.appendBinaryArray(out)
	}
	if c.text, err = c.appendText(c.text[:0]); err != nil {
		return nil, err
	}
	if as == numeric && !bytes.ContainsAny(c.text, "eNI") { // no exponent, NaN or Infinity
		return packNumeric(out, c.text), nil
	}
	return as.toBinary(out, c.text)
}

func (c *Cell) appendBinaryArray(out []byte) ([]byte, error) {
	items, err := query.Unquote(c.JSON)
	if err != nil {
		return nil, err
	}
	const dimensions, hasNull, elementOID, length, lowerBound, headerSize = 0, 4, 8, 12, 16, 20
	start, element := len(out), Cell{Type: c.Type.Element}
	put := func(at, value int) { binary.BigEndian.PutUint32(out[at:], uint32(value)) }
	out = append(out, make([]byte, headerSize)...)
	put(start+elementOID, int(element.Type.OID))
	if len(items) == len("[]") {
		return out[:start+length], nil
	}
	put(start+dimensions, 1)
	put(start+lowerBound, 1)
	for i, item := range query.Items(items) {
		put(start+length, i+1)
		at := len(out)
		if out, element.JSON = append(out, 0xff, 0xff, 0xff, 0xff), item; item == nil {
			put(start+hasNull, 1)
			continue
		}
		if out, err = element.appendBinary(out, element.Type); err != nil {
			return nil, err
		}
		put(at, len(out)-at-4)
	}
	return out, nil
}

// Register makes a map encode cells, in place of Go values.
func Register(m *pgtype.Map) {
	for _, t := range Types {
		m.RegisterType(&pgtype.Type{Name: t.Name, OID: t.OID, Codec: cellCodec{as: t}})
	}
}

// cellCodec is also its own plan.
type cellCodec struct {
	pgtype.TextCodec
	as     *Type
	format int16
}

func (c cellCodec) PlanEncode(_ *pgtype.Map, _ uint32, format int16, _ any) pgtype.EncodePlan {
	c.format = format
	return c
}

func (c cellCodec) Encode(value any, out []byte) (encoded []byte, err error) {
	if cell := value.(*Cell); c.format == pgtype.BinaryFormatCode {
		encoded, err = cell.appendBinary(out, c.as)
	} else {
		encoded, err = cell.appendText(out)
	}
	if err != nil {
		return nil, fmt.Errorf("send a value as %s: %w", c.as.SQLName, err)
	}
	return encoded, nil
}
