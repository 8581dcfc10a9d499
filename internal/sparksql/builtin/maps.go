package builtin

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

func mapFunctions() []function {
	return []function{
		define("map", "A map of keys and values in turn. A repeated or NULL key is an error.", built("pairs ANY?...", "MAP<K,V>", makeMap)),
		define("map_from_arrays", "A map of keys and values.", spelled("keys ARRAY<K>, values ARRAY<V>", "MAP<K,V>", "map($keys, $values)")),
		define("map_from_entries", "A map of structs with two fields.", built("entries ARRAY<STRUCT>", "MAP<K,V>", func(c *call, a []Value) Value {
			if len(a[0].Type.Element.Fields) != 2 {
				return c.fail("%s needs structs with two fields, not %s", c.name, a[0].Type)
			}
			return c.sql(c.mapOf(a[0]), "CASE WHEN len($1) = list_count($1) THEN map_from_entries($1) END", a[0])
		})),
		define("map_entries", "The entries as structs of `key` and `value`.",
			built("map MAP<K,V>", "ARRAY<STRUCT>", func(c *call, a []Value) Value { return c.entries(a[0]) })),
		define("map_keys", "The keys.", spelled("map MAP<K,V>", "ARRAY<K>", "map_keys($map)")),
		define("map_values", "The values.", spelled("map MAP<K,V>", "ARRAY<V>", "map_values($map)")),
		define("map_contains_key", "Whether the map has the key.", spelled("map MAP<K,V>, key K", "BOOLEAN", "map_contains($map, $key)")),
		define("map_concat", "The entries of all the maps. A repeated key is an error.", built("maps MAP<K,V>...", "MAP<K,V>", func(c *call, a []Value) Value {
			return c.sql(a[0].Type, "map_from_entries($1)", c.chain(scratchType, mapped(a, c.entries)))
		})),
		define("str_to_map", "Splits text into pairs, and each pair at its first separator. Both are regular expressions.",
			built("text STRING, between STRING = ',', separator STRING = ':'", "MAP<STRING,STRING>", func(c *call, a []Value) Value {
				return c.apply("map_from_entries", c.each(c.apply("split", a[0], a[1]), func(pair Value) Value {
					return c.let(c.apply("split", pair, a[2], integer(2)), func(halves Value) Value {
						return c.pack([]Value{c.apply("get", halves, integer(0)).As("key"), c.apply("get", halves, integer(1)).As("value")})
					})
				}))
			})),
		define("struct", "A struct. A field takes its column's name or its alias, else `col1`, `col2` and so on.",
			built("fields ANY...", "STRUCT", func(c *call, a []Value) Value {
				for i, field := range a {
					if !field.Named {
						a[i] = field.As("col" + strconv.Itoa(i+1))
					}
				}
				return c.pack(a)
			})),
		define("named_struct", "A struct of names and values in turn.", built("pairs ANY...", "STRUCT", func(c *call, a []Value) Value {
			names, fields := c.pairs(a)
			for i, name := range names {
				fields[i] = fields[i].As(c.text(name, "field names"))
			}
			return c.pack(fields)
		})),
	}
}

func (c *call) pairs(args []Value) (firsts, seconds []Value) {
	if len(args)%2 != 0 {
		c.fail("%s takes pairs, so an even number of arguments", c.name)
		return nil, nil
	}
	for pair := range slices.Chunk(args, 2) {
		firsts, seconds = append(firsts, pair[0]), append(seconds, pair[1])
	}
	return firsts, seconds
}

func makeMap(c *call, args []Value) Value {
	keys, values := c.pairs(args)
	made := c.apply("map_from_arrays", c.apply("array", keys...), c.apply("array", values...))
	made.Parts = args
	return made
}

// Fields returns the fields of a struct.
func Fields(v Value) []Value {
	fields := make([]Value, len(v.Type.Fields))
	for i := range fields {
		fields[i] = v.Field(i)
	}
	return fields
}

// pack makes a struct of named values.
func (c *call) pack(values []Value) Value {
	var fields schema.Columns
	var entries []string
	for _, v := range values {
		if fields.Index(v.Name) >= 0 || v.Name == "" {
			return c.fail("the fields of a struct need different names, but %q is repeated or empty", v.Name)
		}
		fields, entries = append(fields, schema.Column{Name: v.Name, Type: v.Type}), append(entries, schema.QuoteName(v.Name)+" := "+v.SQL)
	}
	packed := c.sql(schema.StructOf(fields...), "struct_pack($1)", raw(strings.Join(entries, ", ")))
	packed.Parts = values
	return packed
}

func (c *call) entries(m Value) Value {
	if c.err != nil {
		return Value{}
	}
	entry := schema.StructOf(schema.Column{Name: "key", Type: *m.Type.Key}, schema.Column{Name: "value", Type: *m.Type.Element})
	return c.sql(schema.ArrayOf(entry), "map_entries($1)", m)
}

// mapOf returns the type of the map made of an array of entries.
func (c *call) mapOf(entries Value) schema.Type {
	if c.err != nil {
		return schema.Type{}
	}
	fields := entries.Type.Element.Fields
	return schema.MapOf(fields[0].Type, fields[1].Type)
}

// eachEntry maps the entries of a map.
func (c *call) eachEntry(m Value, body func(key, value Value) (Value, Value)) Value {
	entries := c.each(c.entries(m), func(entry Value) Value {
		key, value := body(entry.Field(0), entry.Field(1))
		return c.pack([]Value{key.As("key"), value.As("value")})
	})
	return c.sql(c.mapOf(entries), "map_from_entries($1)", entries)
}

// Member translates value.name: a struct's field, that field of each struct in
// an array, or a map's value.
func (e *Env) Member(v Value, name string) (Value, error) {
	c := &call{Env: e, name: "."}
	return c.result(c.member(v, name))
}

func (c *call) member(v Value, name string) Value {
	switch t := v.Type; {
	case t.Kind == schema.Map:
		return c.apply("[]", v, Text(name)).As(name)
	case t.Kind == schema.Array && t.Element.Kind == schema.Struct:
		return c.each(v, func(element Value) Value { return c.member(element, name) }).As(name)
	case t.Kind == schema.String:
		return c.fail("%s is a STRING and has no field %s; to read JSON, write %s:%s or use from_json", v.Name, name, v.Name, name)
	case t.Kind != schema.Struct:
		return c.fail("%s is of type %s and has no field %s", v.Name, t, name)
	}
	i := v.Type.Fields.Index(name)
	if i < 0 {
		return c.fail("%s has no field %s%s", v.Name, name, fault.Suggest(name, v.Type.Fields.Names()))
	}
	return v.Field(i).As(name)
}

// Without returns a struct without the field at a path.
func (e *Env) Without(v Value, path []string) (Value, error) {
	c := &call{Env: e, name: "EXCEPT"}
	return c.result(c.without(v, path))
}

func (c *call) without(v Value, path []string) Value {
	fields, i := Fields(v), v.Type.Fields.Index(path[0])
	switch {
	case i < 0:
		return c.fail("%s has no field %s%s", v.Name, path[0], fault.Suggest(path[0], v.Type.Fields.Names()))
	case len(path) > 1:
		fields[i] = c.without(fields[i], path[1:])
	case len(fields) == 1:
		return c.fail("%s would have no field left: leave it out whole", v.Name)
	default:
		fields = slices.Delete(fields, i, i+1)
	}
	return c.unlessNull(v, c.pack(fields)).As(v.Name)
}
