package builtin

import (
	"slices"
	"strconv"

	"sluice/internal/schema"
)

// A generator's columns are DuckDB's unnest of lists, which in one select list
// advance together, keep the order of the input and pad a shorter list with NULL.
func generatorFunctions() []function {
	exploding := func(outer, positions bool) []form {
		build := func(c *call, a []Value) Value {
			lists := []Value{a[0].As("col")}
			if a[0].Type.Kind == schema.Map {
				lists = []Value{c.apply("map_keys", a[0]).As("key"), c.apply("map_values", a[0]).As("value")}
			}
			if positions {
				lists = slices.Insert(lists, 0, c.sql(schema.ArrayOf(intType), "CAST(range(len($1)) AS INTEGER[])", lists[0]).As("pos"))
			}
			return c.generate(outer, lists)
		}
		return []form{built("array ARRAY<T>", "rows", build), built("map MAP<K,V>", "rows", build)}
	}
	inlining := func(outer bool) form {
		return built("structs ARRAY<STRUCT>", "rows", func(c *call, a []Value) Value {
			return c.generate(outer, mapped(a[0].Type.Element.Fields, func(field schema.Column) Value { return c.member(a[0], field.Name) }))
		})
	}
	return []function{
		define("explode", "A row for each element, as `col`; or for each entry, as `key` and `value`.", exploding(false, false)...),
		define("explode_outer", "As `explode`, with one row of NULLs for an empty or NULL input.", exploding(true, false)...),
		define("posexplode", "As `explode`, with `pos` counted from 0.", exploding(false, true)...),
		define("posexplode_outer", "As `explode_outer`, with `pos`.", exploding(true, true)...),
		define("inline", "A row for each struct, with a column for each field.", inlining(false)),
		define("inline_outer", "As `inline`, with one row of NULLs for an empty or NULL input.", inlining(true)),
		define("stack", "The values dealt out into `n` rows, as `col0`, `col1` and so on.", built("n INT, values ANY...", "rows", stack)),
		define("json_tuple", "One row with the values of the keys, as `c0`, `c1` and so on.", built("json STRING, keys STRING...", "rows", func(c *call, a []Value) Value {
			var columns []Value
			for i, key := range a[1:] {
				path := Text("$['" + c.text(key, "keys") + "']")
				columns = append(columns, jsonAtPath(c, []Value{a[0], path}).As("c"+strconv.Itoa(i)))
			}
			return Value{Type: voidType, Parts: columns}
		})),
		define("range", "In `FROM`: a row for each `id` from `start` up to `end`, which is left out.",
			built("end BIGINT", "rows", func(c *call, a []Value) Value { return c.apply("range", integer(0), a[0]) }),
			built("start BIGINT, end BIGINT, step BIGINT = 1, partitions INT?", "rows", func(c *call, a []Value) Value {
				return c.generate(false, []Value{c.sql(schema.ArrayOf(longType), "range($1, $2, $3)", a...).As("id")})
			})),
	}
}

func unnest(list Value) Value {
	return Value{SQL: "unnest(" + list.SQL + ")", Type: *list.Type.Element}
}

// generate makes a generator of one named list for each column.
func (c *call) generate(outer bool, lists []Value) Value {
	if c.err != nil {
		return Value{}
	}
	return Value{Type: voidType, Parts: mapped(lists, func(list Value) Value {
		if outer {
			return unnest(c.sql(list.Type, "CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END", list)).As(list.Name)
		}
		return unnest(list).As(list.Name)
	})}
}

func stack(c *call, a []Value) Value {
	rows, values := c.count(a[0], "number of rows", 1, 10_000), a[1:]
	lists := make([]Value, (len(values)+rows-1)/rows)
	for column := range lists {
		cells := slices.Repeat([]Value{Null(voidType)}, rows)
		for row := range rows {
			if i := row*len(lists) + column; i < len(values) {
				cells[row] = values[i]
			}
		}
		lists[column] = c.apply("array", cells...).As("col" + strconv.Itoa(column))
	}
	return c.generate(false, lists)
}
