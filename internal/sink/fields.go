package sink

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sluice/internal/schema"
)

// Fields is a row as templates see it: NULL is empty text, a boolean is one,
// an array is a list, a struct or map is a map, and all else is exact text.
type Fields struct {
	columns schema.Columns
	values  map[string]any
}

// Fields prepares the row for templates. Every text passes through escape,
// unless that is nil.
func (r Row) Fields(escape func(string) string) (Fields, error) {
	decoder := json.NewDecoder(bytes.NewReader(r.Cells))
	decoder.UseNumber()
	fields := Fields{r.Columns, make(map[string]any, len(r.Columns))}
	for _, column := range r.Columns {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return Fields{}, fmt.Errorf("read column %s: %w", column.Name, err)
		}
		fields.values[column.Name] = present(value, column.Type, escape)
	}
	return fields, nil
}

func present(value any, of schema.Type, escape func(string) string) any {
	switch v := value.(type) {
	case bool:
		return v
	case []any:
		for i := range v {
			v[i] = present(v[i], *of.Element, escape)
		}
		return v
	case map[string]any:
		presented := make(map[string]any, len(v))
		for name, member := range v {
			if of.Kind == schema.Struct {
				presented[name] = present(member, of.Fields[of.Fields.Index(name)].Type, escape)
			} else {
				presented[presentText(name, escape)] = present(member, *of.Element, escape)
			}
		}
		return presented
	case nil:
		return absent(of)
	default:
		return presentText(fmt.Sprint(v), escape)
	}
}

func presentText(text string, escape func(string) string) string {
	if escape == nil {
		return text
	}
	return escape(text)
}

// absent stands for NULL in a form that range and field access still take.
func absent(of schema.Type) any {
	switch of.Kind {
	case schema.Array, schema.Map:
		return nothing{}
	case schema.Struct:
		members := nullStruct{}
		for _, field := range of.Fields {
			members[field.Name] = absent(field.Type)
		}
		return members
	default:
		return ""
	}
}

type (
	nothing    map[string]string
	nullStruct map[string]any
)

func (nothing) String() string    { return "" }
func (nullStruct) String() string { return "" }
