package builtin

import (
	"regexp"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

func encodingFunctions() []function {
	return []function{
		define("encode", "Text as bytes, in UTF-8.", built("text STRING, charset STRING", "BINARY", func(c *call, a []Value) Value {
			choose(c, a[1], "character set", map[string]bool{"utf-8": true})
			return c.cast(a[0], binaryType)
		})),
		define("base64", "Bytes in Base64, in lines of 76 characters.", spelled("bytes BINARY", "STRING",
			`rtrim(regexp_replace(to_base64($bytes), '.{76}', '\0' || chr(13) || chr(10), 'g'), chr(13) || chr(10))`)),
		define("unbase64", "The bytes of Base64 text.", spelled("text STRING", "BINARY",
			`invoke(lambda #s: from_base64(#s || repeat('=', (4 - length(#s) % 4) % 4)), regexp_replace($text, '[^A-Za-z0-9+/]', '', 'g'))`)),
		define("hex", "In hexadecimal.",
			spelled("n BIGINT", "STRING", "hex($n)"), spelled("text STRING", "STRING", "hex($text)"), spelled("bytes BINARY", "STRING", "hex($bytes)")),
		define("unhex", "The bytes of hexadecimal text; NULL for other text.",
			spelled("text STRING", "BINARY", "CASE WHEN regexp_full_match($text, '[0-9a-fA-F]*') THEN unhex($text) END")),
		define("bin", "In binary digits.", spelled("n BIGINT", "STRING", "bin($n)")),
		define("conv", "An unsigned number of up to 64 bits, from one base to another.",
			built("digits STRING, from INT, to INT", "STRING", convertBase)),
		define("to_binary", "Text as bytes: the format is `hex`, `base64` or `utf-8`.",
			built("text STRING, format STRING = 'hex'", "BINARY", func(c *call, a []Value) Value {
				function := choose(c, a[1], "format", map[string]string{"hex": "unhex", "base64": "unbase64", "utf-8 utf8": "binary"})
				return c.fromText(a[0], false, "is not in the format given to to_binary", func(text Value) Value { return c.apply(function, text) })
			})),
		define("url_encode", "Encoded as an HTML form's value.", spelled("text STRING", "STRING",
			"replace(replace(replace(url_encode($text), '%20', '+'), '%2A', '*'), '~', '%7E')")),
		define("url_decode", "The reverse of `url_encode`.", spelled("text STRING", "STRING", "url_decode(replace($text, '+', ' '))")),
		define("parse_url try_parse_url", "A part of a URL: `HOST`, `PATH`, `QUERY`, `REF`, `PROTOCOL`, `FILE`, `AUTHORITY` or `USERINFO`; or one key of its query. The URL is not validated.",
			built("url STRING, part STRING, key STRING?", "STRING", parseURL)),
		define("format_number", "With commas between thousands, rounded half to even.", built("x NUMERIC, places INT", "STRING", formatNumber)),
		define("format_string printf", "Fills in `%s`, `%d`, `%f`, `%x` and `%%`, with Java's flags, width and precision.",
			built("format STRING, values ANY?...", "STRING", formatString)),
	}
}

func convertBase(c *call, a []Value) Value {
	from, to := c.count(a[1], "base", 2, 36), c.count(a[2], "base", 2, 36)
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	number := c.sql(scratchType, `CASE WHEN starts_with($1, '-') THEN error('conv takes no negative number') WHEN $1 <> '' THEN `+
		`list_reduce(list_transform(regexp_extract_all(regexp_extract($1, $2), '.'), lambda #c: CAST(instr($3, #c) - 1 AS UBIGINT)), `+
		`lambda #n, #digit: #n * $4 + #digit, CAST(0 AS UBIGINT)) END`,
		c.sql(stringType, "upper(trim($1, ' '))", a[0]), Text("^["+alphabet[:from]+"]*"), Text(alphabet), integer(from))
	return c.sql(stringType, "regexp_replace(array_to_string(list_transform(range(63, -1, -1), lambda #i: "+
		"substring($3, CAST(list_reduce(range(#i), lambda #n, #step: #n // $2, CAST($1 AS HUGEINT)) % $2 AS INTEGER) + 1, 1)), '') "+
		`|| CASE WHEN $1 IS NOT NULL THEN '' END, '^0*(.)', '\1')`, number, integer(to), Text(alphabet))
}

// urlParts gives, for each part, a pattern whose first group is that part.
var urlParts = map[string]string{
	"protocol":  `^([A-Za-z][\w+.-]*):`,
	"authority": `^(?:[\w+.-]+:)?//([^/?#]+)`,
	"userinfo":  `^(?:[\w+.-]+:)?//([^/?#@]*)@`,
	"host":      `^(?:[\w+.-]+:)?//(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]+)`,
	"path":      `^(?:[\w+.-]+:)?(?://[^/?#]*)?([^?#]*)`,
	"file":      `^(?:[\w+.-]+:)?(?://[^/?#]*)?([^#]*)`,
	"query":     `^[^?#]*\?([^#]*)`,
	"ref":       `#(.*)`,
}

func parseURL(c *call, a []Value) Value {
	const firstGroup = "list_extract(regexp_extract_all($1, $2, 1), 1)"
	part := c.sql(stringType, firstGroup, a[0], Text(choose(c, a[1], "part", urlParts)))
	switch name, _ := a[1].Literal(); {
	case name != strings.ToUpper(name), len(a) == 3 && name != "QUERY":
		return Null(stringType)
	case len(a) == 3:
		return c.sql(stringType, firstGroup, part, c.sql(stringType, "('(?:^|&)' || regexp_escape($1) || '=([^&]*)')", a[2]))
	}
	return part
}

func formatNumber(c *call, a []Value) Value {
	places := c.count(a[1], "number of places", 0, 18)
	if isFloating(a[0].Type) {
		return c.sql(stringType, "CASE WHEN isnan($2) THEN 'NaN' ELSE replace(format($1, $2), 'inf', '∞') END",
			Text("{:,."+strconv.Itoa(places)+"f}"), c.cast(a[0], doubleType))
	}
	rounded := c.coerce(c.round("round_even", a[0], places), widest(places))
	return c.sql(stringType, `(CASE WHEN $2 < 0 THEN '-' ELSE '' END || format($3, CAST(trunc(abs($1)) AS HUGEINT)) || regexp_extract(CAST($1 AS VARCHAR), '\..*'))`,
		rounded, a[0], Text("{:,}"))
}

var formatSpecifier = regexp.MustCompile(`%(?:(\d{1,3})\$)?([-+ 0,]*)(\d{0,3})(?:\.(\d{1,2}))?(.?)`)

func formatString(c *call, a []Value) Value {
	format, values := c.text(a[0], "format"), a[1:]
	var pieces []Value
	end, next := 0, 0
	for _, at := range formatSpecifier.FindAllStringIndex(format, -1) {
		pieces, end = append(pieces, Text(format[end:at[0]])), at[1]
		specifier := formatSpecifier.FindStringSubmatch(format[at[0]:at[1]])
		if fixed, ok := map[string]string{"%": "%", "n": "\n"}[specifier[5]]; ok {
			pieces = append(pieces, Text(fixed))
			continue
		}
		place, err := strconv.Atoi(specifier[1])
		if err != nil {
			next++
			place = next
		}
		if place < 1 || place > len(values) {
			return c.fail("%s has no value for %s", c.name, specifier[0])
		}
		pieces = append(pieces, c.formatOne(specifier, values[place-1]))
	}
	return c.chain(stringType, append(pieces, Text(format[end:])))
}

func (c *call) formatOne(specifier []string, v Value) Value {
	flags, width, precision, verb := specifier[2], specifier[3], specifier[4], specifier[5]
	places, err := strconv.Atoi(precision)
	var text Value
	switch t := v.Type; {
	case verb == "s" && !isNested(t) && !isDatetime(t):
		if text = c.sql(stringType, "coalesce($1, 'null')", c.cast(v, stringType)); err == nil {
			text = c.apply("left", text, integer(places))
		}
	case verb == "d" && isIntegral(t):
		text = c.sql(stringType, "printf($1, $2)", Text("%"+flags+width+"d"), v)
	case (verb == "x" || verb == "X") && isIntegral(t):
		text = c.sql(stringType, "printf($1, CAST($2 AS UBIGINT))", Text("%"+flags+width+verb), c.unsigned(v))
	case verb == "f" && (isFloating(t) || t.Kind == schema.Decimal):
		if err != nil {
			places = 6
		}
		text = c.sql(stringType, "printf($1, $2)", Text("%"+flags+width+"."+strconv.Itoa(places)+"f"),
			c.round("round", c.cast(v, doubleType), min(places, maxPrecision)))
	default:
		return c.fail("%s does not support %s for %s", c.name, specifier[0], t)
	}
	columns, _ := strconv.Atoi(width)
	template := "(repeat(' ', $2 - length($1)) || $1)"
	if strings.Contains(flags, "-") {
		template = "($1 || repeat(' ', $2 - length($1)))"
	}
	return c.sql(stringType, template, c.sql(stringType, "coalesce($1, 'null')", text), integer(columns))
}
