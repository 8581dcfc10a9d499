package builtin

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

func operators() []function {
	return slices.Concat(arithmeticOperators(), comparisonOperators(), bitOperators())
}

func arithmeticOperators() []function {
	// A string or NULL takes its type from the other operand, so it must arrive uncast.
	loose := func(operator string) form {
		return built("a ANY, b ANY", "NUMERIC", func(c *call, a []Value) Value { return c.arithmetic(operator, a[0], a[1]) })
	}
	shift := func(operator string) builder {
		return func(c *call, a []Value) Value { return c.additive(operator, a[0], a[1]) }
	}
	return []function{
		define("+", "The sum of numbers or intervals; a date plus days; a date or timestamp plus an interval. Overflow is an error.",
			built("a ANY, b ANY", "ANY", shift("+")), spelled("a NUMERIC", "a", "$a")),
		define("-", "The difference, as for `+`. Two dates or timestamps give an interval.",
			built("a ANY, b ANY", "ANY", shift("-")), spelled("a NUMERIC", "a", "(- $a)"), spelled("a INTERVAL", "a", "(- $a)")),
		define("*", "The product. Two decimals may have at most 37 decimal places between them.",
			built("a INTERVAL, b NUMERIC", "INTERVAL", func(c *call, a []Value) Value { return c.scaleInterval("*", a[0], a[1]) }),
			built("a NUMERIC, b INTERVAL", "INTERVAL", func(c *call, a []Value) Value { return c.scaleInterval("*", a[1], a[0]) }),
			loose("*")),
		define("/", "The quotient, a DOUBLE unless an operand is a DECIMAL. Division by zero is an error.",
			built("a INTERVAL, b NUMERIC", "INTERVAL", func(c *call, a []Value) Value { return c.scaleInterval("/", a[0], a[1]) }),
			loose("/")),
		define("div", "`a DIV b`: the quotient without its fraction.", built("a ANY, b ANY", "BIGINT", integerDivide)),
		define("% mod", "The remainder, with the sign of `a`.", loose("%")),
	}
}

func comparisonOperators() []function {
	compare := func(operator string) form {
		return built("a ANY, b ANY", "BOOLEAN", func(c *call, a []Value) Value {
			if a = c.comparable(a); slices.Contains([]string{"<", "<=", ">", ">="}, operator) {
				a = mapped(a, c.sortable)
			}
			return c.sql(booleanType, "($1 "+operator+" $2)", a...)
		})
	}
	connect := func(operator string, decisive bool) form {
		return built("conditions BOOLEAN...", "BOOLEAN", func(c *call, a []Value) Value { return c.connect(operator, decisive, a) })
	}
	return []function{
		define("=", "Equal; also `==`.", compare("=")),
		define("<>", "Not equal; also `!=`.", compare("<>")),
		define("<", "Less.", compare("<")),
		define("<=", "Less or equal.", compare("<=")),
		define(">", "Greater.", compare(">")),
		define(">=", "Greater or equal.", compare(">=")),
		define("<=> equal_null", "Equal, or both NULL; also `IS NOT DISTINCT FROM`.", compare("IS NOT DISTINCT FROM")),
		define("between", "`value BETWEEN low AND high`, with both ends included.",
			built("value ANY, low ANY, high ANY", "BOOLEAN", func(c *call, a []Value) Value {
				return c.Share(a[:1], func(v []Value) Value { return c.apply("and", c.apply(">=", v[0], a[1]), c.apply("<=", v[0], a[2])) })
			})),
		define("in", "`value IN (choices)`, or `IN` a subquery.",
			built("value ANY, choices ANY...", "BOOLEAN", func(c *call, a []Value) Value {
				a = c.comparable(a)
				return c.sql(booleanType, "($1 IN ($2))", a[0], joined(a[1:], ", "))
			})),
		define("and", "`a AND b`.", connect(" AND ", false)),
		define("or", "`a OR b`.", connect(" OR ", true)),
		define("not", "`NOT a`; also `!a`.", spelled("a BOOLEAN", "BOOLEAN", "(NOT $a)")),
	}
}

