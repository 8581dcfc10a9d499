package builtin

import "sluice/internal/schema"

// distinctOf is a template for the elements of a list, each at its first place.
func distinctOf(list, condition string) string {
	return "list_filter(" + list + ", lambda #x, #i: list_position(" + list + ", #x) = #i" + condition + ")"
}

func arrayFunctions() []function {
	element := func(missing string) []form {
		return []form{
			spelled("array ARRAY<T>, index INT", "T", "CASE WHEN $array IS NULL THEN NULL WHEN $index = 0 THEN error('element_at counts from 1') "+
				missing+" ELSE list_extract($array, $index) END"),
			spelled("map MAP<K,V>, key K", "V", "map_extract_value($map, $key)"),
		}
	}
	const outside = "error('the index ' || $index || ' is outside an array of ' || len($array) || '; get and try_element_at give NULL instead')"
	return []function{
		define("array", "An array of the values.", built("values T?...", "ARRAY<T>", func(c *call, a []Value) Value {
			if len(a) == 0 {
				return Value{SQL: "CAST([] AS VARCHAR[])", Type: schema.ArrayOf(voidType), Atom: true}
			}
			array := c.sql(schema.ArrayOf(a[0].Type), "[$1]", joined(a, ", "))
			array.Parts = a
			return array
		})),
		define("[]", "`array[index]`, counted from 0 and an error outside the array; `map[key]`; `struct['field']`.",
			spelled("array ARRAY<T>, index INT", "T", "CASE WHEN $array IS NULL THEN NULL WHEN $index < 0 OR $index >= len($array) THEN "+outside+
				" ELSE list_extract($array, $index + 1) END"),
			spelled("map MAP<K,V>, key K", "V", "map_extract_value($map, $key)"),
			built("struct STRUCT, field STRING", "ANY", func(c *call, a []Value) Value { return c.member(a[0], c.text(a[1], "field")) })),
		define("get", "The element at an index counted from 0; NULL outside the array.",
			spelled("array ARRAY<T>, index INT", "T", "CASE WHEN $index >= 0 THEN list_extract($array, CAST($index AS BIGINT) + 1) END")),
		define("element_at", "The element at an index counted from 1, or from the end if negative; or a map's value.",
			element("WHEN abs($index) > len($array) THEN "+outside)...),
		define("try_element_at", "As `element_at`, but NULL outside the array.", element("")...),
		define("size cardinality array_size", "The number of elements or entries.",
			spelled("array ARRAY<T>", "INT", "len($array)"), spelled("map MAP<K,V>", "INT", "cardinality($map)")),
		define("array_contains", "Whether the value is an element; NULL if it is not but a NULL is.", spelled("array ARRAY<T>, value T", "BOOLEAN",
			"CASE WHEN list_contains($array, $value) THEN true WHEN $value IS NOT NULL AND len($array) = list_count($array) THEN false END")),
		define("array_position", "The value's first place, from 1; 0 if it has none.", spelled("array ARRAY<T>, value T", "BIGINT",
			"CASE WHEN $array IS NOT NULL AND $value IS NOT NULL THEN CAST(coalesce(list_position($array, $value), 0) AS BIGINT) END")),
		define("arrays_overlap", "Whether the arrays share an element; NULL if they might through a NULL.", spelled("a ARRAY<T>, b ARRAY<T>", "BOOLEAN",
			"CASE WHEN $a IS NULL OR $b IS NULL THEN NULL WHEN list_has_any($a, $b) THEN true "+
				"WHEN len($a) = 0 OR len($b) = 0 OR len($a) + len($b) = list_count($a) + list_count($b) THEN false END")),
		define("array_distinct", "Without repeats.", spelled("array ARRAY<T>", "array", distinctOf("$array", ""))),
		define("array_union", "The elements of either, without repeats.",
			spelled("a ARRAY<T>, b ARRAY<T>", "a", "invoke(lambda #all: "+distinctOf("#all", "")+", $a || $b)")),
		define("array_intersect", "The elements of both, without repeats.", spelled("a ARRAY<T>, b ARRAY<T>", "a",
			"CASE WHEN $b IS NOT NULL THEN "+distinctOf("$a", " AND list_position($b, #x) IS NOT NULL")+" END")),
		define("array_except", "The elements of `a` that are not in `b`, without repeats.", spelled("a ARRAY<T>, b ARRAY<T>", "a",
			"CASE WHEN $b IS NOT NULL THEN "+distinctOf("$a", " AND list_position($b, #x) IS NULL")+" END")),
		define("array_remove", "Without the elements that equal the value.", spelled("array ARRAY<T>, value T", "array",
			"CASE WHEN $value IS NOT NULL THEN list_filter($array, lambda #x: #x IS DISTINCT FROM $value) END")),
		define("array_compact", "Without NULLs.", spelled("array ARRAY<T>", "array", "list_filter($array, lambda #x: #x IS NOT NULL)")),
		define("array_append", "With the value at the end.", spelled("array ARRAY<T>, value T", "array", "($array || [$value])")),
		define("array_prepend", "With the value at the start.", spelled("array ARRAY<T>, value T", "array", "([$value] || $array)")),
		define("array_insert", "With the value at a place, counted from 1, or from the end if negative. NULLs fill any gap.",
			spelled("array ARRAY<T>, place INT, value T", "array", "CASE WHEN $place = 0 AND $array IS NOT NULL THEN error('array_insert counts from 1') "+
				"WHEN $place > 0 THEN list_resize($array, $place - 1) || [$value] || list_slice($array, $place, -1) "+
				"WHEN $place < 0 THEN list_slice($array, 1, greatest(len($array) + $place + 1, 0)) || [$value] "+
				"|| list_slice(list_resize(list_slice($array, -1, 1, -1), - $place - 1), -1, 1, -1) END")),
		define("array_repeat", "The value, `n` times.", spelled("value T, n INT", "ARRAY<T>", "list_transform(range($n), lambda #i: $value)")),
		define("array_min", "The least element.", extremeElement("ASC")),
		define("array_max", "The greatest element.", extremeElement("DESC")),
		define("array_join", "The elements with a separator. NULLs are left out, unless a text is given for them.",
			spelled("array ARRAY<STRING>, separator STRING", "STRING", joinedBy("list_filter($array, lambda #x: #x IS NOT NULL)")),
			spelled("array ARRAY<STRING>, separator STRING, null STRING", "STRING",
				"CASE WHEN $null IS NOT NULL THEN "+joinedBy("list_transform($array, lambda #x: coalesce(#x, $null))")+" END")),
		define("sort_array", "Sorted, with NULLs as the least.", built("array ARRAY<T>, ascending BOOLEAN = true", "array", func(c *call, a []Value) Value {
			return c.sorted(a[0], choose(c, a[1], "direction", map[string]string{"true": "'ASC', 'NULLS FIRST'", "false": "'DESC', 'NULLS LAST'"}))
		})),
		define("slice", "The elements from a place, counted from 1, or from the end if negative.", spelled("array ARRAY<T>, start INT, length INT", "array",
			"CASE WHEN $array IS NULL OR $start + $length IS NULL THEN NULL WHEN $start = 0 OR $length < 0 THEN error('slice counts from 1, and its length cannot be negative') "+
				"WHEN $start < - len($array) THEN [] ELSE list_slice(list_slice($array, $start, -1), 1, $length) END")),
		define("flatten", "The elements of the inner arrays.", spelled("arrays ARRAY<ARRAY<T>>", "ARRAY<T>",
			"CASE WHEN len($arrays) = list_count($arrays) THEN flatten($arrays) END")),
		define("arrays_zip", "A struct for each place in the arrays.", built("arrays ANY...", "ARRAY<STRUCT>", zipArrays)),
		define("sequence", "From `start` to `stop`, both included. The step is 1, or a day, unless given.",
			built("start INTEGRAL, stop INTEGRAL, step INTEGRAL?", "ARRAY<INTEGRAL>", numberSequence),
			built("start DATETIME, stop DATETIME, step INTERVAL?", "ARRAY<DATETIME>", timeSequence)),
	}
}

