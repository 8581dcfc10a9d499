package builtin

import (
	"slices"
	"strconv"

	"sluice/internal/schema"
)

func mathFunctions() []function {
	// try gives NULL where the operator overflows.
	try := func(operator string) form {
		return built("a ANY, b ANY", "ANY", func(c *call, args []Value) Value {
			return c.let(args[0], func(a Value) Value {
				return c.let(args[1], func(b Value) Value {
					if a.Type.Kind == schema.String || b.Type.Kind == schema.String {
						common, _ := CommonType(a.Type, b.Type)
						return c.apply(c.name, c.lenientNumber(a, common), c.lenientNumber(b, common))
					}
					result := c.apply(operator, a, b)
					return c.sql(result.Type, "TRY($1)", raw(result.SQL))
				})
			})
		})
	}
	tryDividing := func(operator string) form {
		return built("a NUMERIC, b NUMERIC", "NUMERIC", func(c *call, args []Value) Value {
			a, b := c.numericOperands(args[0], args[1])
			return c.apply(operator, a, c.sql(b.Type, "CASE WHEN $1 <> 0 THEN $1 END", b))
		})
	}
	return slices.Concat(roundingFunctions(), floatingFunctions(), []function{
		define("abs", "The absolute value.", spelled("x NUMERIC", "x", "abs($x)"), spelled("x INTERVAL", "x", "greatest($x, - $x)")),
		define("negative", "`-x`.", spelled("x NUMERIC", "x", "(- $x)")),
		define("positive", "`x`.", spelled("x NUMERIC", "x", "$x")),
		define("sign signum", "-1.0, 0.0 or 1.0.", spelled("x DOUBLE", "DOUBLE", "CASE WHEN isnan($x) THEN $x ELSE sign($x) END")),
		define("pmod", "The remainder, made positive for a positive `b`.", built("a ANY, b ANY", "NUMERIC", positiveRemainder)),
		define("factorial", "The factorial of 0 to 20, else NULL.",
			spelled("n INT", "BIGINT", "CASE WHEN $n BETWEEN 0 AND 20 THEN CAST(factorial($n) AS BIGINT) END")),
		define("width_bucket", "Which of `n` equal buckets from `low` to `high` holds `x`: 0 before them, `n + 1` after.",
			spelled("x DOUBLE, low DOUBLE, high DOUBLE, n BIGINT", "BIGINT", "CASE WHEN $n > 0 AND $low <> $high AND NOT isnan($x) AND isfinite($low) AND isfinite($high) "+
				"THEN CAST(least(greatest(floor($n * ($x - $low) / ($high - $low)) + 1, 0), $n + 1) AS BIGINT) END")),
		define("rand random", "A random number from 0 up to 1. A seed is refused, since the series would not be Spark's.", spelled("", "DOUBLE", "random()")),
		define("randn", "A random number from the standard normal distribution.",
			spelled("", "DOUBLE", "(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))")),
		define("try_add", "`a + b`, or NULL on overflow.", try("+")),
		define("try_subtract", "`a - b`, or NULL on overflow.", try("-")),
		define("try_multiply", "`a * b`, or NULL on overflow.", try("*")),
		define("try_divide", "`a / b`, or NULL if `b` is zero.", tryDividing("/")),
		define("try_mod", "`a % b`, or NULL if `b` is zero.", tryDividing("%")),
	})
}

func (c *call) lenientNumber(v Value, t schema.Type) Value {
	if !isNumeric(t) {
		return c.fail("%s cannot take a STRING here: cast it first", c.name)
	}
	return c.convert(v, t, true)
}

func positiveRemainder(c *call, args []Value) Value {
	return c.Share(args, func(a []Value) Value {
		return c.let(c.apply("%", a[0], a[1]), func(rest Value) Value {
			return c.sql(rest.Type, "CASE WHEN $1 < 0 THEN CAST(($1 + $2) % $2 AS $3) ELSE $1 END", rest, c.cast(a[1], c.commonOf(rest, a[1])), raw(rest.Type.DuckDB()))
		})
	})
}

