package builtin

import "sluice/internal/schema"

func lambdaFunctions() []function {
	quantifier := func(template string) form {
		return built("array ARRAY<T>, condition LAMBDA", "BOOLEAN", func(c *call, a []Value) Value {
			return c.sql(booleanType, template, c.each(a[0], func(x Value) Value { return c.condition(c.invoke(a[1], x)) }))
		})
	}
	return []function{
		define("transform", "Maps each element: `x -> ...`, or `(x, index) -> ...` counted from 0.",
			built("array ARRAY<T>, function LAMBDA", "ARRAY", func(c *call, a []Value) Value {
				f := c.indexed(a[0], a[1], func(result Value) Value { return result })
				return c.sql(schema.ArrayOf(f.Type), "list_transform($1, $2)", a[0], f)
			})),
		define("filter", "The elements for which the condition is true; it too may take the index.",
			built("array ARRAY<T>, condition LAMBDA", "ARRAY<T>", func(c *call, a []Value) Value {
				return c.sql(a[0].Type, "list_filter($1, $2)", a[0], c.indexed(a[0], a[1], c.condition))
			})),
		define("exists", "Whether the condition is true of some element.",
			quantifier("CASE WHEN list_contains($1, true) THEN true WHEN len($1) = list_count($1) THEN false END")),
		define("forall", "Whether the condition is true of every element.",
			quantifier("CASE WHEN list_contains($1, false) THEN false WHEN len($1) = list_count($1) THEN true END")),
		define("aggregate reduce", "Folds the elements into a state with `(state, x) -> ...`, then applies `finish`.",
			built("array ARRAY<T>, start ANY, merge LAMBDA, finish LAMBDA?", "ANY", fold)),
		define("zip_with", "Maps the elements at each place of two arrays; the shorter is padded with NULL.",
			built("a ARRAY<T>, b ARRAY<U>, function LAMBDA", "ARRAY", func(c *call, a []Value) Value {
				return c.each(zipArrays(c, []Value{a[0].As("a"), a[1].As("b")}), func(pair Value) Value { return c.invoke(a[2], Fields(pair)...) })
			})),
		define("array_sort", "Sorted with NULLs last, or by a comparator `(a, b) -> ...` that is negative if `a` comes first.",
			built("array ARRAY<T>", "array", func(c *call, a []Value) Value { return c.sorted(a[0], "'ASC', 'NULLS LAST'") }),
			built("array ARRAY<T>, comparator LAMBDA", "ARRAY<T>", sortByComparator)),
		define("map_filter", "The entries for which `(key, value) -> ...` is true.",
			built("map MAP<K,V>, condition LAMBDA", "MAP<K,V>", func(c *call, a []Value) Value {
				entries := c.entries(a[0])
				keep := c.lambda([]schema.Type{*entries.Type.Element}, func(p []Value) Value { return c.condition(c.invoke(a[1], Fields(p[0])...)) })
				return c.sql(a[0].Type, "map_from_entries(list_filter($1, $2))", entries, keep)
			})),
		define("transform_keys", "Maps each key with `(key, value) -> ...`.", built("map MAP<K,V>, function LAMBDA", "MAP", func(c *call, a []Value) Value {
			return c.eachEntry(a[0], func(key, value Value) (Value, Value) { return c.invoke(a[1], key, value), value })
		})),
		define("transform_values", "Maps each value with `(key, value) -> ...`.", built("map MAP<K,V>, function LAMBDA", "MAP", func(c *call, a []Value) Value {
			return c.eachEntry(a[0], func(key, value Value) (Value, Value) { return key, c.invoke(a[1], key, value) })
		})),
		define("map_zip_with", "Merges two maps with `(key, first, second) -> ...`.", built("a MAP<K,V>, b MAP<K,U>, function LAMBDA", "MAP", zipMaps)),
	}
}

// invoke translates the body of a user's lambda.
func (c *call) invoke(f Value, parameters ...Value) Value {
	if f.Lambda.Arity != len(parameters) {
		return c.fail("the lambda of %s must take %d parameters, not %d", c.name, len(parameters), f.Lambda.Arity)
	}
	if c.err != nil {
		return Value{}
	}
	result := f.Lambda.Body(parameters)
	if !result.Valid() {
		c.err = ErrReported
	}
	return result
}

func (c *call) condition(v Value) Value {
	if v.Type.Kind != schema.Boolean && v.Type.Kind != schema.Void {
		return c.fail("the lambda of %s must give a BOOLEAN, not %s", c.name, v.Type)
	}
	return c.cast(v, booleanType)
}

// indexed returns the lambda over an array's elements and, if it takes them, their indexes.
func (c *call) indexed(array, f Value, finish func(Value) Value) Value {
	types := []schema.Type{*array.Type.Element}
	if f.Lambda.Arity == 2 {
		types = append(types, longType)
	}
	return c.lambda(types, func(p []Value) Value {
		if len(p) == 1 {
			return finish(c.invoke(f, p[0]))
		}
		return finish(c.invoke(f, p[0], Value{SQL: "CAST(" + p[1].SQL + " - 1 AS INTEGER)", Type: intType, Atom: true}))
	})
}

// fold keeps the state and each element in one struct type, since DuckDB wants
// the state of a reduction to have the type of its list.
func fold(c *call, a []Value) Value {
	array, start := a[0], a[1]
	cell := func(state, element Value) Value { return c.pack([]Value{state.As("state"), element.As("element")}) }
	first := cell(start, Null(*array.Type.Element))
	cells := c.each(array, func(element Value) Value { return cell(Null(start.Type), element) })
	merge := c.lambda([]schema.Type{first.Type, first.Type}, func(p []Value) Value {
		merged := c.invoke(a[2], p[0].Field(0), p[1].Field(1))
		if common, ok := CommonType(merged.Type, start.Type); !ok || !common.Equal(start.Type) {
			return c.fail("the lambda of %s gives %s, so cast the start to that from %s", c.name, merged.Type, start.Type)
		}
		return cell(c.cast(merged, start.Type), Null(*array.Type.Element))
	})
	return c.let(c.sql(first.Type, "list_reduce($1, $2, $3)", cells, merge, first), func(last Value) Value {
		if len(a) == 3 {
			return c.sql(start.Type, "$1", last.Field(0))
		}
		return c.unlessNull(last, c.invoke(a[3], last.Field(0)))
	})
}

// sortByComparator ranks each element by how many come before it.
func sortByComparator(c *call, a []Value) Value {
	return c.let(a[0], func(array Value) Value {
		ranks := c.each(array, func(x Value) Value {
			return c.sql(longType, "list_count($1)", c.each(array, func(y Value) Value {
				return c.sql(intType, "CASE WHEN $1 THEN 1 END", c.apply("<", c.invoke(a[1], y, x), integer(0)))
			}))
		})
		return c.sql(array.Type, "list_select($1, list_grade_up($2, 'ASC', 'NULLS LAST'))", array, ranks)
	})
}

func zipMaps(c *call, a []Value) Value {
	return c.let(c.pack([]Value{a[0].As("a"), a[1].As("b")}), func(maps Value) Value {
		first, second := maps.Field(0), maps.Field(1)
		entries := c.each(c.apply("array_union", c.apply("map_keys", first), c.apply("map_keys", second)), func(key Value) Value {
			return c.pack([]Value{key.As("key"), c.invoke(a[2], key, c.apply("[]", first, key), c.apply("[]", second, key)).As("value")})
		})
		return c.sql(c.mapOf(entries), "map_from_entries($1)", entries)
	})
}
