package builtin

import (
	"slices"

	"sluice/internal/schema"
)

// upperCase maps ß to SS, as Java does and DuckDB does not.
const upperCase = "upper(replace($text, 'ß', 'SS'))"

func stringFunctions() []function {
	trimming := func(function string) []form {
		return []form{
			spelled("text STRING", "STRING", function+"($text, ' ')"),
			spelled("characters STRING, text STRING", "STRING", function+"($text, $characters)"),
		}
	}
	padding := func(function string) form {
		return spelled("text STRING, length INT, pad STRING = ' '", "STRING",
			"CASE WHEN $pad = '' THEN left($text, "+atLeastZero("$length")+") ELSE "+function+"($text, $length, $pad) END")
	}
	return []function{
		define("concat ||", "Joins strings, or arrays. NULL if any is NULL.", built("values ANY...", "STRING or ARRAY", concatenate)),
		define("concat_ws", "Joins strings and arrays of strings with a separator, leaving out NULLs.",
			built("separator STRING, values ANY?...", "STRING", concatenateWith)),
		define("upper ucase", "In upper case.", spelled("text STRING", "STRING", upperCase)),
		define("lower lcase", "In lower case.", spelled("text STRING", "STRING", "lower($text)")),
		define("initcap", "Each word after a space with a capital, the rest in lower case.", spelled("text STRING", "STRING",
			"array_to_string(list_transform(string_split(lower($text), ' '), lambda #word: upper(left(#word, 1)) || substring(#word, 2)), ' ')")),
		define("length len char_length character_length", "The number of characters, or of bytes.",
			spelled("text STRING", "INT", "length($text)"), spelled("bytes BINARY", "INT", "octet_length($bytes)")),
		define("octet_length", "The number of bytes.",
			spelled("text STRING", "INT", "strlen($text)"), spelled("bytes BINARY", "INT", "octet_length($bytes)")),
		define("bit_length", "The number of bits.",
			spelled("text STRING", "INT", "8 * strlen($text)"), spelled("bytes BINARY", "INT", "8 * octet_length($bytes)")),
		define("trim", "Without spaces, or the given characters, at both ends. Also `trim(BOTH characters FROM text)`.", trimming("trim")...),
		define("ltrim", "As `trim`, at the start. Also `trim(LEADING characters FROM text)`.", trimming("ltrim")...),
		define("rtrim", "As `trim`, at the end. Also `trim(TRAILING characters FROM text)`.", trimming("rtrim")...),
		define("btrim", "As `trim`, with the text first.", spelled("text STRING, characters STRING = ' '", "STRING", "trim($text, $characters)")),
		define("lpad", "Padded on the left, or cut, to a length.", padding("lpad")),
		define("rpad", "Padded on the right, or cut, to a length.", padding("rpad")),
		define("substring substr", "The part from a position, counted from 1, or from the end if negative. Also `substring(text FROM start FOR length)`.",
			spelled("text STRING, start INT, length INT = 2147483647", "STRING",
				"substring($text, CASE WHEN $start = 0 THEN 1 ELSE $start END, "+atLeastZero("$length")+")"),
			spelled("bytes BINARY, start INT, length INT = 2147483647", "BINARY",
				"unhex(substring(hex($bytes), CASE WHEN $start < 0 THEN 2 * $start WHEN $start = 0 THEN 1 ELSE 2 * $start - 1 END, 2 * CAST("+atLeastZero("$length")+" AS BIGINT)))")),
		define("left", "The first characters.", spelled("text STRING, length INT", "STRING", "left($text, "+atLeastZero("$length")+")")),
		define("right", "The last characters.", spelled("text STRING, length INT", "STRING", "right($text, "+atLeastZero("$length")+")")),
		define("substring_index", "What comes before the `n`th delimiter, or after it counting from the end if `n` is negative.",
			spelled("text STRING, delimiter STRING, n INT", "STRING", "CASE WHEN ($n = 0 OR $delimiter = '') AND $text || $delimiter || $n IS NOT NULL THEN '' "+
				"WHEN $delimiter IS NOT NULL THEN list_reduce(CASE WHEN $n > 0 THEN list_slice(string_split($text, $delimiter), 1, $n) "+
				"ELSE list_slice(string_split($text, $delimiter), $n, -1) END, lambda #a, #b: #a || $delimiter || #b) END")),
		define("split_part", "The `n`th piece between delimiters, counted from the end if negative; empty if there is none.",
			spelled("text STRING, delimiter STRING, n INT", "STRING", "CASE WHEN $text || $delimiter || $n IS NULL THEN NULL "+
				"WHEN $n = 0 THEN error('split_part counts from 1') WHEN $delimiter <> '' THEN split_part($text, $delimiter, $n) "+
				"WHEN abs($n) = 1 THEN $text ELSE '' END")),
		define("replace", "With every occurrence replaced.", spelled("text STRING, old STRING, new STRING = ''", "STRING", "replace($text, $old, $new)")),
		define("translate", "With each character of `old` replaced by the one at its place in `new`.",
			spelled("text STRING, old STRING, new STRING", "STRING", "translate($text, $old, $new)")),
		define("overlay", "With a part replaced. Also `overlay(text PLACING new FROM start FOR length)`.",
			spelled("text STRING, new STRING, start INT, length INT = -1", "STRING", "(left($text, "+atLeastZero("$start - 1")+
				") || $new || substring($text, $start + CASE WHEN $length < 0 THEN length($new) ELSE $length END))")),
		define("repeat", "Repeated `n` times.", spelled("text STRING, n INT", "STRING", "repeat($text, $n)")),
		define("space", "`n` spaces.", spelled("n INT", "STRING", "repeat(' ', $n)")),
		define("reverse", "In reverse order.",
			spelled("text STRING", "STRING", "array_to_string(list_slice(string_split($text, ''), -1, 1, -1), '')"),
			spelled("array ARRAY<T>", "array", "list_slice($array, -1, 1, -1)")),
		define("contains", "Whether the part occurs.", spelled("text STRING, part STRING", "BOOLEAN", "contains($text, $part)")),
		define("startswith", "Whether the text starts with the part.", spelled("text STRING, part STRING", "BOOLEAN", "starts_with($text, $part)")),
		define("endswith", "Whether the text ends with the part.", spelled("text STRING, part STRING", "BOOLEAN", "ends_with($text, $part)")),
		define("instr", "Where the part first occurs, from 1; 0 if nowhere.", spelled("text STRING, part STRING", "INT", "instr($text, $part)")),
		define("locate position charindex", "As `instr`, with the part first. Also `position(part IN text)`.",
			spelled("part STRING, text STRING", "INT", "instr($text, $part)"),
			spelled("part STRING, text STRING, start INT", "INT", "CASE WHEN $start IS NULL THEN 0 WHEN $text || $part IS NULL THEN NULL "+
				"WHEN $start < 1 THEN 0 WHEN $part = '' THEN 1 ELSE coalesce(nullif(instr(substring($text, $start), $part), 0) + $start - 1, 0) END")),
		define("find_in_set", "The place of the item in a list with commas; 0 if it is not there.", spelled("item STRING, list STRING", "INT",
			"CASE WHEN $item || $list IS NOT NULL THEN coalesce(list_position(string_split($list, ','), $item), 0) END")),
		define("elt", "The `n`th of the values.", built("n INT, values STRING...", "STRING", func(c *call, a []Value) Value {
			return c.apply("[]", c.apply("array", a[1:]...), c.apply("-", a[0], integer(1)))
		})),
		define("ascii", "The code point of the first character.", spelled("text STRING", "INT", "ascii($text)")),
		define("char chr", "The character with the code `n` modulo 256.",
			spelled("n BIGINT", "STRING", "CASE WHEN $n < 0 THEN '' ELSE chr(CAST($n % 256 AS INTEGER)) END")),
		define("levenshtein", "The number of edits between two texts.", spelled("a STRING, b STRING", "INT",
			// DuckDB counts bytes, so each distinct character is first given a byte of its own.
			"CASE WHEN strlen($a || $b) = length($a || $b) THEN levenshtein($a, $b) ELSE invoke(lambda #all: "+
				"CASE WHEN len(#all) > 127 THEN error('levenshtein takes texts with at most 127 different characters between them') ELSE invoke(lambda #old, #new: "+
				"levenshtein(translate($a, #old, #new), translate($b, #old, #new)), array_to_string(#all, ''), "+
				"array_to_string(list_transform(#all, lambda #c, #i: chr(CAST(#i AS INTEGER))), '')) END, list_distinct(string_split($a || $b, ''))) END")),
		define("mask", "With upper-case letters, lower-case letters, digits and other characters replaced. NULL keeps a kind.",
			spelled("text STRING, upper STRING = 'X', lower STRING = 'x', digit STRING = 'n', other STRING = NULL", "STRING",
				`array_to_string(list_transform(regexp_extract_all($text, '(?s).'), lambda #c: coalesce(CASE WHEN regexp_matches(#c, '\p{Lu}') THEN $upper `+
					`WHEN regexp_matches(#c, '\p{Ll}') THEN $lower WHEN regexp_matches(#c, '\p{Nd}') THEN $digit ELSE $other END, #c)), '')`)),
		define("soundex", "The Soundex code; text that does not start with a letter stays as it is.", spelled("text STRING", "STRING",
			`CASE WHEN NOT regexp_matches($text, '^[A-Za-z]') THEN $text ELSE invoke(lambda #codes: rpad(upper(left($text, 1)) || array_to_string(list_filter(#codes, `+
				`lambda #c, #i: #i > 1 AND #c <> '0' AND #c <> list_extract(#codes, #i - 1)), ''), 4, '0'), string_split(translate(regexp_replace(upper(left($text, 1) || `+
				`regexp_replace(substring($text, 2), '(?i)[hw]', '', 'g')), '[^A-Z]', 'A', 'g'), 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', '01230120022455012623010202'), '')) END`)),
		define("luhn_check", "Whether the text is digits that pass the Luhn check.", spelled("text STRING", "BOOLEAN",
			`CASE WHEN NOT regexp_full_match($text, '\d+') THEN false ELSE list_sum(list_transform(string_split(reverse($text), ''), `+
				`lambda #d, #i: CAST(CASE WHEN #i % 2 = 0 THEN translate(#d, '123456789', '246813579') ELSE #d END AS INTEGER))) % 10 = 0 END`)),
		define("uuid", "A random UUID.", spelled("", "STRING", "CAST(uuid() AS VARCHAR)")),
	}
}