func (c *call) commonOf(values ...Value) schema.Type {
	_, common := c.unify(values...)
	return common
}

func floatingFunctions() []function {
	of := func(names, doc, template string) function {
		return define(names, doc, spelled("x DOUBLE", "DOUBLE", template))
	}
	// DuckDB's circular functions refuse an infinity.
	circular := func(name, doc, template string) function {
		return of(name, doc, "CASE WHEN isinf($x) THEN CAST('NaN' AS DOUBLE) ELSE "+template+" END")
	}
	return []function{
		define("pi", "π.", spelled("", "DOUBLE", "pi()")),
		define("e", "Euler's number.", spelled("", "DOUBLE", "exp(1)")),
		define("pow power", "`x` to the power `y`.", spelled("x DOUBLE, y DOUBLE", "DOUBLE", "pow($x, $y)")),
		of("sqrt", "The square root.", "sqrt($x)"),
		of("cbrt", "The cube root.", "cbrt($x)"),
		of("exp", "e to the power `x`.", "exp($x)"),
		of("expm1", "`exp(x) - 1`.", "CASE WHEN abs($x) < 1 THEN 2 * exp($x / 2) * sinh($x / 2) ELSE exp($x) - 1 END"),
		of("ln", "The natural logarithm; NULL unless `x` is above zero.", "CASE WHEN $x > 0 THEN ln($x) END"),
		define("log", "The logarithm, natural unless a base is given.",
			spelled("x DOUBLE", "DOUBLE", "CASE WHEN $x > 0 THEN ln($x) END"),
			spelled("base DOUBLE, x DOUBLE", "DOUBLE", "CASE WHEN $x > 0 AND $base > 0 THEN ln($x) / ln($base) END")),
		of("log10", "The logarithm to base 10.", "CASE WHEN $x > 0 THEN log10($x) END"),
		of("log2", "The logarithm to base 2.", "CASE WHEN $x > 0 THEN ln($x) / ln(2) END"),
		of("log1p", "`ln(1 + x)`.", "CASE WHEN 1 + $x = 1 OR $x > 0 AND isinf($x) THEN $x WHEN $x > -1 THEN ln(1 + $x) * ($x / ((1 + $x) - 1)) END"),
		define("hypot", "`sqrt(x * x + y * y)`.", spelled("x DOUBLE, y DOUBLE", "DOUBLE", "sqrt($x * $x + $y * $y)")),
		circular("sin", "The sine.", "sin($x)"),
		circular("cos", "The cosine.", "cos($x)"),
		circular("tan", "The tangent.", "tan($x)"),
		circular("cot", "The cotangent.", "1 / tan($x)"),
		circular("sec", "The secant.", "1 / cos($x)"),
		circular("csc", "The cosecant.", "1 / sin($x)"),
		circular("asin", "The inverse sine.", "asin($x)"),
		circular("acos", "The inverse cosine.", "acos($x)"),
		of("atan", "The inverse tangent.", "atan($x)"),
		define("atan2", "The angle of the point (`x`, `y`).", spelled("y DOUBLE, x DOUBLE", "DOUBLE", "atan2($y, $x)")),
		of("sinh", "The hyperbolic sine.", "sinh($x)"),
		of("cosh", "The hyperbolic cosine.", "cosh($x)"),
		of("tanh", "The hyperbolic tangent.", "tanh($x)"),
		of("asinh", "The inverse hyperbolic sine.", "asinh($x)"),
		of("acosh", "The inverse hyperbolic cosine.", "acosh($x)"),
		of("atanh", "The inverse hyperbolic tangent.", "atanh($x)"),
		of("degrees", "Radians as degrees.", "degrees($x)"),
		of("radians", "Degrees as radians.", "radians($x)"),
		of("rint", "The nearest whole number, the even one on a tie.", "round_even($x, 0)"),
	}
}

