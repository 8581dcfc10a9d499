package builtin

import (
	"slices"
	"strconv"

	"sluice/internal/schema"
)

func aggregateFunctions() []function {
	picking := func(function string) form {
		return built("value ANY, skipnulls BOOLEAN = false", "value", func(c *call, a []Value) Value {
			skip := c.IgnoreNulls || c.text(a[1], "second argument") == "true"
			if c.IgnoreNulls = skip && c.Over != ""; c.Over != "" {
				return c.sql(a[0].Type, function+"_value{$1}", a[0])
			}
			if skip {
				return c.sql(a[0].Type, function+"{$1 | $1 IS NOT NULL}", a[0])
			}
			return c.sql(a[0].Type, function+"{$1}", a[0])
		})
	}
	return slices.Concat([]function{
		define("count", "The number of rows, or of those in which no value is NULL.", built("values ANY?...", "BIGINT", count)),
		define("count_if", "The number of rows for which the condition is true.", spelled("condition BOOLEAN", "BIGINT", "count{CASE WHEN $condition THEN 1 END}")),
		define("approx_count_distinct", "The number of distinct values. It is exact, where Spark's is an estimate.",
			spelled("value ANY, error DOUBLE?", "BIGINT", "count{DISTINCT $value}")),
		define("sum", "The sum: BIGINT for integers, and ten more digits for a decimal.", built("x NUMERIC", "NUMERIC", sum), built("x INTERVAL", "INTERVAL", sum)),
		define("try_sum", "As `sum`, but NULL if a sum of integers overflows.", built("x NUMERIC", "NUMERIC", sum)),
		define("avg mean try_avg", "The mean: DOUBLE, or four more places for a decimal.", built("x NUMERIC", "NUMERIC", average), built("x INTERVAL", "INTERVAL", average)),
		define("min", "The least value.", extremeRow("min", "value T")),
		define("max", "The greatest value.", extremeRow("max", "value T")),
		define("min_by", "The value in the row with the least key.", extremeRow("min", "value T, key ANY")),
		define("max_by", "The value in the row with the greatest key.", extremeRow("max", "value T, key ANY")),
		define("first first_value any_value", "The first value; with true or `IGNORE NULLS`, the first that is not NULL.", picking("first")),
		define("last last_value", "As `first`, from the end.", picking("last")),
		define("mode", "The commonest value.", spelled("value T", "T", "mode{$value}")),
		define("collect_list array_agg", "The values that are not NULL.", spelled("value T", "ARRAY<T>", "coalesce(list{$value | $value IS NOT NULL}, [])")),
		define("collect_set", "The distinct values that are not NULL, sorted.",
			spelled("value T", "ARRAY<T>", "coalesce(list_sort(list_distinct(list{$value}), 'ASC', 'NULLS LAST'), [])")),
		define("listagg string_agg", "The values with a separator, in the order of `WITHIN GROUP (ORDER BY ...)`.",
			built("value STRING, separator STRING = ''", "STRING", func(c *call, a []Value) Value {
				return c.sql(stringType, "string_agg{$1, $2}", a[0], Text(c.text(a[1], "separator")))
			})),
		define("bool_and every", "Whether all are true.", spelled("condition BOOLEAN", "BOOLEAN", "bool_and{$condition}")),
		define("bool_or any some", "Whether any is true.", spelled("condition BOOLEAN", "BOOLEAN", "bool_or{$condition}")),
		define("bit_and", "Bitwise and.", spelled("n INTEGRAL", "n", "bit_and{$n}")),
		define("bit_or", "Bitwise or.", spelled("n INTEGRAL", "n", "bit_or{$n}")),
		define("bit_xor", "Bitwise exclusive or.", spelled("n INTEGRAL", "n", "bit_xor{$n}")),
		define("grouping", "1 if the key is rolled up in this row, else 0.", built("key ANY", "TINYINT", func(c *call, a []Value) Value {
			return c.sql(schema.Of(schema.Byte), "CAST(GROUPING($1) AS TINYINT)", a...)
		})),
		define("grouping_id", "`grouping` of each key as a bit, the first key highest.", spelled("keys ANY...", "BIGINT", "GROUPING($keys)")),
	}, statisticFunctions())
}

