package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// DuckDB's own readers of time accept much that Spark refuses, so text is first
// matched with a regular expression and put into ISO form. The SQL for a cast has
// no lambda, since it is common, and nested lambdas are slow for DuckDB to plan.
const (
	isoTime   = `\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?`
	plainTime = `^\s*(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](2[0-3]|[01]?\d)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?)?)?)?\s*$`
	zonedTime = `^\s*(\d{4,6}-\d\d?-\d\d?[ T](?:2[0-3]|[01]?\d):\d\d?:\d\d?(?:\.\d+)?)\s*(?:(?:UTC|GMT|UT)?([+-](?:1[0-8]|0?\d)(?::?\d\d)?(?::\d\d)?|Z)|(` + regionName + `))\s*$`

	regionName = `[A-Z][\w/+-]*`
)

func (c *call) parseTimestamp(text Value, to schema.Type) Value {
	common := isoTime
	if (c.zone == zone{}) {
		common += "Z?"
	}
	// A field that is left out leaves a separator with no digit after it, which \B finds.
	wall := c.sql(wallType, `TRY_CAST(CASE WHEN regexp_full_match($1, $2) THEN $1 WHEN regexp_matches($1, $3) `+
		`THEN regexp_replace(regexp_replace(regexp_replace($1, $3, '\1-\2-\3 \4:\5:\6.\70'), '-\B', '-1', 'g'), '[ :]\B', '\00', 'g') END AS TIMESTAMP)`,
		text, Text(common), Text(plainTime))
	zoned := c.sql(timestampType, `TRY_CAST(rtrim(regexp_replace(regexp_replace($1, $2, '\1\2 \3'), '([+-])(\d(:\d\d)? )$', '\10\2')) AS TIMESTAMPTZ)`, text, Text(zonedTime))
	if to.Kind == schema.TimestampNTZ {
		zoned = c.unlessNull(zoned, c.sql(to, "TRY_CAST(regexp_extract($1, $2, 1) AS TIMESTAMP)", text, Text(zonedTime)))
	}
	return c.sql(to, "coalesce($1, CASE WHEN regexp_matches($2, $3) THEN $4 END)", c.cast(wall, to), text, Text(zonedTime), zoned)
}

// layout is a regular expression for a Java pattern, with the field that each group holds.
type layout struct {
	expression string
	fields     []string
}

const (
	shortMonths = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	longMonths  = "january|february|march|april|may|june|july|august|september|october|november|december"
)

// parsedFields gives, for each of Java's fields, what it holds and matches.
var parsedFields = map[string]struct{ field, expression string }{
	"y": {"year", `\d{1,6}`}, "yy": {"short_year", `\d\d`}, "yyy": {"year", `\d{3,6}`}, "yyyy": {"year", `\d{4}`},
	"M": {"month", `\d\d?`}, "MM": {"month", `\d\d`}, "MMM": {"month_name", shortMonths}, "MMMM": {"month_name", longMonths},
	"L": {"month", `\d\d?`}, "LL": {"month", `\d\d`}, "LLL": {"month_name", shortMonths}, "LLLL": {"month_name", longMonths},
	"d": {"day", `\d\d?`}, "dd": {"day", `\d\d`}, "D": {"year_day", `\d{1,3}`}, "DD": {"year_day", `\d{2,3}`}, "DDD": {"year_day", `\d{3}`},
	"H": {"hour", `2[0-3]|[01]?\d`}, "HH": {"hour", `2[0-3]|[01]\d`}, "h": {"clock_hour", `1[0-2]|0?[1-9]`}, "hh": {"clock_hour", `1[0-2]|0[1-9]`},
	"K": {"clock_hour", `1[01]|0?\d`}, "KK": {"clock_hour", `1[01]|0\d`}, "a": {"half", `am|pm`},
	"m": {"minute", `\d\d?`}, "mm": {"minute", `\d\d`}, "s": {"second", `\d\d?`}, "ss": {"second", `\d\d`},
	"X": {"zone", `Z|[+-]\d\d(?:\d\d)?`}, "XX": {"zone", `Z|[+-]\d{4}`}, "XXX": {"zone", `Z|[+-]\d\d:\d\d`},
	"x": {"zone", `[+-]\d\d(?:\d\d)?`}, "xx": {"zone", `[+-]\d{4}`}, "xxx": {"zone", `[+-]\d\d:\d\d`},
	"Z": {"zone", `[+-]\d{4}`}, "ZZ": {"zone", `[+-]\d{4}`}, "ZZZ": {"zone", `[+-]\d{4}`}, "ZZZZZ": {"zone", `Z|[+-]\d\d:\d\d`},
	"VV": {"zone", `[+-]\d\d:\d\d|(?-i:` + regionName + `)`}, "z": {"zone", `(?-i:UTC|GMT|Z)`}, "zzz": {"zone", `(?-i:UTC|GMT|Z)`},
}