// connect joins conditions. As in Spark, one that can fail is skipped once those
// before it have decided. DuckDB does that by itself only when it filters rows.
func (c *call) connect(operator string, decisive bool, conditions []Value) Value {
	var before []Value
	for _, next := range conditions {
		if len(before) > 0 && !c.Filtering && strings.Contains(next.SQL, "error(") {
			sofar := c.sql(booleanType, "($1)", joined(before, operator))
			before, next = nil, c.sql(booleanType, "($1"+operator+"CASE WHEN $1 IS DISTINCT FROM $3 THEN $2 END)", sofar, next, Bool(decisive))
		}
		before = append(before, next)
	}
	return c.sql(booleanType, "($1)", joined(before, operator))
}

func (c *call) comparable(values []Value) []Value {
	values, common := c.unify(values...)
	if common.Kind == schema.Map {
		c.fail("maps cannot be compared: compare their map_entries")
	}
	return values
}

func bitOperators() []function {
	bitwise := func(template string) form {
		return built("a INTEGRAL, b INTEGRAL", "INTEGRAL", func(c *call, a []Value) Value {
			a, common := c.unify(a...)
			return c.sql(common, template, a...)
		})
	}
	// Shifts work on the unsigned bits in a HUGEINT, where they cannot overflow.
	shift := func(template string) []form {
		return mapped([]schema.Type{intType, longType}, func(t schema.Type) form {
			return built("value "+t.String()+", bits INT", t.String(), func(c *call, a []Value) Value {
				bits := c.sql(intType, "($1 & $2)", a[1], integer(bitsOf[t.Kind]-1))
				return c.signed(c.sql(scratchType, template, c.unsigned(a[0]), bits, a[0]), t)
			})
		})
	}
	return []function{
		define("&", "Bitwise and.", bitwise("($1 & $2)")),
		define("|", "Bitwise or.", bitwise("($1 | $2)")),
		define("^", "Bitwise exclusive or.", bitwise("xor($1, $2)")),
		define("~", "Bitwise not.", spelled("a INTEGRAL", "a", "(~ $a)")),
		define("<< shiftleft", "Shifts bits to the left.", shift("($1 << $2)")...),
		define(">> shiftright", "Shifts bits to the right, keeping the sign.", shift("(CAST($3 AS BIGINT) >> $2)")...),
		define(">>> shiftrightunsigned", "Shifts bits to the right, filling with zeros.", shift("($1 >> $2)")...),
		define("bit_count", "How many bits are set.", spelled("value INTEGRAL", "INT", "bit_count(CAST($value AS BIGINT))")),
		define("bit_get getbit", "The bit at a position, counted from the right from 0.",
			built("value INTEGRAL, position INT", "TINYINT", func(c *call, a []Value) Value {
				return c.sql(schema.Of(schema.Byte), "CAST((CAST($1 AS BIGINT) >> $2) & 1 AS TINYINT)", a...)
			})),
	}
}

// mask is the HUGEINT with the low bits set that an integer type has.
func mask(t schema.Type) Value {
	return raw("CAST(" + strconv.FormatUint(1<<bitsOf[t.Kind]-1, 10) + " AS HUGEINT)")
}

// unsigned returns an integer's two's complement bits as a HUGEINT.
func (c *call) unsigned(v Value) Value {
	return c.sql(scratchType, "(CAST($1 AS HUGEINT) & $2)", v, mask(v.Type))
}

// signed reads the low bits of a wide integer as an integer type.
func (c *call) signed(bits Value, t schema.Type) Value {
	return c.sql(t, "CAST(xor(CAST($1 AS HUGEINT) & $2, ($2 >> 1) + 1) - ($2 >> 1) - 1 AS $3)", bits, mask(t), raw(t.DuckDB()))
}