func statisticFunctions() []function {
	one := func(names, doc, template string) function {
		return define(names, doc, spelled("x DOUBLE", "DOUBLE", template))
	}
	two := func(names, doc, template string) function {
		return define(names, doc, spelled("y DOUBLE, x DOUBLE", "DOUBLE", template))
	}
	quantile := func(signature, function string) form {
		return built(signature, "x", func(c *call, a []Value) Value { return c.sql(a[0].Type, function+"{$1, $2}", a[0], c.fraction(a[1])) })
	}
	ordered := func(function string) form {
		return built("fraction DOUBLE", "DOUBLE", func(c *call, a []Value) Value {
			if len(c.Order) != 1 {
				return c.fail("%s needs WITHIN GROUP (ORDER BY one number)", c.name)
			}
			x, sign := c.cast(c.Order[0].Value, doubleType), raw("+")
			if c.Order[0].Descending {
				sign = raw("-")
			}
			c.Order = nil
			return c.sql(doubleType, "(0 $3 "+function+"{$3 $1, $2})", x, c.fraction(a[0]), sign)
		})
	}
	return []function{
		one("stddev stddev_samp std", "The sample standard deviation.", "stddev_samp{$x}"),
		one("stddev_pop", "The population standard deviation.", "stddev_pop{$x}"),
		one("variance var_samp", "The sample variance.", "var_samp{$x}"),
		one("var_pop", "The population variance.", "var_pop{$x}"),
		one("skewness", "The population skewness.", "CASE WHEN var_pop{$x} > 0 THEN "+
			"coalesce(skewness{$x} * (count{$x} - 2) / sqrt(count{$x} * (count{$x} - 1)), 0) END"),
		one("kurtosis", "The population excess kurtosis.", "kurtosis_pop{$x}"),
		two("corr", "Pearson's correlation; NULL if either does not vary.", "nullif(corr{$y, $x}, CAST('NaN' AS DOUBLE))"),
		two("covar_samp", "The sample covariance.", "covar_samp{$y, $x}"),
		two("covar_pop", "The population covariance.", "covar_pop{$y, $x}"),
		two("regr_slope", "The slope of the least-squares line.", "nullif(regr_slope{$y, $x}, CAST('NaN' AS DOUBLE))"),
		two("regr_intercept", "Its intercept.", "nullif(regr_intercept{$y, $x}, CAST('NaN' AS DOUBLE))"),
		two("regr_r2", "Its coefficient of determination.", "regr_r2{$y, $x}"),
		one("median", "The median.", "quantile_cont{$x, 0.5}"),
		define("percentile", "The percentile at a fraction from 0 to 1, interpolated.",
			quantile("x DOUBLE, fraction DOUBLE", "quantile_cont"),
			spelled("x DOUBLE, fractions ARRAY<DOUBLE>", "ARRAY<DOUBLE>", "quantile_cont{$x, $fractions}")),
		define("percentile_approx approx_percentile", "The least value at or above the fraction. It is exact, where Spark's is an estimate.",
			quantile("x T, fraction DOUBLE, accuracy BIGINT?", "quantile_disc"),
			spelled("x T, fractions ARRAY<DOUBLE>, accuracy BIGINT?", "ARRAY<T>", "quantile_disc{$x, $fractions}")),
		define("percentile_cont", "`percentile_cont(0.5) WITHIN GROUP (ORDER BY x)`, interpolated.", ordered("quantile_cont")),
		define("percentile_disc", "The same, but one of the values.", ordered("quantile_disc")),
	}
}

func (c *call) fraction(v Value) Value {
	if x, _ := strconv.ParseFloat(c.text(v, "fraction"), 64); x < 0 || x > 1 {
		return c.fail("the fraction of %s must be from 0 to 1", c.name)
	}
	return v
}

func count(c *call, a []Value) Value {
	switch len(a) {
	case 0:
		return c.sql(longType, "count{*}")
	case 1:
		return c.sql(longType, "count{$1}", a...)
	}
	return c.sql(longType, "count{row($1) | $2 IS NOT NULL}", joined(a, ", "), joined(a, " IS NOT NULL AND "))
}

func sum(c *call, a []Value) Value {
	switch t := a[0].Type; {
	case t.Kind == schema.Interval:
		return c.sql(t, "(sum{$1} * "+intervalConstructor(t)+"(1))", c.intervalCount(a[0]))
	case t.Kind == schema.Decimal:
		return c.coerce(c.sql(t, "sum{$1}", a...), schema.DecimalOf(min(t.Precision+10, maxPrecision), t.Scale))
	case isIntegral(t) && c.name == "try_sum":
		return c.sql(longType, "TRY_CAST(sum{$1} AS BIGINT)", a...)
	case isIntegral(t):
		return c.sql(longType, "CAST(sum{$1} AS BIGINT)", a...)
	}
	return c.sql(doubleType, "sum{$1}", c.cast(a[0], doubleType))
}

func average(c *call, a []Value) Value {
	switch t := a[0].Type; {
	case t.Kind == schema.Interval:
		return c.scaleInterval("/", sum(c, a), count(c, a))
	case t.Kind == schema.Decimal:
		result := schema.DecimalOf(min(t.Precision+4, maxPrecision), min(t.Scale+4, maxPrecision))
		return c.decimalQuotient(sum(c, a), c.sql(widest(0), "count{$1}", a...), result)
	case isIntegral(t):
		return c.sql(doubleType, "avg{$1}", a...)
	}
	return c.sql(doubleType, "avg{$1}", c.cast(a[0], doubleType))
}

func analyticFunctions() []function {
	neighbour := func(function string) form {
		return built("value ANY, offset INT = 1, default ANY = NULL", "value", func(c *call, a []Value) Value {
			return c.sql(a[0].Type, function+"{$1, $2, $3}", a[0], a[1], c.cast(a[2], a[0].Type))
		})
	}
	return []function{
		define("row_number", "The row's number in its partition, from 1.", spelled("", "INT", "row_number{}")),
		define("rank", "The rank, with gaps after ties.", spelled("", "INT", "rank{}")),
		define("dense_rank", "The rank, without gaps.", spelled("", "INT", "dense_rank{}")),
		define("percent_rank", "The rank, from 0 to 1.", spelled("", "DOUBLE", "percent_rank{}")),
		define("cume_dist", "The share of rows up to this one and its ties.", spelled("", "DOUBLE", "cume_dist{}")),
		define("ntile", "Which of `n` equal groups the row is in.", spelled("n INT", "INT", "ntile{$n}")),
		define("lag", "The value some rows earlier.", neighbour("lag")),
		define("lead", "The value some rows later.", neighbour("lead")),
		define("nth_value", "The value in the `n`th row of the frame.", spelled("value T, n INT", "T", "nth_value{$value, $n}")),
	}
}
