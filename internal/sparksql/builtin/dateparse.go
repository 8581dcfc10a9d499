package builtin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// A layout is a regular expression for a time, with the field that each group holds.
// Text is matched against it and its fields are put together in ISO form, since
// DuckDB's own readers accept much that Spark refuses.
type layout struct {
	expression string
	fields     []string
}

// castLayout is what a cast to TIMESTAMP accepts.
var castLayout = layout{
	`\s*(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?\s*(` + zonePattern + `)?)?)?)?)?)?\s*`,
	[]string{"year", "month", "day", "hour", "minute", "second", "fraction", "zone"},
}

// isoTime is the commonest text, on which DuckDB's cast agrees with Spark's and is fastest.
const isoTime = `\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?`

func (c *call) parseTimestamp(text Value, to schema.Type) Value {
	common := isoTime
	if (c.zone == zone{}) {
		common += "Z?"
	}
	return c.sql(to, "CASE WHEN regexp_full_match($1, $2) THEN $3 ELSE $4 END", text, Text(common),
		c.cast(c.sql(wallType, "TRY_CAST($1 AS TIMESTAMP)", text), to), c.parseLayout(text, castLayout, to))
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
	"H": {"hour", `\d\d?`}, "HH": {"hour", `\d\d`}, "h": {"clock_hour", `1[0-2]|0?[1-9]`}, "hh": {"clock_hour", `1[0-2]|0[1-9]`},
	"K": {"clock_hour", `1[01]|0?\d`}, "KK": {"clock_hour", `1[01]|0\d`}, "a": {"half", `am|pm`},
	"m": {"minute", `\d\d?`}, "mm": {"minute", `\d\d`}, "s": {"second", `\d\d?`}, "ss": {"second", `\d\d`},
	"X": {"zone", `Z|[+-]\d\d(?:\d\d)?`}, "XX": {"zone", `Z|[+-]\d{4}`}, "XXX": {"zone", `Z|[+-]\d\d:\d\d`},
	"x": {"zone", `[+-]\d\d(?:\d\d)?`}, "xx": {"zone", `[+-]\d{4}`}, "xxx": {"zone", `[+-]\d\d:\d\d`},
	"Z": {"zone", `[+-]\d{4}`}, "ZZ": {"zone", `[+-]\d{4}`}, "ZZZ": {"zone", `[+-]\d{4}`}, "ZZZZZ": {"zone", `Z|[+-]\d\d:\d\d`},
	"VV": {"zone", `[+-]\d\d:\d\d|(?-i:` + zoneNames + `)`}, "z": {"zone", `(?-i:UTC|GMT|Z)`}, "zzz": {"zone", `(?-i:UTC|GMT|Z)`},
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
		field := func(name string) Value {
			if !slices.Contains(l.fields, name) {
				return Null(stringType)
			}
			return raw("nullif(struct_extract(" + groups.SQL + ", '" + name + "'), '')")
		}
		wall := c.sql(wallType, "CASE WHEN struct_extract($1, 'all') <> '' THEN $2 END", groups, c.assemble(field))
		if !slices.Contains(l.fields, "zone") || to.Kind == schema.TimestampNTZ {
			return c.cast(wall, to)
		}
		return c.cast(c.let(wall, func(wall Value) Value {
			return c.sql(timestampType, "CASE WHEN $1 IS NULL THEN $2 ELSE $3 END", field("zone"),
				c.instantIn(c.zone, wall), c.inZone(c.sql(stringType, "replace($1, 'z', 'Z')", field("zone")), func(z zone) Value { return c.instantIn(z, wall) }))
		}), to)
	})
}

// assemble puts fields together. Those that the layout lacks are NULL, which DuckDB folds away.
func (c *call) assemble(field func(name string) Value) Value {
	year := c.sql(stringType, "coalesce($1, '20' || $2, '1970')", field("year"), field("short_year"))
	month := c.sql(stringType, "coalesce($1, CAST(instr($3, lower(left($2, 3))) // 4 + 1 AS VARCHAR), '1')", field("month"), field("month_name"), Text(shortMonths))
	hour := c.sql(stringType, "coalesce($1, CAST(CAST($2 AS INTEGER) % 12 + CASE WHEN lower($3) = 'pm' THEN 12 ELSE 0 END AS VARCHAR), '0')",
		field("hour"), field("clock_hour"), field("half"))
	wall := c.sql(wallType, "TRY_CAST(lpad($1, greatest(4, CAST(length($1) AS INTEGER)), '0') || '-' || $2 || '-' || coalesce($3, '1') || ' ' || nullif($4, '24') || ':' || coalesce($5, '0') || ':' || "+
		"coalesce($6, '0') || '.' || coalesce($7, '0') AS TIMESTAMP)", year, month, field("day"), hour, field("minute"), field("second"), field("fraction"))
	if day := field("year_day"); day.Type.Kind == "" {
		return c.sql(wallType, "invoke(lambda #t: CASE WHEN year(#t) = year($1) THEN #t END, $1 + to_days(CAST($2 AS INTEGER) - 1))", wall, day)
	}
	return wall
}
