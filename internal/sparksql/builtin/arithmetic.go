package builtin

import (
	"strconv"
	"strings"

	"sluice/internal/schema"
)

// numericOperands casts two operands to one type, or to two decimal types.
func (c *call) numericOperands(a, b Value) (Value, Value) {
	common, ok := CommonType(a.Type, b.Type)
	if common.Kind == schema.Void {
		common = doubleType
	}
	if !ok || !isNumeric(common) {
		return c.fail("%s cannot take %s and %s: cast them to numbers", c.name, a.Type, b.Type), Value{}
	}
	if common.Kind == schema.Decimal && a.Type.Kind != schema.Void && b.Type.Kind != schema.Void {
		return c.narrowDecimal(a), c.narrowDecimal(b)
	}
	return c.cast(a, common), c.cast(b, common)
}

// narrowDecimal casts an exact number to a decimal: a literal to as few digits as it has.
func (c *call) narrowDecimal(v Value) Value {
	if n, ok := v.Whole(); ok && v.Type.Kind != schema.Byte {
		return whole(schema.DecimalOf(len(strings.TrimPrefix(strconv.FormatInt(n, 10), "-")), 0), n)
	}
	return c.cast(v, asDecimal(v.Type))
}

func (c *call) arithmetic(operator string, a, b Value) Value {
	a, b = c.numericOperands(a, b)
	switch {
	case a.Type.Kind == schema.Decimal:
		return c.decimalArithmetic(operator, a, b)
	case operator == "/":
		return c.dividing(doubleType, "($1 / $2)", c.cast(a, doubleType), c.cast(b, doubleType))
	case operator == "%":
		return c.dividing(a.Type, "($1 % $2)", a, b)
	}
	return c.sql(a.Type, "($1 "+operator+" $2)", a, b)
}

// dividing fills in a template that divides $1 by $2, and fails where $2 is zero.
func (c *call) dividing(t schema.Type, template string, args ...Value) Value {
	text, _ := args[1].Literal()
	if divisor, _ := strconv.ParseFloat(text, 64); divisor == 0 {
		template = "CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN error('division by zero; try_divide gives NULL instead') ELSE " + template + " END"
	}
	return c.sql(t, template, args...)
}

func integerDivide(c *call, args []Value) Value {
	a, b := c.numericOperands(args[0], args[1])
	switch {
	case isFloating(a.Type):
		return c.fail("div cannot take %s: use floor(a / b), or cast to BIGINT", a.Type)
	case a.Type.Kind == schema.Decimal:
		scale := max(a.Type.Scale, b.Type.Scale)
		a, b = c.unscaled(a, scale), c.unscaled(b, scale)
	default:
		a, b = c.cast(a, longType), c.cast(b, longType)
	}
	return c.dividing(longType, "CAST($1 // $2 AS BIGINT)", a, b)
}

// floorDivide divides a BIGINT, rounding down.
func (c *call) floorDivide(v Value, divisor int64) Value {
	return c.sql(longType, "($1 // $2 - CAST($1 % $2 < 0 AS BIGINT))", v, whole(longType, divisor))
}

// boundedDecimal is Spark's rule for a result of more than 38 digits: keep the
// whole digits, and at least six decimal places.
func boundedDecimal(precision, scale int) schema.Type {
	if precision <= maxPrecision {
		return schema.DecimalOf(precision, scale)
	}
	return schema.DecimalOf(maxPrecision, max(maxPrecision-(precision-scale), min(scale, 6)))
}

func widest(scale int) schema.Type { return schema.DecimalOf(maxPrecision, scale) }

func (c *call) decimalArithmetic(operator string, a, b Value) Value {
	p1, s1, p2, s2 := a.Type.Precision, a.Type.Scale, b.Type.Precision, b.Type.Scale
	scale := max(s1, s2)
	digits := max(p1-s1, p2-s2)
	switch operator {
	case "*":
		return c.decimalProduct(a, b, boundedDecimal(p1+p2+1, s1+s2))
	case "/":
		scale = max(6, s1+p2+1)
		return c.decimalQuotient(a, b, boundedDecimal(p1-s1+s2+scale, scale))
	case "%":
		working := schema.DecimalOf(min(digits+scale, maxPrecision), scale)
		return c.coerce(c.dividing(working, "($1 % $2)", c.cast(a, working), c.cast(b, working)), boundedDecimal(min(p1-s1, p2-s2)+scale, scale))
	}
	working := schema.DecimalOf(min(digits+scale+1, maxPrecision), scale)
	return c.coerce(c.sql(working, "($1 "+operator+" $2)", c.cast(a, working), c.cast(b, working)), boundedDecimal(digits+scale+1, scale))
}

func (c *call) decimalProduct(a, b Value, result schema.Type) Value {
	s1, s2 := a.Type.Scale, b.Type.Scale
	switch {
	case s1+s2 >= maxPrecision:
		return c.fail("%s times %s has too many decimal places: cast one of them to a smaller scale", a.Type, b.Type)
	case s1+s2 == result.Scale:
		// DuckDB multiplies in the width of its operands.
		return c.coerce(c.sql(result, "($1 * $2)", c.cast(a, schema.DecimalOf(result.Precision, s1)), b), result)
	}
	// The exact product may not fit 38 digits, so whole parts and fractions are
	// multiplied apart. All terms have one sign, so cutting one keeps the rounding.
	scale := max(s1, s2, result.Scale+1)
	return c.sql(result, "CAST(CAST(trunc($1) * $2 AS $3) + CAST(($1 % 1) * trunc($2) AS $3) + CAST(trunc(($1 % 1) * ($2 % 1), $4) AS $3) AS $5)",
		c.cast(a, widest(s1)), c.cast(b, widest(s2)), raw(widest(scale).DuckDB()), integer(scale), raw(result.DuckDB()))
}

// decimalQuotient divides the digits as integers, since DuckDB's division of
// decimals gives a DOUBLE. It rounds half away from zero.
func (c *call) decimalQuotient(a, b Value, result schema.Type) Value {
	digits := c.dividing(scratchType, "(($1 + sign($1) * (abs($2) // 2)) // $2)",
		c.unscaled(a, result.Scale+b.Type.Scale), c.unscaled(b, b.Type.Scale))
	step := "1"
	if result.Scale > 0 {
		step = "0." + strings.Repeat("0", result.Scale-1) + "1"
	}
	return c.coerce(c.sql(result, "(CAST($1 AS DECIMAL(38,0)) * $2)", digits, constant(widest(result.Scale), step)), result)
}

// unscaled returns, as a HUGEINT, a decimal's digits at a scale no less than its own.
func (c *call) unscaled(v Value, scale int) Value {
	return c.sql(scratchType, "CAST(replace(CAST($1 AS VARCHAR), '.', '') || $2 AS HUGEINT)", v, Text(strings.Repeat("0", max(scale-v.Type.Scale, 0))))
}
