package builtin

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

// maxRepeated is the length of the longest SQL that a template writes twice.
// Longer arguments are named once, or nested calls would grow exponentially.
const maxRepeated = 120

var (
	slot          = regexp.MustCompile(`\$\d+|#[a-z]+`)
	aggregateSlot = regexp.MustCompile(`(\w{3,})\{([^{}|]*)(?:\| ([^{}]*))?\}`)
)

func costly(v Value) bool { return !v.Atom && (len(v.SQL) > maxRepeated || v.Random()) }

// sql fills in a template, which must never hold a user's text. In it
//
//	$1, $2     are the arguments;
//	#name      is a parameter of one of the template's own lambdas;
//	f{x | c}   is the aggregate f(x) under the call's modifiers, over the rows
//	           where the optional condition c holds.
func (c *call) sql(t schema.Type, template string, args ...Value) Value {
	if c.err != nil {
		return Value{}
	}
	args = slices.Clone(args)
	template = aggregateSlot.ReplaceAllStringFunc(template, func(text string) string {
		parts := aggregateSlot.FindStringSubmatch(text)
		args = append(args, Value{SQL: c.Spell(parts[1], c.substitute(parts[2], args), c.substitute(parts[3], args))})
		return "$" + strconv.Itoa(len(args))
	})
	// DuckDB allows no subquery, aggregate or error() inside a lambda or TRY.
	encloses := strings.Contains(template, "lambda ") || strings.Contains(template, "TRY(")
	uses := map[string]int{}
	for _, name := range slot.FindAllString(template, -1) {
		uses[name]++
	}
	var names, shared []Value
	for i, arg := range args {
		if n := uses["$"+strconv.Itoa(i+1)]; n > 1 && costly(arg) || n > 0 && encloses && !arg.Atom {
			args[i] = raw(c.variable(string(rune('a' + i))))
			names, shared = append(names, args[i]), append(shared, arg)
		}
	}
	sql := c.substitute(template, args)
	if len(shared) > 0 {
		sql = "invoke(lambda " + Join(names) + ": " + sql + ", " + Join(shared) + ")"
	}
	return Value{SQL: sql, Type: t}
}

func (c *call) substitute(template string, args []Value) string {
	return slot.ReplaceAllStringFunc(template, func(name string) string {
		if i, err := strconv.Atoi(name[1:]); err == nil {
			return args[i-1].SQL
		}
		return c.variable(name[1:] + "_")
	})
}

// variable names a lambda's parameter. The name follows from the lambda's depth
// alone, so that an expression reads the same in SELECT and in GROUP BY.
func (c *call) variable(name string) string {
	return fmt.Sprintf("%s%s%d", schema.InternalPrefix, name, c.depth+1)
}

// Spell writes a call of one of DuckDB's functions under the modifiers. The
// condition, if any, narrows the FILTER.
func (m Modifiers) Spell(function, args, condition string) string {
	if m.Distinct {
		args = "DISTINCT " + args
	}
	sql := function + "(" + strings.TrimSpace(args) + OrderBy(m.Order)
	if m.IgnoreNulls {
		sql += " IGNORE NULLS"
	}
	sql += ")"
	if conditions := slices.DeleteFunc([]string{m.Filter, condition}, func(c string) bool { return c == "" }); len(conditions) > 0 {
		sql += " FILTER (WHERE " + strings.Join(conditions, " AND ") + ")"
	}
	if m.Over != "" {
		sql += " OVER " + m.Over
	}
	return sql
}

// lambda returns a DuckDB lambda, with the type of its body.
func (c *call) lambda(types []schema.Type, body func(parameters []Value) Value) Value {
	parameters := make([]Value, len(types))
	for i, t := range types {
		parameters[i] = Value{SQL: c.variable("p" + strconv.Itoa(i) + "_"), Type: t, Atom: true}
	}
	c.depth++
	result := body(parameters)
	c.depth--
	if !result.Valid() && c.err == nil {
		c.err = ErrReported
	}
	return Value{SQL: "lambda " + Join(parameters) + ": " + result.SQL, Type: result.Type, Atom: true}
}

// let evaluates a value once, for a body that uses it many times.
func (c *call) let(v Value, body func(Value) Value) Value {
	if c.err != nil {
		return Value{}
	}
	if v.Atom {
		return body(v)
	}
	f := c.lambda([]schema.Type{v.Type}, func(p []Value) Value { return body(p[0]) })
	return c.sql(f.Type, "invoke($1, $2)", f, v)
}

// each maps the elements of an array.
func (c *call) each(array Value, body func(element Value) Value) Value {
	if c.err != nil {
		return Value{}
	}
	f := c.lambda([]schema.Type{*array.Type.Element}, func(p []Value) Value { return body(p[0]) })
	return c.sql(schema.ArrayOf(f.Type), "list_transform($1, $2)", array, f)
}

// coerce is DuckDB's own cast, for where it agrees with Spark's.
func (c *call) coerce(v Value, to schema.Type) Value {
	return c.sql(to, "CAST($1 AS $2)", v, raw(to.DuckDB()))
}

// unlessNull gives the result, or NULL where v is NULL.
func (c *call) unlessNull(v, result Value) Value {
	return c.sql(result.Type, "CASE WHEN $1 IS NOT NULL THEN $2 END", v, result)
}
