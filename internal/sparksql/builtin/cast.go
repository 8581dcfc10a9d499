package builtin

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"sluice/internal/schema"
)

func castFunctions() []function {
	functions := []function{
		define("cast", "`CAST(value AS type)` or `value::type`. A value that does not fit is an error.",
			built("value ANY, type ANY", "type", func(c *call, a []Value) Value { return c.cast(a[0], a[1].Type) })),
		define("try_cast", "`TRY_CAST(value AS type)` or `value?::type`. A value that does not fit gives NULL.",
			built("value ANY, type ANY", "type", func(c *call, a []Value) Value { return c.convert(a[0], a[1].Type, true) })),
		define("typeof", "The name of the value's type.",
			built("value ANY", "STRING", func(_ *call, a []Value) Value { return Text(typeName(a[0].Type)) })),
	}
	for _, to := range []schema.Type{
		booleanType, schema.Of(schema.Byte), schema.Of(schema.Short), intType, longType, schema.Of(schema.Float), doubleType,
		schema.DecimalOf(10, 0), stringType, binaryType, dateType, timestampType,
	} {
		name, _, _ := strings.Cut(typeName(to), "(")
		functions = append(functions, define(name, "A cast to "+to.String()+".",
			built("value ANY", to.String(), func(c *call, a []Value) Value { return c.cast(a[0], to) })))
	}
	return functions
}

// typeName spells a type as typeof does.
func typeName(t schema.Type) string {
	switch t.Kind {
	case schema.Array:
		return "array<" + typeName(*t.Element) + ">"
	case schema.Map:
		return "map<" + typeName(*t.Key) + "," + typeName(*t.Element) + ">"
	case schema.Struct:
		return "struct<" + strings.Join(mapped(t.Fields, func(f schema.Column) string { return f.Name + ":" + typeName(f.Type) }), ",") + ">"
	}
	return strings.ToLower(t.String())
}

func (c *call) cast(v Value, to schema.Type) Value { return c.convert(v, to, false) }

// convert casts a value. If lenient, one that does not fit gives NULL.
func (c *call) convert(v Value, to schema.Type, lenient bool) Value {
	from := v.Type
	switch folded, isFolded := c.fold(v, to); {
	case c.err != nil:
		return Value{}
	case from.String() == to.String() && (to.Kind != schema.Interval || to.Unit != ""):
		v.Type = to
		return v
	case isFolded:
		return folded
	case from.Kind == schema.Void && v.Atom:
		return Null(to)
	case from.Kind == schema.Void: // raise_error must still be evaluated
		return c.sql(to, "CASE WHEN $1 IS NULL THEN $2 END", v, Null(to))
	case to.Kind == schema.String:
		return c.toText(v)
	case isNested(from) && from.Kind == to.Kind && len(from.Fields) == len(to.Fields):
		return c.convertNested(v, to, lenient)
	case from.Kind == schema.String && to.Kind == schema.Binary:
		return c.sql(to, "encode($1)", v)
	case from.Kind == schema.String && (isNumeric(to) || isDatetime(to) || to.Kind == schema.Boolean):
		return c.fromText(v, lenient, "cannot be cast to "+to.String()+"; try_cast gives NULL instead",
			func(text Value) Value { return c.parse(text, to) })
	case isDatetime(from) && isDatetime(to):
		return c.convertDatetime(v, to)
	case isNumeric(from) && to.Kind == schema.Boolean:
		return c.sql(to, "($1 <> 0)", v)
	case isNumeric(from) && to.Kind == schema.Timestamp:
		return c.sql(to, "make_timestamptz($1)", c.convertNumber(c.apply("*", v, whole(longType, microsPerSecond)), longType, lenient))
	case isNumeric(to):
		return c.convertNumber(v, to, lenient)
	}
	return c.fail("%s cannot be cast to %s", from, to)
}