func joinedBy(list string) string {
	return "substring(array_to_string(list_transform(" + list + ", lambda #s: $separator || #s), ''), length($separator) + 1)"
}

func zipArrays(c *call, arrays []Value) Value {
	for _, array := range arrays {
		if array.Type.Kind != schema.Array {
			return c.fail("%s takes arrays, not %s", c.name, array.Type)
		}
	}
	fields := make([]Value, len(arrays))
	for i, array := range arrays {
		if fields[i] = array; !array.Named {
			fields[i] = array.As(integer(i).Name)
		}
	}
	return c.let(c.pack(fields), func(all Value) Value {
		arrays := Fields(all)
		lengths := mapped(arrays, func(array Value) Value { return c.sql(longType, "len($1)", array) })
		places := c.sql(schema.ArrayOf(longType), "CASE WHEN $1 IS NOT NULL THEN generate_series(1, greatest($2)) END", joined(lengths, " + "), joined(lengths, ", "))
		return c.each(places, func(place Value) Value {
			return c.pack(mapped(arrays, func(array Value) Value {
				return c.sql(*array.Type.Element, "list_extract($1, $2)", array, place).As(array.Name)
			}))
		})
	})
}

const wrongStep = "error('the step of a sequence must lead from its start to its stop')"

func numberSequence(c *call, a []Value) Value {
	a, common := c.unify(a...)
	template := "generate_series($1, $2, CASE WHEN $1 <= $2 THEN 1 ELSE -1 END)"
	if len(a) == 3 {
		template = "CASE WHEN $1 = $2 AND $3 = 0 THEN [$1] WHEN $1 < $2 AND $3 <= 0 OR $1 > $2 AND $3 >= 0 THEN " + wrongStep + " ELSE generate_series($1, $2, $3) END"
	}
	return c.coerce(c.sql(scratchType, template, a...), schema.ArrayOf(common))
}

// timeSequence counts each element from the start, so a 31st comes back after February.
func timeSequence(c *call, a []Value) Value {
	ends, common := c.unify(a[0], a[1])
	return c.let(c.pack([]Value{ends[0].As("start"), ends[1].As("stop")}), func(ends Value) Value {
		start, stop := ends.Field(0), ends.Field(1)
		step := c.sql(intervalOf("day"), "to_microseconds(CASE WHEN $1 <= $2 THEN 86400000000 ELSE -86400000000 END)", start, stop)
		if len(a) == 3 {
			step = a[2]
		}
		// A month has at least 28 days, and one more step covers a change of the clocks.
		shortest := c.sql(longType, "epoch_us($1)", step)
		if inMonths(step.Type) {
			shortest = c.sql(longType, "($1 * 28 * 86400000000)", c.intervalCount(step))
		}
		counts := c.sql(schema.ArrayOf(longType), "CASE WHEN $1 = $2 THEN [0] WHEN $1 < $2 AND $3 <= 0 OR $1 > $2 AND $3 >= 0 THEN "+wrongStep+
			" ELSE generate_series(0, (epoch_us($2) - epoch_us($1)) // $3 + 1) END", start, stop, shortest)
		moments := c.each(counts, func(n Value) Value { return c.cast(c.shift("+", start, c.scaleInterval("*", step, n)), common) })
		return c.sql(schema.ArrayOf(common), "list_filter($1, lambda #t: #t BETWEEN least($2, $3) AND greatest($2, $3))", moments, start, stop)
	})
}