func (c *call) layoutOf(pattern Value) layout {
	l, open := layout{expression: "(?i)"}, 0
	for _, token := range c.datePattern(pattern) {
		part, known := parsedFields[token.text]
		if token.symbol == 'S' && token.count <= 9 {
			part.field, part.expression, known = "fraction", `\d{1,`+strconv.Itoa(token.count)+`}`, true
		}
		switch {
		case token.symbol == 0:
			l.expression += regexp.QuoteMeta(token.text)
		case token.symbol == '[':
			l.expression, open = l.expression+"(?:", open+1
		case token.symbol == ']' && open > 0:
			l.expression, open = l.expression+")?", open-1
		case !known:
			c.refusePattern(token)
		case slices.Contains(l.fields, part.field):
			c.fail("%s: the pattern has %s twice (MM is the month and mm the minute)", c.name, token.text)
		default:
			l.expression, l.fields = l.expression+"("+part.expression+")", append(l.fields, part.field)
		}
	}
	if len(l.fields) == 0 {
		c.fail("%s: the pattern has no field", c.name)
	}
	l.expression += strings.Repeat(")?", open)
	return l
}

func (c *call) parseByPattern(text, pattern Value, to schema.Type, lenient bool) Value {
	l := c.layoutOf(pattern)
	complaint := "does not match the pattern " + c.text(pattern, "pattern") + "; try_to_timestamp gives NULL instead"
	return c.fromText(text, lenient, complaint, func(text Value) Value { return c.parseLayout(text, l, to) })
}

// parseLayout reads text as a date or timestamp, or gives NULL.
func (c *call) parseLayout(text Value, l layout, to schema.Type) Value {
	// The first group is the whole match, and empty if there is none.
	groups := c.sql(scratchType, "regexp_extract($1, $2, $3)", text, Text("^("+l.expression+")$"), raw(duck.Strings(append([]string{"all"}, l.fields...))))
	return c.let(groups, func(groups Value) Value {
		iso := c.sql(stringType, "CASE WHEN "+group("all")+" IS NOT NULL THEN "+l.isoTemplate()+" END", groups)
		wall := c.sql(wallType, "TRY_CAST($1 AS TIMESTAMP)", iso)
		if l.has("year_day") {
			wall = c.sql(wallType, "invoke(lambda #t: CASE WHEN year(#t) = year($2) THEN #t END, $2 + to_days(CAST("+group("year_day")+" AS INTEGER) - 1))", groups, wall)
		}
		if !l.has("zone") || to.Kind == schema.TimestampNTZ {
			return c.cast(wall, to)
		}
		return c.cast(c.sql(timestampType, "CASE WHEN "+group("zone")+" IS NULL THEN $2 ELSE TRY_CAST(CAST($3 AS VARCHAR) || "+
			"regexp_replace(regexp_replace("+group("zone")+`, '^[zZ]$', '+00'), '^\w', ' \0') AS TIMESTAMPTZ) END`, groups, c.cast(wall, timestampType), wall), to)
	})
}

func (l layout) has(field string) bool { return slices.Contains(l.fields, field) }

// group is a template for a field of the match $1, which is NULL if it was left out.
func group(field string) string { return "nullif(struct_extract($1, '" + field + "'), '')" }

// isoTemplate puts the fields together, each from the first of its sources that has it.
func (l layout) isoTemplate() string {
	afternoon := "0"
	if l.has("half") {
		afternoon = "CASE WHEN lower(" + group("half") + ") = 'pm' THEN 12 ELSE 0 END"
	}
	converted := map[string]string{
		"year":       "printf('%04d', CAST(" + group("year") + " AS INTEGER))",
		"short_year": "'20' || " + group("short_year"),
		"month_name": "CAST(instr('" + shortMonths + "', lower(left(" + group("month_name") + ", 3))) // 4 + 1 AS VARCHAR)",
		"clock_hour": "CAST(CAST(" + group("clock_hour") + " AS INTEGER) % 12 + " + afternoon + " AS VARCHAR)",
	}
	part := func(fallback string, sources ...string) string {
		sql := "'" + fallback + "'"
		for _, source := range slices.DeleteFunc(sources, func(source string) bool { return !l.has(source) }) {
			sql = "coalesce(" + cmp.Or(converted[source], group(source)) + ", " + sql + ")"
		}
		return sql
	}
	return "concat(" + strings.Join([]string{
		part("1970", "year", "short_year"), "'-'", part("1", "month", "month_name"), "'-'", part("1", "day"), "' '",
		part("0", "hour", "clock_hour"), "':'", part("0", "minute"), "':'", part("0", "second"), "'.'", part("0", "fraction"),
	}, ", ") + ")"
}