var (
	plainNumber    = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	plainTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d(?:\.\d{1,6})?))?$`)
)

// fold casts the commonest literals here, so that filters compare a column with
// a constant, which DuckDB can push into a scan.
func (c *call) fold(v Value, to schema.Type) (Value, bool) {
	text, ok := v.Literal()
	if !ok || v.Type.Kind != schema.String && !isNumeric(v.Type) || v.Type.Kind == schema.Float {
		return Value{}, false
	}
	if n, err := strconv.ParseInt(text, 10, bitsOf[to.Kind]); err == nil && isIntegral(to) && !isFloating(v.Type) {
		return whole(to, n), true
	}
	if to.Kind == schema.Double && plainNumber.MatchString(text) {
		return constant(to, text), true
	}
	parts := plainTimestamp.FindStringSubmatch(text)
	if parts == nil || !isDatetime(to) {
		return Value{}, false
	}
	if parts[2] == "" {
		parts[2] = "00:00:00"
	}
	wall := parts[1] + " " + parts[2]
	switch _, err := time.Parse(time.DateTime, wall); {
	case err != nil:
		return Value{}, false
	case to.Kind == schema.Date:
		return constant(to, parts[1]), true
	case to.Kind == schema.Timestamp && c.zone == zone{}:
		return constant(to, wall+"+00"), true
	}
	return c.cast(constant(wallType, wall), to), true
}

func (c *call) convertDatetime(v Value, to schema.Type) Value {
	switch {
	case v.Type.Kind == schema.Timestamp:
		return c.cast(c.wallIn(c.zone, v), to)
	case to.Kind == schema.Timestamp:
		return c.instantIn(c.zone, c.cast(v, wallType))
	}
	return c.coerce(v, to)
}

func (c *call) convertNumber(v Value, to schema.Type, lenient bool) Value {
	from := v.Type
	switch {
	case from.Kind == schema.Timestamp && isIntegral(to):
		v = c.floorDivide(c.sql(longType, "epoch_us($1)", v), microsPerSecond)
	case from.Kind == schema.Timestamp:
		v = c.sql(scratchType, "(CAST(epoch_us($1) AS DECIMAL(20,0)) * 0.000001)", v)
	case from.Kind == schema.Interval && !isFloating(to):
		return c.convert(c.intervalInUnits(v, to), to, lenient)
	case from.Kind == schema.Boolean, isIntegral(from):
	case !isNumeric(from):
		return c.fail("%s cannot be cast to %s", from, to)
	case isIntegral(to):
		v = c.sql(from, "trunc($1)", v)
	case isFloating(from) && to.Kind == schema.Decimal:
		// Spark rounds the shortest digits that print the number, not its binary value.
		v = c.sql(stringType, "CASE WHEN isfinite($1) THEN CAST(CAST($1 AS DOUBLE) AS VARCHAR) END", v)
	}
	if lenient {
		return c.sql(to, "TRY_CAST($1 AS $2)", v, raw(to.DuckDB()))
	}
	return c.coerce(v, to)
}

func (c *call) convertNested(v Value, to schema.Type, lenient bool) Value {
	switch to.Kind {
	case schema.Array:
		return c.each(v, func(element Value) Value { return c.convert(element, *to.Element, lenient) })
	case schema.Map:
		return c.eachEntry(v, func(key, value Value) (Value, Value) {
			return c.cast(key, *to.Key), c.convert(value, *to.Element, lenient)
		})
	}
	return c.let(v, func(v Value) Value {
		fields := make([]Value, len(to.Fields))
		for i, field := range to.Fields {
			fields[i] = c.convert(v.Field(i), field.Type, lenient).As(field.Name)
		}
		return c.unlessNull(v, c.pack(fields))
	})
}

// fromText reads a string with a parser that gives NULL for bad text. Unless
// lenient, bad text is an error that quotes it and ends with the complaint.
func (c *call) fromText(v Value, lenient bool, complaint string, parse func(text Value) Value) Value {
	return c.let(v, func(text Value) Value {
		parsed := parse(text)
		if lenient {
			return parsed
		}
		return c.sql(parsed.Type, "coalesce($1, CASE WHEN $2 IS NOT NULL THEN error('the text ''' || left($2, 200) || $3) END)",
			parsed, text, Text("' "+complaint))
	})
}

// parse reads text as Spark's casts do, which accept less than DuckDB's.
func (c *call) parse(text Value, to schema.Type) Value {
	target := raw(to.DuckDB())
	switch {
	case to.Kind == schema.Boolean:
		return c.sql(to, `CASE WHEN regexp_full_match($1, '(?i)\s*(t|true|y|yes|1)\s*') THEN true `+
			`WHEN regexp_full_match($1, '(?i)\s*(f|false|n|no|0)\s*') THEN false END`, text)
	case isIntegral(to):
		return c.sql(to, `CASE WHEN regexp_full_match($1, '\s*[+-]?\d+\s*') THEN TRY_CAST($1 AS $2) END`, text, target)
	case isFloating(to):
		return c.sql(to, `CASE WHEN NOT contains($1, '_') THEN coalesce(TRY_CAST($1 AS $2), `+
			`TRY_CAST(regexp_extract($1, '^(.*[\d.])[dDfF]\s*$', 1) AS $2)) END`, text, target)
	case to.Kind == schema.Decimal:
		return c.sql(to, `CASE WHEN NOT contains($1, '_') THEN TRY_CAST($1 AS $2) END`, text, target)
	case to.Kind == schema.Date:
		return c.sql(to, `CASE WHEN regexp_full_match($1, '\s*\d{4,6}-\d\d?-\d\d?([ T].*|\s*)') `+
			`THEN TRY_CAST(regexp_extract($1, '[\d-]+') AS DATE) `+
			`WHEN regexp_full_match($1, '\s*\d{4,6}(-\d\d?)?\s*') `+
			`THEN TRY_CAST(regexp_extract(regexp_extract($1, '[\d-]+') || '-1-1', '\d+-\d+-\d+') AS DATE) END`, text)
	}
	return c.parseTimestamp(text, to)
}

// toText is Spark's cast to STRING.
func (c *call) toText(v Value) Value {
	shown := func(v Value) Value { return c.sql(stringType, "coalesce($1, 'null')", c.cast(v, stringType)) }
	switch t := v.Type; {
	case t.Kind == schema.Binary:
		return c.sql(stringType, "decode($1, 'replace')", v)
	case t.Kind == schema.Timestamp:
		return c.coerce(c.cast(v, wallType), stringType)
	case isFloating(t):
		return c.floatText(v)
	case t.Kind == schema.Decimal && t.Precision == t.Scale:
		return c.sql(stringType, "replace(CAST($1 AS VARCHAR), '.', '0.')", v)
	case t.Kind == schema.Interval:
		return c.fail("an INTERVAL cannot be cast to STRING here: cast it to BIGINT, or use extract")
	case t.Kind == schema.Array:
		return c.sql(stringType, "('[' || array_to_string($1, ', ') || ']')", c.each(v, shown))
	case t.Kind == schema.Map:
		return c.sql(stringType, "('{' || array_to_string($1, ', ') || '}')", c.each(c.entries(v), func(entry Value) Value {
			return c.sql(stringType, "($1 || ' -> ' || $2)", shown(entry.Field(0)), shown(entry.Field(1)))
		}))
	case t.Kind == schema.Struct:
		return c.let(v, func(v Value) Value {
			return c.unlessNull(v, c.sql(stringType, "('{' || concat_ws(', ', $1) || '}')", raw(Join(mapped(Fields(v), shown)))))
		})
	}
	return c.coerce(v, stringType)
}

// floatText prints as Java does: plainly from 0.001 up to ten million, and
// otherwise as in 1.5E10. It rearranges the shortest digits that DuckDB prints.
func (c *call) floatText(v Value) Value {
	return c.sql(stringType, `CASE WHEN $1 = 0 OR abs($1) >= 0.001 AND abs($1) < 10000000 THEN CAST($1 AS VARCHAR) `+
		`WHEN isnan($1) THEN 'NaN' WHEN isinf($1) THEN replace(CAST($1 AS VARCHAR), 'inf', 'Infinity') `+
		`ELSE invoke(lambda #digits, #point: CASE WHEN $1 < 0 THEN '-' ELSE '' END `+
		`|| regexp_replace(regexp_replace(trim(#digits, '0'), '^.$', '\00'), '^.', '\0.') `+
		`|| 'E' || (#point - 1 - length(#digits) + length(ltrim(#digits, '0'))), `+
		`regexp_replace(CAST($1 AS VARCHAR), 'e.*|[-.]', '', 'g'), `+
		`length(regexp_extract(CAST($1 AS VARCHAR), '\d+')) + coalesce(TRY_CAST(split_part(CAST($1 AS VARCHAR), 'e', 2) AS INTEGER), 0)) END`, v)
}
