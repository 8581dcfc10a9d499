package builtin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zone names are checked on machines without a zone database too
)

// zone is a region, a fixed offset, or text computed for each row. The zero value is UTC.
type zone struct {
	region   string
	seconds  int64
	computed string // SQL
}

var (
	fixedOffset = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?$`)
	// shortZone matches the abbreviations that Java and DuckDB both know.
	shortZone = regexp.MustCompile(`^(ACT|AET|AGT|ART|AST|BET|BST|CAT|CNT|CST|CTT|EAT|ECT|IET|IST|JST|MIT|NET|NST|PLT|PNT|PRT|PST|SST|VST)$`) //nolint:misspell // zone names
)

func parseZone(name string) (zone, error) {
	switch name {
	case "Z", "UT", "UTC", "GMT", "Etc/UTC":
		return zone{}, nil
	}
	if parts := fixedOffset.FindStringSubmatch(name); parts != nil {
		var seconds int64
		for _, part := range parts[2:] {
			n, _ := strconv.ParseInt(part, 10, 64) // zero if left out
			seconds = seconds*60 + n
		}
		if parts[1] == "-" {
			seconds = -seconds
		}
		return zone{seconds: seconds}, nil
	}
	if _, err := time.LoadLocation(name); err != nil && !shortZone.MatchString(name) || name == "Local" || name == "" {
		return zone{}, fmt.Errorf("there is no time zone %q: write a region such as Europe/Paris, or an offset such as +01:00", name)
	}
	return zone{region: name}, nil
}

// inZone translates a body under the zone that an argument names.
func (c *call) inZone(name Value, body func(zone) Value) Value {
	text, ok := name.Literal()
	if !ok {
		return c.let(name, func(name Value) Value { return body(zone{computed: name.SQL}) })
	}
	z, err := parseZone(text)
	if err != nil {
		return c.fail("%w", err)
	}
	return body(z)
}

// offsetOf returns the microseconds of a zone's text, or NULL if it names a region.
func (c *call) offsetOf(name Value) Value {
	return c.sql(longType, "CASE WHEN $1 IN ('Z', 'UT', 'UTC', 'GMT') THEN 0 ELSE invoke(lambda #o: CAST(CASE #o.sign WHEN '+' THEN 1000000 WHEN '-' THEN -1000000 END AS BIGINT) * "+
		"(CAST('0' || #o.h AS BIGINT) * 3600 + CAST('0' || #o.m AS BIGINT) * 60 + CAST('0' || #o.s AS BIGINT)), "+
		"regexp_extract($1, $2, ['sign', 'h', 'm', 's'])) END", name, Text(fixedOffset.String()))
}

// wallIn returns what clocks in a zone show at an instant.
func (c *call) wallIn(z zone, instant Value) Value {
	switch {
	case z.computed != "":
		return c.sql(wallType, "coalesce(make_timestamp(epoch_us($1) + $2), timezone($3, $1))", instant, c.offsetOf(raw(z.computed)), raw(z.computed))
	case z.region != "":
		return c.sql(wallType, "timezone($2, $1)", instant, Text(z.region))
	case z.seconds != 0:
		return c.sql(wallType, "make_timestamp(epoch_us($1) + $2)", instant, whole(longType, z.seconds*microsPerSecond))
	}
	return c.sql(wallType, "make_timestamp(epoch_us($1))", instant)
}

// earlierInstant reads the time $1 in the region $2. Of a time that occurs twice
// Spark takes the first and DuckDB the second, so yesterday's offset is tried first.
const earlierInstant = "invoke(lambda #early: CASE WHEN timezone($2, #early) = $1 THEN #early ELSE timezone($2, $1) END, " +
	"make_timestamptz(epoch_us(timezone($2, $1 - to_days(1))) + 86400000000))"

// instantIn returns the instant at which clocks in a zone show a time.
func (c *call) instantIn(z zone, wall Value) Value {
	switch {
	case z.computed != "":
		return c.sql(timestampType, "coalesce(make_timestamptz(epoch_us($1) - $3), "+earlierInstant+")", wall, raw(z.computed), c.offsetOf(raw(z.computed)))
	case z.region != "":
		return c.sql(timestampType, earlierInstant, wall, Text(z.region))
	case z.seconds != 0:
		return c.sql(timestampType, "make_timestamptz(epoch_us($1) - $2)", wall, whole(longType, z.seconds*microsPerSecond))
	}
	return c.sql(timestampType, "make_timestamptz(epoch_us($1))", wall)
}

func zoneFunctions() []function {
	convert := func(c *call, source, target, wall Value) Value {
		instant := c.inZone(source, func(z zone) Value { return c.let(wall, func(wall Value) Value { return c.instantIn(z, wall) }) })
		return c.let(instant, func(instant Value) Value {
			return c.inZone(target, func(z zone) Value { return c.wallIn(z, instant) })
		})
	}
	// shifted moves an instant by reading its UTC time in one zone and showing it in another.
	shifted := func(c *call, source, target, instant Value) Value {
		return c.let(c.wallIn(zone{}, instant), func(wall Value) Value { return c.instantIn(zone{}, convert(c, source, target, wall)) })
	}
	return []function{
		define("from_utc_timestamp", "Moves a timestamp so that in UTC it shows what the zone's clocks showed.",
			built("time TIMESTAMP, zone STRING", "TIMESTAMP", func(c *call, a []Value) Value {
				return c.let(a[0], func(instant Value) Value {
					return c.instantIn(zone{}, c.inZone(a[1], func(z zone) Value { return c.wallIn(z, instant) }))
				})
			})),
		define("to_utc_timestamp", "The reverse of `from_utc_timestamp`.",
			built("time TIMESTAMP, zone STRING", "TIMESTAMP", func(c *call, a []Value) Value { return shifted(c, a[1], Text("UTC"), a[0]) })),
		define("convert_timezone", "The time in the target zone, of a time in the source zone or the pipeline's.",
			built("source STRING, target STRING, time TIMESTAMP_NTZ", "TIMESTAMP_NTZ", func(c *call, a []Value) Value {
				return c.let(a[2], func(wall Value) Value { return convert(c, a[0], a[1], wall) })
			}),
			built("target STRING, time TIMESTAMP_NTZ", "TIMESTAMP_NTZ", func(c *call, a []Value) Value {
				return c.apply("convert_timezone", Text(c.zone.String()), a[0], a[1])
			})),
		define("current_timezone", "The pipeline's time zone.", built("", "STRING", func(c *call, _ []Value) Value { return Text(c.zone.String()) })),
	}
}

func (z zone) String() string {
	if z.region != "" {
		return z.region
	}
	return strings.Replace(time.Unix(0, 0).In(time.FixedZone("", int(z.seconds))).Format("Z07:00"), "Z", "UTC", 1)
}