// atLeastZero is a template for a count that keeps NULL, as greatest would not.
func atLeastZero(count string) string {
	return "CASE WHEN " + count + " < 0 THEN 0 ELSE " + count + " END"
}

func concatenate(c *call, args []Value) Value {
	has := func(test func(schema.Type) bool) bool {
		return slices.ContainsFunc(args, func(v Value) bool { return test(v.Type) })
	}
	t := stringType
	switch {
	case has(isNested):
		if t = c.commonOf(args...); t.Kind != schema.Array {
			return c.fail("%s joins strings or arrays, not %s", c.name, t)
		}
	case !has(func(t schema.Type) bool { return t.Kind != schema.Binary }):
		t = binaryType
	}
	return c.chain(t, mapped(args, func(v Value) Value { return c.cast(v, t) }))
}

// chain joins values with ||, as a balanced tree so that a long list is not deep.
func (c *call) chain(t schema.Type, values []Value) Value {
	if len(values) == 1 {
		return values[0]
	}
	half := (len(values) + 1) / 2
	return c.sql(t, "($1 || $2)", c.chain(t, values[:half]), c.chain(t, values[half:]))
}

func concatenateWith(c *call, args []Value) Value {
	parts := mapped(args[1:], func(v Value) Value {
		if v.Type.Kind != schema.Array {
			return c.cast(v, stringType)
		}
		return c.sql(stringType, "CASE WHEN len($1) > 0 THEN list_reduce($1, lambda #a, #b: #a || $2 || #b) END",
			c.apply("array_compact", c.cast(v, schema.ArrayOf(stringType))), args[0])
	})
	if len(parts) == 0 {
		parts = append(parts, Null(stringType))
	}
	return c.sql(stringType, "concat_ws($1, $2)", args[0], joined(parts, ", "))
}
