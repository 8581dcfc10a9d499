package sqltree

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MaxDepth bounds the nesting of a tree's JSON, and so the recursion of whoever
// walks it. A level of SQL takes one to five levels of JSON.
const MaxDepth = 2000

var errTooDeep = &SyntaxError{Message: "the query is nested too deeply: split it into views or shorter expressions", Offset: -1}

func decode(text string) (*Node, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decodeValue(decoder, 0)
}

func decodeValue(decoder *json.Decoder, depth int) (*Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return NewString(token), nil
	case json.Number:
		return &Node{Kind: Number, Value: token.String()}, nil
	case bool:
		return NewBool(token), nil
	case json.Delim:
		if token == '[' {
			return decodeList(decoder, depth)
		}
		return decodeObject(decoder, depth)
	default:
		return nil, err
	}
}

func decodeList(decoder *json.Decoder, depth int) (*Node, error) {
	list := NewList()
	for decoder.More() {
		item, err := decodeValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	_, err := decoder.Token()
	return list, err
}

func decodeObject(decoder *json.Decoder, depth int) (*Node, error) {
	object := &Node{}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		value, err := decodeValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		object.Fields = append(object.Fields, Field{fmt.Sprint(name), value})
	}
	_, err := decoder.Token()
	return object, err
}

// JSON spells the node as DuckDB does.
func (n *Node) JSON() string { return string(n.appendJSON(nil, true)) }

// Equal reports whether two nodes are the same, wherever each was written.
func (n *Node) Equal(other *Node) bool {
	return string(n.appendJSON(nil, false)) == string(other.appendJSON(nil, false))
}

func (n *Node) appendJSON(out []byte, locations bool) []byte {
	if n == nil {
		return append(out, "null"...)
	}
	switch n.Kind {
	case String:
		return appendString(out, n.Value)
	case List:
		out = append(out, '[')
		for _, item := range n.Items {
			out = item.appendJSON(separate(out), locations)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for _, field := range n.Fields {
			if locations || !strings.HasPrefix(field.Name, "query_location") {
				out = field.Value.appendJSON(append(appendString(separate(out), field.Name), ':'), locations)
			}
		}
		return append(out, '}')
	default:
		return append(out, n.Value...)
	}
}

// separate adds a comma unless a list or object has just been opened.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(out, quoted...)
}
