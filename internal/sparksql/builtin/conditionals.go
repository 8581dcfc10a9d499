package builtin

import (
	"slices"
	"strings"

	"sluice/internal/schema"
)

func conditionalFunctions() []function {
	return []function{
		define("case", "`CASE [value] WHEN a THEN b ... [ELSE c] END`.", built("parts ANY...", "T", searchedCase)),
		define("if iff", "`yes` if the condition is true, else `no`.",
			spelled("condition BOOLEAN, yes T, no T", "T", "CASE WHEN $condition THEN $yes ELSE $no END")),
		define("coalesce", "The first value that is not NULL.", spelled("values T...", "T", "coalesce($values)")),
		define("nvl ifnull", "`a`, or `b` if `a` is NULL.", spelled("a T, b T", "T", "coalesce($a, $b)")),
		define("nvl2", "`yes` if the value is not NULL, else `no`.",
			spelled("value ANY, yes T, no T", "T", "CASE WHEN $value IS NOT NULL THEN $yes ELSE $no END")),
		define("nullif", "NULL if `a` equals `b`, else `a`.", built("a ANY, b ANY", "a", nullIf)),
		define("nullifzero", "NULL for zero.",
			built("x NUMERIC", "x", func(c *call, a []Value) Value { return nullIf(c, []Value{a[0], integer(0)}) })),
		define("zeroifnull", "Zero for NULL.",
			built("x ANY", "NUMERIC", func(c *call, a []Value) Value { return c.apply("coalesce", a[0], integer(0)) })),
		define("nanvl", "`a`, or `b` if `a` is NaN.", spelled("a DOUBLE, b DOUBLE", "DOUBLE", "CASE WHEN isnan($a) THEN $b ELSE $a END")),
		define("isnull", "`value IS NULL`.", spelled("value ANY", "BOOLEAN", "($value IS NULL)")),
		define("isnotnull", "`value IS NOT NULL`.", spelled("value ANY", "BOOLEAN", "($value IS NOT NULL)")),
		define("isnan", "Whether `x` is NaN; false for NULL.", spelled("x DOUBLE", "BOOLEAN", "coalesce(isnan($x), false)")),
		define("greatest", "The greatest value that is not NULL.", extremeArgument("greatest", "array_max")),
		define("least", "The least value that is not NULL.", extremeArgument("least", "array_min")),
		define("decode", "Bytes as text; or, given pairs, the result of the first that matches the value, else the odd one left.",
			built("bytes BINARY, charset STRING", "STRING", func(c *call, a []Value) Value {
				choose(c, a[1], "character set", map[string]bool{"utf-8": true})
				return c.sql(stringType, "decode($1)", a[0])
			}),
			built("value ANY, match ANY, rest ANY...", "T", func(c *call, a []Value) Value {
				if len(a)%2 == 1 {
					a = append(a, Null(stringType)) // as in Spark, where it widens the result
				}
				return c.matchCase("<=>", a)
			})),
		define("raise_error", "Fails with the message.", built("message STRING", "VOID", func(c *call, a []Value) Value {
			return c.sql(voidType, "CAST(error(coalesce($1, 'NULL')) AS VARCHAR)", a...)
		})),
		define("assert_true", "NULL if the condition is true; else fails with the message.",
			built("condition BOOLEAN, message STRING = 'the assertion is not true'", "VOID", func(c *call, a []Value) Value {
				return c.sql(voidType, "CAST(CASE WHEN $1 THEN NULL ELSE error(coalesce($2, 'NULL')) END AS VARCHAR)", a...)
			})),
	}
}

func nullIf(c *call, args []Value) Value {
	return c.Share(args[:1], func(a []Value) Value {
		return c.sql(a[0].Type, "CASE WHEN $1 THEN NULL ELSE $2 END", c.apply("=", a[0], args[1]), a[0])
	})
}

// searchedCase takes conditions and results in turn, and perhaps a last result for ELSE.
func searchedCase(c *call, parts []Value) Value {
	if len(parts) < 2 {
		return c.fail("CASE needs a WHEN")
	}
	if len(parts)%2 == 0 {
		parts = append(parts, Null(voidType))
	}
	var results []Value
	for i := 1; i < len(parts); i += 2 {
		results = append(results, parts[i])
	}
	results, common := c.unify(append(results, parts[len(parts)-1])...)
	var sql strings.Builder
	for i, result := range results[:len(results)-1] {
		condition := parts[2*i]
		if kind := condition.Type.Kind; kind != schema.Boolean && kind != schema.Void {
			return c.fail("WHEN needs a BOOLEAN, not %s", condition.Type)
		}
		sql.WriteString(" WHEN " + c.cast(condition, booleanType).SQL + " THEN " + result.SQL)
	}
	return c.sql(common, "CASE$1 ELSE $2 END", raw(sql.String()), results[len(results)-1])
}

// matchCase is a CASE that compares its first argument with each choice.
func (c *call) matchCase(equals string, args []Value) Value {
	return c.Share(args[:1], func(subject []Value) Value {
		parts := slices.Clone(args[1:])
		for i := 0; i+1 < len(parts); i += 2 {
			parts[i] = c.apply(equals, subject[0], parts[i])
		}
		return c.apply("case", parts...)
	})
}

// MatchCase translates CASE value WHEN choice THEN result ... ELSE result END.
func (e *Env) MatchCase(args []Value) (Value, error) {
	c := &call{Env: e, name: "case"}
	return c.result(c.matchCase("=", args))
}
