package builtin

import "sluice/internal/schema"

// Sortable returns a key that DuckDB orders as Spark orders the value. They differ
// inside structs and arrays, where NULL is Spark's least value and DuckDB's greatest.
func (e *Env) Sortable(v Value) Value { return (&call{Env: e}).sortable(v) }

func ordersApart(t schema.Type) bool { return t.Kind == schema.Struct || t.Kind == schema.Array }

func (c *call) sortable(v Value) Value {
	flagged := func(v Value) Value {
		return c.pack([]Value{c.sql(booleanType, "($1 IS NOT NULL)", v).As("present"), c.sortable(v).As("value")}).As(v.Name)
	}
	switch v.Type.Kind {
	case schema.Array:
		return c.each(v, flagged)
	case schema.Struct:
		return c.let(v, func(v Value) Value { return c.unlessNull(v, c.pack(mapped(Fields(v), flagged))) })
	}
	return v
}

// sorted sorts an array, in an order such as 'ASC', 'NULLS FIRST'.
func (c *call) sorted(array Value, order string) Value {
	if !ordersApart(*array.Type.Element) {
		return c.sql(array.Type, "list_sort($1, "+order+")", array)
	}
	return c.let(array, func(array Value) Value {
		return c.sql(array.Type, "list_select($1, list_grade_up($2, "+order+"))", array, c.each(array, c.sortable))
	})
}

// extremeElement declares array_min or array_max.
func extremeElement(direction string) form {
	return built("array ARRAY<T>", "T", func(c *call, a []Value) Value {
		return c.sql(*a[0].Type.Element, "list_extract($1, 1)", c.sorted(a[0], "'"+direction+"', 'NULLS LAST'"))
	})
}

// extremeArgument declares least or greatest.
func extremeArgument(function, overArray string) form {
	return built("values T...", "T", func(c *call, a []Value) Value {
		if ordersApart(a[0].Type) {
			return c.apply(overArray, c.apply("array", a...))
		}
		return c.sql(a[0].Type, function+"($1)", joined(a, ", "))
	})
}

// extremeRow declares min or max and, with a key, min_by or max_by.
func extremeRow(function, signature string) form {
	return built(signature, "T", func(c *call, a []Value) Value {
		if len(a) == 1 && !ordersApart(a[0].Type) {
			return c.sql(a[0].Type, function+"{$1}", a...)
		}
		return c.sql(a[0].Type, "arg_"+function+"_null{$1, $2}", a[0], c.sortable(a[len(a)-1]))
	})
}
