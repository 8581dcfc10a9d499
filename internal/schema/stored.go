package schema

import (
	"slices"

	"sluice/internal/fault"
)

// Stored returns the type in which a table keeps values of type t. Delta's lowest
// protocol has neither an untyped NULL nor a timestamp without a zone.
func (t Type) Stored() Type {
	switch t.Kind {
	case Void:
		return Of(String)
	case TimestampNTZ:
		return Of(Timestamp)
	case Array:
		return ArrayOf(t.Element.Stored())
	case Map:
		return MapOf(t.Key.Stored(), t.Element.Stored())
	case Struct:
		fields := slices.Clone(t.Fields)
		for i := range fields {
			fields[i].Type = fields[i].Type.Stored()
		}
		return StructOf(fields...)
	default:
		return t
	}
}

// Contains reports whether t, or any type within it, is of that kind.
func (t Type) Contains(kind Kind) bool {
	return t.Kind == kind ||
		t.Key != nil && t.Key.Contains(kind) ||
		t.Element != nil && t.Element.Contains(kind) ||
		slices.ContainsFunc(t.Fields, func(f Column) bool { return f.Type.Contains(kind) })
}

// wholeDigits is how many digits a decimal needs to hold each integer kind.
var wholeDigits = map[Kind]int{Byte: 3, Short: 5, Integer: 10, Long: 19}

// FitsIn reports whether every value of type t is also, exactly, one of wider.
// Struct fields match by name.
func (t Type) FitsIn(wider Type) bool {
	digits, whole := wholeDigits[t.Kind]
	switch {
	case t.Kind == Void, t.Stored().Equal(wider.Stored()):
		return true
	case whole:
		return digits <= wholeDigits[wider.Kind] ||
			wider.Kind == Decimal && digits <= wider.Precision-wider.Scale ||
			wider.Kind == Double && t.Kind != Long
	case t.Kind == Float:
		return wider.Kind == Double
	case t.Kind != wider.Kind:
		return false
	case t.Kind == Decimal:
		return t.Scale <= wider.Scale && t.Precision-t.Scale <= wider.Precision-wider.Scale
	case t.Kind == Struct:
		return !slices.ContainsFunc(t.Fields, func(f Column) bool {
			i := wider.Fields.Index(f.Name)
			return i < 0 || !f.Type.FitsIn(wider.Fields[i].Type)
		})
	default:
		return (t.Kind == Array || t.Kind == Map && t.Key.FitsIn(*wider.Key)) && t.Element.FitsIn(*wider.Element)
	}
}

// Extended returns a table's columns with the new ones among incoming at the end.
func (cs Columns) Extended(incoming Columns) (Columns, error) {
	extended := slices.Clone(cs)
	for _, column := range incoming {
		i := extended.Index(column.Name)
		switch {
		case i < 0:
			column.Type = column.Type.Stored()
			extended = append(extended, column)
		case !column.Type.FitsIn(extended[i].Type):
			return nil, fault.Userf("column %s is %s in the table but %s in the query: cast it, or rebuild the table with --full-refresh",
				column.Name, extended[i].Type, column.Type)
		case column.Comment != "":
			extended[i].Comment = column.Comment
		}
	}
	return extended, nil
}
