package query

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
)

// Row is a JSON array with one value for each column. Numbers have all their
// digits. Lists, structs and maps are JSON's arrays and objects. Any other value
// is a string in DuckDB's spelling, as are NaN, the infinities and a nested
// value that holds one.
type Row = json.RawMessage

// Values splits a row into nil, bool, json.Number, string and, for a nested
// value, json.RawMessage.
func Values(row Row) ([]any, error) {
	if !bytes.HasPrefix(row, []byte("[")) || !bytes.HasSuffix(row, []byte("]")) {
		return nil, fmt.Errorf("read a row: %.40q is not an array", row)
	}
	values := make([]any, 0, 8)
	for _, item := range Items(row) {
		var value any
		switch {
		case len(item) == 0:
		case item[0] == '[' || item[0] == '{':
			value = json.RawMessage(bytes.Clone(item))
		case item[0] == 't' || item[0] == 'f':
			value = item[0] == 't'
		case item[0] == '"':
			text, err := Unquote(item)
			if err != nil {
				return nil, fmt.Errorf("read a row: %w", err)
			}
			value = string(text)
		default:
			value = json.Number(item)
		}
		values = append(values, value)
	}
	return values, nil
}

// Items yields the items of a JSON array without decoding them, and nil for
// null. It also takes the NaN and Infinity that DuckDB writes inside lists.
func Items(array []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		rest := array[1 : len(array)-1]
		for i := 0; len(rest) > 0; i++ {
			end := itemLength(rest)
			item := rest[:end]
			if string(item) == "null" {
				item = nil
			}
			if !yield(i, item) {
				return
			}
			rest = rest[min(end+1, len(rest)):]
		}
	}
}

func itemLength(items []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(items); i++ {
		switch c := items[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			return i
		}
	}
	return len(items)
}

// Unquote gives the text of an item that is a string, and any other as it is.
func Unquote(item []byte) ([]byte, error) {
	switch {
	case item[0] != '"':
		return item, nil
	case bytes.IndexByte(item, '\\') < 0:
		return item[1 : len(item)-1], nil
	}
	var decoded string
	err := json.Unmarshal(item, &decoded)
	return []byte(decoded), err
}
