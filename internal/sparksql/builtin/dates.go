package builtin

import "sluice/internal/schema"

// dateFields gives templates for the fields of a date, under extract's names for them.
var dateFields = map[string]string{
	"year y years yr yrs": "year($1)", "yearofweek": "isoyear($1)", "quarter qtr": "quarter($1)", "month mon mons months": "month($1)",
	"week w weeks": "weekofyear($1)", "day d days": "day($1)", "dayofweek dow": "dayofweek($1) + 1",
	"dayofweek_iso dow_iso": "isodow($1)", "doy": "dayofyear($1)",
	"hour h hours hr hrs": "hour($1)", "minute m min mins minutes": "minute($1)", "second s sec seconds secs": secondsField,
}

// intervalFields is the same for an interval.
var intervalFields = map[string]string{
	"year y years yr yrs": "CAST(year($1) AS INTEGER)", "month mon mons months": "CAST(month($1) AS TINYINT)",
	"day d days": "CAST(epoch_us($1) // 86400000000 AS INTEGER)", "hour h hours hr hrs": "CAST(hour($1) % 24 AS TINYINT)",
	"minute m min mins minutes": "CAST(minute($1) AS TINYINT)", "second s sec seconds secs": secondsField,
}

const secondsField = "CAST(microsecond($1) * 0.000001 AS DECIMAL(8,6))"

var (
	dateUnits = map[string]string{"year yyyy yy": "year", "quarter": "quarter", "month mm mon": "month", "week": "week"}
	weekdays  = map[string]int{"monday mo mon": 1, "tuesday tu tue": 2, "wednesday we wed": 3, "thursday th thu": 4, "friday fr fri": 5, "saturday sa sat": 6, "sunday su sun": 7}
)

func dateFunctions() []function {
	part := func(names, doc, template string) function {
		return define(names, doc, spelled("date DATE", "INT", template))
	}
	return []function{
		define("current_date curdate", "Today, in the pipeline's time zone.", built("", "DATE", func(c *call, _ []Value) Value { return c.now(dateType) })),
		define("to_date", "Reads a date, as a cast does or by a pattern.", reading(dateType, false)),
		define("try_to_date", "As `to_date`, but NULL for bad text.", reading(dateType, true)),
		define("make_date", "The date with these fields.", spelled("year INT, month INT, day INT", "DATE", "make_date($year, $month, $day)")),
		part("year", "The year.", "year($date)"),
		part("quarter", "The quarter, 1 to 4.", "quarter($date)"),
		part("month", "The month, 1 to 12.", "month($date)"),
		part("day dayofmonth", "The day of the month.", "day($date)"),
		part("dayofyear", "The day of the year.", "dayofyear($date)"),
		part("dayofweek", "1 for Sunday to 7 for Saturday.", "dayofweek($date) + 1"),
		part("weekday", "0 for Monday to 6 for Sunday.", "isodow($date) - 1"),
		part("weekofyear", "The ISO week.", "weekofyear($date)"),
		part("unix_date", "Days since 1970-01-01.", "$date - DATE '1970-01-01'"),
		define("date_from_unix_date", "The reverse of `unix_date`.", spelled("days INT", "DATE", "(DATE '1970-01-01' + $days)")),
		define("dayname", "The weekday in three letters.", spelled("date DATE", "STRING", "strftime($date, '%a')")),
		define("monthname", "The month in three letters.", spelled("date DATE", "STRING", "strftime($date, '%b')")),
		define("extract date_part datepart", "One field, such as `YEAR`, `WEEK`, `DOW` or `SECOND`. Also `extract(field FROM source)`.",
			built("field STRING, source DATETIME", "INT or DECIMAL", func(c *call, a []Value) Value {
				template := choose(c, a[0], "field", dateFields)
				if template == secondsField {
					return c.sql(schema.DecimalOf(8, 6), template, c.cast(a[1], wallType))
				}
				return c.sql(intType, "CAST("+template+" AS INTEGER)", c.cast(a[1], wallType))
			}),
			built("field STRING, source INTERVAL", "INT, TINYINT or DECIMAL", extractFromInterval)),
		define("date_add dateadd", "Some days later. With a unit first, as `timestampadd`.", spelled("date DATE, days INT", "DATE", "($date + $days)")),
		define("date_sub", "Some days earlier.", spelled("date DATE, days INT", "DATE", "($date - $days)")),
		define("datediff date_diff", "The days from `start` to `end`. With a unit first, as `timestampdiff`.", spelled("end DATE, start DATE", "INT", "$end - $start")),
		define("add_months", "Some months later, at most the month's last day.", spelled("date DATE, months INT", "DATE", "CAST($date + to_months($months) AS DATE)")),
		define("months_between", "The months from `start` to `end`, counting 31 days to a month for the fraction.",
			built("end TIMESTAMP, start TIMESTAMP, rounded BOOLEAN = true", "DOUBLE", monthsBetween)),
		define("last_day", "The last day of the month.", spelled("date DATE", "DATE", "last_day($date)")),
		define("next_day", "The first later date on that weekday.", built("date DATE, weekday STRING", "DATE", func(c *call, a []Value) Value {
			return c.sql(dateType, "($1 + CAST(($2 + 6 - isodow($1)) % 7 + 1 AS INTEGER))", a[0], integer(choose(c, a[1], "weekday", weekdays)))
		})),
		define("trunc", "The first day of the `YEAR`, `QUARTER`, `MONTH` or `WEEK`.", built("date DATE, unit STRING", "DATE", func(c *call, a []Value) Value {
			return c.sql(dateType, "CAST(date_trunc($2, $1) AS DATE)", a[0], Text(choose(c, a[1], "unit", dateUnits)))
		})),
	}
}

// now returns the clock's reading as a date or a wall time.
func (c *call) now(t schema.Type) Value {
	c.ClockReads++
	return c.cast(Value{SQL: c.clock, Type: timestampType}, t)
}

func extractFromInterval(c *call, a []Value) Value {
	template := choose(c, a[0], "field", intervalFields)
	t := schema.Of(schema.Byte)
	switch template {
	case secondsField:
		t = schema.DecimalOf(8, 6)
	case intervalFields["year y years yr yrs"], intervalFields["day d days"]:
		t = intType
	}
	return c.sql(t, template, a[1])
}

func monthsBetween(c *call, a []Value) Value {
	months := c.sql(doubleType, "((year($1) - year($2)) * 12 + month($1) - month($2) + CASE "+
		"WHEN day($1) = day($2) OR day($1) = day(last_day($1)) AND day($2) = day(last_day($2)) THEN 0 "+
		"ELSE ((day($1) - day($2)) * 86400 + (hour($1) - hour($2)) * 3600 + (minute($1) - minute($2)) * 60 + second($1) - second($2)) / 2678400 END)",
		c.cast(a[0], wallType), c.cast(a[1], wallType))
	return c.sql(doubleType, "CASE WHEN $2 THEN floor($1 * 1e8 + 0.5) / 1e8 WHEN NOT $2 THEN $1 END", months, a[2])
}
