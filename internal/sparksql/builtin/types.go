package builtin

import (
	"slices"

	"sluice/internal/schema"
)

const maxPrecision = 38

var (
	booleanType   = schema.Of(schema.Boolean)
	intType       = schema.Of(schema.Integer)
	longType      = schema.Of(schema.Long)
	doubleType    = schema.Of(schema.Double)
	stringType    = schema.Of(schema.String)
	binaryType    = schema.Of(schema.Binary)
	dateType      = schema.Of(schema.Date)
	timestampType = schema.Of(schema.Timestamp)
	wallType      = schema.Of(schema.TimestampNTZ)
	voidType      = schema.Of(schema.Void)
	// scratchType marks an intermediate result whose DuckDB type Spark lacks.
	scratchType = schema.Of("scratch")
)

var (
	bitsOf   = map[schema.Kind]int{schema.Byte: 8, schema.Short: 16, schema.Integer: 32, schema.Long: 64, schema.Float: 32, schema.Double: 64}
	digitsOf = map[schema.Kind]int{schema.Byte: 3, schema.Short: 5, schema.Integer: 10, schema.Long: 20}
	// datetimeKinds is in the order in which they widen.
	datetimeKinds = []schema.Kind{schema.Date, schema.TimestampNTZ, schema.Timestamp}
)

func isIntegral(t schema.Type) bool { return digitsOf[t.Kind] > 0 }
func isFloating(t schema.Type) bool { return t.Kind == schema.Float || t.Kind == schema.Double }
func isNumeric(t schema.Type) bool  { return bitsOf[t.Kind] > 0 || t.Kind == schema.Decimal }
func isDatetime(t schema.Type) bool { return slices.Contains(datetimeKinds, t.Kind) }
func isNested(t schema.Type) bool {
	return t.Kind == schema.Array || t.Kind == schema.Map || t.Kind == schema.Struct
}

// asDecimal returns the decimal type that holds an exact numeric type.
func asDecimal(t schema.Type) schema.Type {
	if isIntegral(t) {
		return schema.DecimalOf(digitsOf[t.Kind], 0)
	}
	return t
}

// CommonType returns the type to which Spark widens values of two types.
func CommonType(a, b schema.Type) (common schema.Type, ok bool) {
	switch {
	case a.Kind == schema.Void:
		return b, true
	case b.Kind == schema.Void:
		return a, true
	case a.Kind == schema.Interval && b.Kind == schema.Interval:
		return finerInterval(a, b), inMonths(a) == inMonths(b)
	case isNumeric(a) && isNumeric(b):
		return commonNumeric(a, b), true
	case isNested(a) || isNested(b):
		return commonNested(a, b)
	case a.Kind == b.Kind:
		return a, true
	case isDatetime(a) && isDatetime(b):
		return schema.Of(datetimeKinds[max(slices.Index(datetimeKinds, a.Kind), slices.Index(datetimeKinds, b.Kind))]), true
	case a.Kind == schema.String:
		return promoteString(b)
	case b.Kind == schema.String:
		return promoteString(a)
	}
	return schema.Type{}, false
}

func promoteString(other schema.Type) (schema.Type, bool) {
	switch {
	case isIntegral(other):
		return longType, true
	case isNumeric(other):
		return doubleType, true
	}
	return other, other.Kind != schema.Interval
}

func commonNumeric(a, b schema.Type) schema.Type {
	switch {
	case a.Equal(b):
		return a
	case isFloating(a) || isFloating(b):
		return doubleType
	case isIntegral(a) && isIntegral(b):
		if bitsOf[a.Kind] > bitsOf[b.Kind] {
			return a
		}
		return b
	}
	a, b = asDecimal(a), asDecimal(b)
	digits := max(a.Precision-a.Scale, b.Precision-b.Scale)
	scale := min(max(a.Scale, b.Scale), maxPrecision-digits)
	return schema.DecimalOf(digits+scale, scale)
}

func commonNested(a, b schema.Type) (schema.Type, bool) {
	if a.Kind != b.Kind || len(a.Fields) != len(b.Fields) {
		return schema.Type{}, false
	}
	switch a.Kind {
	case schema.Array:
		element, ok := CommonType(*a.Element, *b.Element)
		return schema.ArrayOf(element), ok
	case schema.Map:
		key, keysOK := CommonType(*a.Key, *b.Key)
		element, ok := CommonType(*a.Element, *b.Element)
		return schema.MapOf(key, element), keysOK && ok
	}
	fields := make(schema.Columns, len(a.Fields))
	for i, field := range a.Fields {
		common, ok := CommonType(field.Type, b.Fields[i].Type)
		// Matching by place fields that are named in another order would swap them.
		if at := b.Fields.Index(field.Name); !ok || at >= 0 && at != i {
			return schema.Type{}, false
		}
		fields[i] = schema.Column{Name: field.Name, Type: common}
	}
	return schema.StructOf(fields...), true
}

// unify casts values to their common type.
func (c *call) unify(values ...Value) ([]Value, schema.Type) {
	common := voidType
	for _, v := range values {
		wider, ok := CommonType(common, v.Type)
		if !ok {
			c.fail("%s cannot mix %s with %s: cast one of them", c.name, common, v.Type)
			return values, common
		}
		common = wider
	}
	return mapped(values, func(v Value) Value { return c.cast(v, common) }), common
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
