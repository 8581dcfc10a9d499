package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// widened returns a stored type that holds, exactly, the values of t and of other.
// A struct keeps its fields in their order, and gains others at the end.
func (t Type) widened(other Type) (Type, bool) {
	switch {
	case other.FitsIn(t):
		return t, true
	case t.Kind != other.Kind || t.Kind == Decimal:
		return other.Stored(), t.FitsIn(other)
	case t.Kind == Struct:
		related := slices.ContainsFunc(other.Fields, func(f Column) bool { return t.Fields.Index(f.Name) >= 0 })
		fields, err := t.Fields.Extended(other.Fields)
		return StructOf(fields...), related && err == nil
	}
	element, ok := t.Element.widened(*other.Element)
	if t.Kind == Array {
		return ArrayOf(element), ok
	}
	key, keyOK := t.Key.widened(*other.Key)
	return MapOf(key, element), ok && keyOK
}

// Extended returns a table's columns so that they hold the incoming ones too: new
// ones at the end, and others widened where that changes no stored value.
func (cs Columns) Extended(incoming Columns) (Columns, error) {
	extended := slices.Clone(cs)
	for _, column := range incoming {
		i := extended.Index(column.Name)
		if i < 0 {
			column.Type = column.Type.Stored()
			extended = append(extended, column)
			continue
		}
		widened, ok := extended[i].Type.widened(column.Type)
		if !ok {
			return nil, fault.As(fault.User, &MisfitError{column.Name, extended[i].Type, column.Type})
		}
		extended[i].Type, extended[i].Comment = widened, cmp.Or(column.Comment, extended[i].Comment)
	}
	return extended, nil
}

// MisfitError says that no type holds both a table's column and a query's.
type MisfitError struct {
	Column       string
	Table, Query Type
}

// Reason is the error without its advice.
func (e *MisfitError) Reason() string {
	return fmt.Sprintf("column %s is %s in the table but %s in the query", strings.TrimPrefix(e.Column, InternalPrefix), e.Table, e.Query)
}

func (e *MisfitError) Error() string {
	return e.Reason() + ": cast it, or rebuild the table with --full-refresh"
}
