package typing

import (
	"maps"
	"slices"
	"strings"

	"sluice/internal/schema"
)

// MaxFields bounds the columns of a source, counting nested fields.
const MaxFields = 1000

var stringType = schema.Of(schema.String)

// FromStructure turns a decoded result of DuckDB's json_structure into a type
// for Merge and Finish. Like Spark it puts fields in order of name.
func FromStructure(structure any) schema.Type {
	switch s := structure.(type) {
	case map[string]any:
		if len(s) > MaxFields {
			return stringType
		}
		t := schema.StructOf()
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if name != "" && t.Fields.Index(name) < 0 {
				t.Fields = append(t.Fields, schema.Column{Name: name, Type: FromStructure(s[name])})
			}
		}
		return t
	case []any:
		return schema.ArrayOf(FromStructure(s[0]))
	}
	switch structure {
	case "NULL":
		return schema.Of(schema.Void)
	case "BOOLEAN":
		return schema.Of(schema.Boolean)
	case "BIGINT", "UBIGINT", "HUGEINT":
		return schema.Of(schema.Long)
	case "DOUBLE":
		return schema.Of(schema.Double)
	case "JSON": // an empty object or mixed values: this yields to a struct, or else ends as text
		return schema.StructOf()
	default:
		return stringType
	}
}

// Merge returns a type that holds the values of both, at worst as text.
func Merge(a, b schema.Type) schema.Type {
	return combine(a, b, true, func(a, b schema.Type) schema.Type {
		if wider, ok := widerOf(a, b); ok {
			return wider
		}
		return stringType
	})
}

// Extend is Merge, except that what is nested in a stays so whatever b has there.
func Extend(a, b schema.Type) schema.Type {
	return combine(a, b, false, func(a, b schema.Type) schema.Type {
		if isNested(a) {
			return a
		}
		return Merge(a, b)
	})
}

// Grow adds to an established type the struct fields that only seen has. If
// widen is set, it also widens the leaves that can be.
func Grow(established, seen schema.Type, widen bool) schema.Type {
	return Finish(combine(established, seen, false, func(a, b schema.Type) schema.Type {
		switch wider, ok := widerOf(a, b); {
		case !ok || !widen || a.Kind == schema.Date: // the instant of a stored date would depend on a zone
			return a
		case !a.FitsIn(wider): // a double would round the longs that are already stored
			return schema.DecimalOf(38, 18)
		default:
			return wider
		}
	}))
}

func combine(a, b schema.Type, sorted bool, leaf func(a, b schema.Type) schema.Type) schema.Type {
	switch {
	case a.Kind == schema.Void:
		return b
	case b.Kind == schema.Void:
		return a
	case a.Kind != b.Kind || !isNested(a):
		return leaf(a, b)
	case a.Kind != schema.Struct:
		a.Element = new(combine(*a.Element, *b.Element, sorted, leaf))
		return a
	}
	fields := slices.Clone(a.Fields)
	for _, field := range b.Fields {
		if i := fields.Index(field.Name); i >= 0 {
			fields[i].Type = combine(fields[i].Type, field.Type, sorted, leaf)
		} else {
			fields = append(fields, field)
		}
	}
	if len(fields) > MaxFields { // its keys are data, not names
		return leaf(a, stringType)
	}
	if sorted {
		slices.SortStableFunc(fields, func(x, y schema.Column) int { return strings.Compare(x.Name, y.Name) })
	}
	return schema.StructOf(fields...)
}

// Leaves counts the values in a type that are not nested.
func Leaves(t schema.Type) int {
	if t.Element != nil {
		return Leaves(*t.Element)
	}
	count := 0
	for _, field := range t.Fields {
		count += Leaves(field.Type)
	}
	return max(count, 1)
}

// Finish replaces the parts of a type that a table cannot store.
func Finish(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.Void, schema.Interval:
		return stringType
	case schema.TimestampNTZ:
		return schema.Of(schema.Timestamp)
	case schema.Array:
		return schema.ArrayOf(Finish(*t.Element))
	case schema.Map:
		return schema.MapOf(Finish(*t.Key), Finish(*t.Element))
	case schema.Struct:
		if len(t.Fields) == 0 {
			return stringType
		}
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = Finish(t.Fields[i].Type)
		}
	}
	return t
}

// widenings are those that inference makes besides the exact ones.
var widenings = [][]schema.Kind{
	{schema.Long, schema.Double},
	{schema.Date, schema.TimestampNTZ, schema.Timestamp},
}

// widerOf returns the wider of two types, if one is a widening of the other.
func widerOf(a, b schema.Type) (schema.Type, bool) {
	if a.Kind == schema.Decimal && b.Kind == schema.Decimal {
		scale := max(a.Scale, b.Scale)
		precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
		return schema.DecimalOf(precision, scale), precision <= 38
	}
	for _, chain := range widenings {
		if i, j := slices.Index(chain, a.Kind), slices.Index(chain, b.Kind); i >= 0 && j >= 0 {
			return schema.Of(chain[max(i, j)]), true
		}
	}
	if a.FitsIn(b) {
		return b, true
	}
	return a, b.FitsIn(a)
}
