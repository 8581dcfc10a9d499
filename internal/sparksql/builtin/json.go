package builtin

import (
	"encoding/json"
	"slices"
	"strings"

	"sluice/internal/schema"
)

func jsonFunctions() []function {
	return []function{
		define("from_json", "Reads JSON by a schema in DDL. A value that does not fit is NULL, and so is each field of malformed text. Options: `timestampFormat`, `dateFormat`, `mode`.",
			built("json STRING, schema STRING, options MAP<STRING,STRING>?", "the schema", fromJSON)),
		define("to_json", "Writes a struct, array or map as JSON, without a struct's NULL fields. Options: `timestampFormat`, `dateFormat`, `ignoreNullFields`.",
			built("value ANY, options MAP<STRING,STRING>?", "STRING", func(c *call, a []Value) Value {
				if !isNested(a[0].Type) {
					return c.fail("to_json takes a struct, array or map, not %s", a[0].Type)
				}
				return c.toJSON(a[0], c.jsonOptions(a[1:], "timestampFormat", "dateFormat", "ignoreNullFields"))
			})),
		define("schema_of_json", "The schema of a sample, for `from_json`.", built("json STRING", "STRING", schemaOfJSON)),
		define("get_json_object", "The value at a path such as `$.a.b[0]`, as text; NULL if there is none.", built("json STRING, path STRING", "STRING", jsonAtPath)),
		define(":", "`json:a.b[0]`: the value at a path, as text. Names match ignoring case, unless written as `['name']`.",
			built("json STRING, path STRING", "STRING", jsonAtColonPath)),
		define("json_array_length", "The length of a JSON array; NULL for other text.",
			spelled("json STRING", "INT", "CASE WHEN regexp_matches($json, '^\\s*\\[') THEN TRY(json_array_length($json)) END")),
		define("json_object_keys", "The keys of a JSON object; NULL for other text.", built("json STRING", "ARRAY<STRING>", func(c *call, a []Value) Value {
			return c.sql(schema.ArrayOf(stringType), `CASE WHEN regexp_matches($1, '^\s*\x7b') THEN TRY(json_keys($1)) END`, a[0])
		})),
	}
}

// jsonOptions reads map('name', 'value', ...), if it was given.
func (c *call) jsonOptions(given []Value, known ...string) map[string]Value {
	options := map[string]Value{}
	for _, v := range given {
		if v.Parts == nil && !strings.EqualFold(v.Name, "map()") {
			c.fail("%s needs its options written out as map('name', 'value')", c.name)
		}
		names, values := c.pairs(v.Parts)
		for i, name := range names {
			at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, c.text(name, "options")) })
			if at < 0 {
				c.fail("%s does not support the option %s: it has %s", c.name, name.Name, strings.Join(known, ", "))
				break
			}
			options[known[at]] = values[i]
		}
	}
	return options
}

func fromJSON(c *call, a []Value) Value {
	t, options := c.jsonSchema(c.text(a[1], "schema")), c.jsonOptions(a[2:], "timestampFormat", "dateFormat", "mode")
	// TRY around json_transform would redo a whole vector row by row for one malformed text.
	parse := "json_transform(TRY_CAST($1 AS JSON), $2)"
	if mode, given := options["mode"]; given {
		choose(c, mode, "mode", map[string]bool{"permissive": true})
	}
	if t.Kind == schema.Array && t.Element.Kind == schema.Struct {
		parse = `json_transform(TRY_CAST(CASE WHEN regexp_matches($1, '^\s*\x7b') THEN '[' || $1 || ']' ELSE $1 END AS JSON), $2)`
	}
	loose := looseType(t)
	return c.let(a[0], func(text Value) Value {
		parsed := c.sql(loose, parse, c.doubleQuoted(text), Text(quoteJSON(looseDuckDB(loose))))
		if t.Kind != schema.Struct {
			return c.let(parsed, func(parsed Value) Value { return c.fromLoose(parsed, t, options) })
		}
		// Malformed text parses to NULL, which gives a struct of NULLs.
		return c.sql(t, "CASE WHEN starts_with($1, '{') OR regexp_matches($1, '\\S') THEN $2 END", text,
			c.let(parsed, func(parsed Value) Value { return c.fieldsFromLoose(parsed, t, options) }))
	})
}