func roundingFunctions() []function {
	rounding := func(function string) form {
		return built("x NUMERIC, places INT = 0", "x", func(c *call, a []Value) Value {
			return c.round(function, a[0], c.count(a[1], "number of places", -maxPrecision, maxPrecision))
		})
	}
	toward := func(function, correction string) []form {
		return []form{
			built("x NUMERIC", "BIGINT or DECIMAL", func(c *call, a []Value) Value {
				switch t := a[0].Type; {
				case t.Kind == schema.Decimal && t.Scale > 0:
					return c.coerce(c.sql(t, function+"($1)", a[0]), schema.DecimalOf(t.Precision-t.Scale+1, 0))
				case t.Kind == schema.Decimal:
					return a[0]
				case isIntegral(t):
					return c.cast(a[0], longType)
				}
				return c.sql(longType, "CASE WHEN isnan($1) THEN 0 ELSE CAST("+function+"($1) AS BIGINT) END", a[0])
			}),
			built("x NUMERIC, places INT", "DECIMAL", func(c *call, a []Value) Value {
				return c.roundToward(correction, a[0], c.count(a[1], "number of places", -30, 30))
			}),
		}
	}
	return []function{
		define("round", "Rounds, half away from zero.", rounding("round")),
		define("bround", "Rounds, half to even.", rounding("round_even")),
		define("floor", "Rounds down.", toward("floor", "CASE WHEN trunc($1, $2) > $1 THEN trunc($1, $2) - $3 ELSE trunc($1, $2) END")...),
		define("ceil ceiling", "Rounds up.", toward("ceil", "CASE WHEN trunc($1, $2) < $1 THEN trunc($1, $2) + $3 ELSE trunc($1, $2) END")...),
	}
}

func roundedDecimal(t schema.Type, places int) schema.Type {
	digits := t.Precision - t.Scale + 1
	if places < 0 {
		return schema.DecimalOf(min(max(digits, 1-places), maxPrecision), 0)
	}
	scale := min(t.Scale, places)
	return schema.DecimalOf(min(digits+scale, maxPrecision), scale)
}

func (c *call) round(function string, x Value, places int) Value {
	switch t := x.Type; {
	case isIntegral(t) && places >= 0:
		return x
	case isIntegral(t):
		return c.coerce(c.sql(t, function+"(CAST($1 AS HUGEINT), $2)", x, integer(places)), t)
	case t.Kind == schema.Decimal:
		roomy := c.cast(x, schema.DecimalOf(min(t.Precision+1, maxPrecision), t.Scale))
		return c.coerce(c.sql(t, function+"($1, $2)", roomy, integer(places)), roundedDecimal(t, places))
	}
	// Spark rounds the shortest digits that print the number: 1.005 goes up to 1.01.
	// A number too large for the decimal has no digits left to round.
	digits := widest(min(max(places, 0)+18, 30))
	if function == "round" && places >= 0 {
		digits = widest(places)
	}
	template := "coalesce(CAST(CAST(" + function + "(TRY_CAST(CAST(CAST($1 AS DOUBLE) AS VARCHAR) AS $3), $2) AS VARCHAR) AS $4), $1)"
	if power := "1e" + strconv.Itoa(places); x.Type.Kind == schema.Double && places >= 0 && places <= 15 {
		// Away from a tie, binary arithmetic gives the same result much faster.
		scaled := "$1 * " + power
		template = "CASE WHEN abs(" + scaled + ") < 1e12 AND abs(" + scaled + " - round(" + scaled + ")) < 0.499 THEN round(" + scaled + ") / " + power + " + 0 ELSE " + template + " END"
	}
	return c.sql(x.Type, template, x, integer(places), raw(digits.DuckDB()), raw(x.Type.DuckDB()))
}

func (c *call) roundToward(correction string, x Value, places int) Value {
	exact := asDecimal(x.Type)
	switch x.Type.Kind {
	case schema.Double:
		exact = schema.DecimalOf(30, 15)
	case schema.Float:
		exact = schema.DecimalOf(14, 7)
	}
	x = c.cast(x, exact)
	step, err := decimalLiteral("1e" + integer(-places).Name)
	if err != nil || places >= exact.Scale {
		return c.coerce(x, roundedDecimal(exact, places))
	}
	return c.coerce(c.sql(exact, correction, x, integer(places), step), roundedDecimal(exact, places))
}
