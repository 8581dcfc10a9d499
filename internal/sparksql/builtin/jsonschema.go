package builtin

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/schema"
)

func schemaOfJSON(c *call, a []Value) Value {
	sample := c.text(a[0], "sample")
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(sample), &raw); err != nil || strings.Count(sample, "{")+strings.Count(sample, "[") > 1000 {
		return c.fail("%s needs valid JSON with at most 1000 objects and arrays", c.name)
	}
	return Text(inferredDDL(inferJSON(raw)))
}

// inferJSON types valid JSON as Spark's inference does.
func inferJSON(value json.RawMessage) schema.Type {
	var fields map[string]json.RawMessage
	var elements []json.RawMessage
	switch text := string(value); {
	case text == "null":
		return voidType
	case text == "true" || text == "false":
		return booleanType
	case text[0] == '"':
		return stringType
	case json.Unmarshal(value, &fields) == nil:
		return schema.StructOf(mapped(slices.Sorted(maps.Keys(fields)), func(name string) schema.Column {
			return schema.Column{Name: name, Type: inferJSON(fields[name])}
		})...)
	case json.Unmarshal(value, &elements) == nil:
		element := voidType
		for _, e := range elements {
			element = mergeInferred(element, inferJSON(e))
		}
		return schema.ArrayOf(element)
	case strings.ContainsAny(text, ".eE"):
		return doubleType
	}
	return longType
}

func mergeInferred(a, b schema.Type) schema.Type {
	switch {
	case a.Kind == schema.Array && b.Kind == schema.Array:
		return schema.ArrayOf(mergeInferred(*a.Element, *b.Element))
	case a.Kind == schema.Struct && b.Kind == schema.Struct:
		fields := slices.Clone(a.Fields)
		for _, field := range b.Fields {
			if i := fields.Index(field.Name); i >= 0 {
				fields[i].Type = mergeInferred(fields[i].Type, field.Type)
			} else {
				fields = append(fields, field)
			}
		}
		slices.SortFunc(fields, func(a, b schema.Column) int { return strings.Compare(a.Name, b.Name) })
		return schema.StructOf(fields...)
	}
	if common, ok := CommonType(a, b); ok && a.Kind != schema.String && b.Kind != schema.String {
		return common
	}
	return stringType
}

var bareName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func inferredDDL(t schema.Type) string {
	switch t.Kind {
	case schema.Void:
		return "STRING"
	case schema.Array:
		return "ARRAY<" + inferredDDL(*t.Element) + ">"
	case schema.Struct:
		return "STRUCT<" + t.Fields.Join(func(f schema.Column) string {
			if !bareName.MatchString(f.Name) {
				f.Name = "`" + strings.ReplaceAll(f.Name, "`", "``") + "`"
			}
			return f.Name + ": " + inferredDDL(f.Type)
		}) + ">"
	}
	return t.String()
}