// doubleQuoted turns the single quotes that Spark accepts into JSON's, in an object that starts with one.
func (c *call) doubleQuoted(text Value) Value {
	return c.sql(stringType, `CASE WHEN starts_with($1, $2) THEN array_to_string(list_transform(regexp_extract_all($1, $3), lambda #t: CASE WHEN starts_with(#t, '''') `+
		`THEN '"' || replace(regexp_replace(substring(#t, 2, length(#t) - 2), '\\?"', '\\"', 'g'), $4, '''') || '"' ELSE #t END), '') ELSE $1 END`,
		text, Text("{'"), Text(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|.`), Text(`\'`))
}

func (c *call) jsonSchema(ddl string) schema.Type {
	if t, err := schema.ParseType(ddl); err == nil && isNested(t) {
		return t
	}
	fields, err := schema.ParseColumns(ddl)
	if err != nil {
		c.fail("%w", err)
	}
	return schema.StructOf(fields...)
}

// looseType is the type in which DuckDB reads JSON for a schema. DuckDB would
// round 1.5 into an INT and read "1" as one, so values other than strings are kept
// as JSON text, marked here as scratchType, and converted by Spark's rules.
func looseType(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.Array:
		return schema.ArrayOf(looseType(*t.Element))
	case schema.Map:
		return schema.MapOf(stringType, looseType(*t.Element))
	case schema.Struct:
		var fields schema.Columns
		for _, f := range t.Fields {
			fields = append(fields, schema.Column{Name: f.Name, Type: looseType(f.Type)})
			if f.Type.Kind == schema.Decimal {
				fields[len(fields)-1].Type = scratchType
			}
		}
		// DuckDB keeps all the digits of numbers only if a decimal is asked for somewhere.
		if slices.ContainsFunc(t.Fields, func(f schema.Column) bool { return f.Type.Kind == schema.Decimal }) {
			fields = append(fields, schema.Column{Name: schema.InternalPrefix + "exact", Type: widest(0)})
		}
		return schema.StructOf(fields...)
	case schema.String, schema.Decimal:
		return t
	}
	return scratchType
}

func looseDuckDB(t schema.Type) string {
	switch t.Kind {
	case schema.Array:
		return looseDuckDB(*t.Element) + "[]"
	case schema.Map:
		return "MAP(VARCHAR, " + looseDuckDB(*t.Element) + ")"
	case schema.Struct:
		return "STRUCT(" + t.Fields.Join(func(f schema.Column) string { return f.Quoted() + " " + looseDuckDB(f.Type) }) + ")"
	case schema.String, schema.Decimal:
		return t.DuckDB()
	}
	return "JSON"
}

func quoteJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

func (c *call) fieldsFromLoose(v Value, t schema.Type, options map[string]Value) Value {
	fields := Fields(v)[:len(t.Fields)]
	for i, field := range fields {
		fields[i] = c.fromLoose(field, t.Fields[i].Type, options).As(field.Name)
	}
	return c.pack(fields)
}

func (c *call) fromLoose(v Value, t schema.Type, options map[string]Value) Value {
	switch {
	case v.Type.Equal(t) && !strings.Contains(looseDuckDB(v.Type), "JSON"):
		return v
	case t.Kind == schema.Struct:
		return c.unlessNull(v, c.fieldsFromLoose(v, t, options))
	case t.Kind == schema.Array:
		return c.each(v, func(element Value) Value { return c.fromLoose(element, *t.Element, options) })
	case t.Kind == schema.Map && t.Key.Kind == schema.String:
		return c.eachEntry(v, func(key, value Value) (Value, Value) { return key, c.fromLoose(value, *t.Element, options) })
	}
	return c.fromJSONText(Value{SQL: "CAST(" + v.SQL + " AS VARCHAR)", Type: stringType, Atom: true}, t, options)
}

// fromJSONText converts one JSON value, in which a string still has its quotes.
func (c *call) fromJSONText(text Value, t schema.Type, options map[string]Value) Value {
	target := raw(t.DuckDB())
	unquoted := c.sql(stringType, `CASE WHEN starts_with($1, '"') THEN substring($1, 2, length($1) - 2) END`, text)
	switch {
	case t.Kind == schema.Boolean:
		return c.sql(t, "CASE $1 WHEN 'true' THEN true WHEN 'false' THEN false END", text)
	case isIntegral(t):
		return c.sql(t, "CASE WHEN NOT (contains($1, '.') OR contains($1, 'e') OR contains($1, 'E')) THEN TRY_CAST($1 AS $2) END", text, target)
	case isFloating(t):
		return c.sql(t, `TRY_CAST(CASE WHEN $1 IN ('"NaN"', '"Infinity"', '"-Infinity"') THEN trim($1, '"') ELSE $1 END AS $2)`, text, target)
	case t.Kind == schema.Decimal:
		return c.sql(t, "TRY_CAST(coalesce(replace($3, ',', ''), $1) AS $2)", text, target, unquoted)
	case t.Kind == schema.Binary:
		return c.sql(t, "TRY(from_base64($1))", unquoted)
	case !isDatetime(t):
		return c.fail("from_json cannot read %s", t)
	}
	option := "timestampFormat"
	if t.Kind == schema.Date {
		option = "dateFormat"
	}
	var parsed Value
	if pattern, given := options[option]; given {
		parsed = c.parseByPattern(unquoted, pattern, t, true)
	} else {
		parsed = c.convert(unquoted, t, true)
	}
	if t.Kind != schema.Timestamp {
		return parsed
	}
	// A whole number is seconds. Adding zeros to its text gives NULL where multiplying would overflow.
	return c.sql(t, `coalesce($1, CASE WHEN regexp_full_match($2, '-?\d+') THEN make_timestamptz(TRY_CAST($2 || '000000' AS BIGINT)) END)`, parsed, text)
}

// toJSON writes a value as Spark does, or gives NULL for NULL.
func (c *call) toJSON(v Value, options map[string]Value) Value {
	orNull := func(v Value) Value { return c.sql(stringType, "coalesce($1, 'null')", c.toJSON(v, options)) }
	formatted := func(option, pattern string) Value {
		if given, ok := options[option]; ok {
			return c.toJSON(c.formatTime(v, given), options)
		}
		return c.toJSON(c.formatTime(v, Text(pattern)), options)
	}
	switch t := v.Type; t.Kind {
	case schema.String:
		return c.sql(stringType, "CAST(to_json($1) AS VARCHAR)", v)
	case schema.Binary:
		return c.toJSON(c.sql(stringType, "to_base64($1)", v), options)
	case schema.Date:
		return formatted("dateFormat", "yyyy-MM-dd")
	case schema.Timestamp:
		return formatted("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")
	case schema.TimestampNTZ:
		return formatted("", "yyyy-MM-dd'T'HH:mm:ss.SSS")
	case schema.Float, schema.Double:
		return c.sql(stringType, `regexp_replace($1, '.*[Ny]', '"\0"')`, c.toText(v))
	case schema.Array:
		return c.sql(stringType, "('[' || array_to_string($1, ',') || ']')", c.each(v, orNull))
	case schema.Map:
		return c.sql(stringType, "('{' || array_to_string($1, ',') || '}')", c.each(c.entries(v), func(entry Value) Value {
			return c.sql(stringType, "($1 || ':' || $2)", orNull(c.cast(entry.Field(0), stringType)), orNull(entry.Field(1)))
		}))
	case schema.Struct:
		keepNulls, _ := options["ignoreNullFields"].Literal()
		return c.let(v, func(v Value) Value {
			return c.unlessNull(v, c.sql(stringType, "('{' || concat_ws(',', $1) || '}')", joined(mapped(Fields(v), func(field Value) Value {
				if strings.EqualFold(keepNulls, "false") {
					return c.sql(stringType, "($1 || $2)", Text(quoteJSON(field.Name)+":"), orNull(field))
				}
				return c.sql(stringType, "($1 || $2)", Text(quoteJSON(field.Name)+":"), c.toJSON(field, options))
			}), ", ")))
		})
	}
	return c.cast(v, stringType)
}
