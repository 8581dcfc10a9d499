package builtin

import (
	"maps"

	"sluice/internal/schema"
)

func timestampFunctions() []function {
	part := func(name string) function {
		return define(name, "The "+name+", in the pipeline's time zone.", built("time DATETIME", "INT", func(c *call, a []Value) Value {
			return c.sql(intType, "CAST("+name+"($1) AS INTEGER)", c.cast(a[0], wallType))
		}))
	}
	sinceEpoch := func(name, unit string, micros int64) function {
		return define(name, "Whole "+unit+" since 1970.", built("time TIMESTAMP", "BIGINT", func(c *call, a []Value) Value {
			return c.floorDivide(c.sql(longType, "epoch_us($1)", a[0]), micros)
		}))
	}
	making := func(to schema.Type) form {
		return built("year INT, month INT, day INT, hour INT, minute INT, second NUMERIC, zone STRING?", to.String(), func(c *call, a []Value) Value {
			wall := c.sql(wallType, "(make_timestamp($1, $2, $3, $4, $5, 0) + CASE WHEN $6 < 0 OR $6 > 60 THEN error('a second must be from 0 to 60') "+
				"ELSE to_microseconds(CAST($6 * 1000000 AS BIGINT)) END)", a[0], a[1], a[2], a[3], a[4], c.cast(a[5], schema.DecimalOf(16, 6)))
			if len(a) == 6 {
				return c.cast(wall, to)
			}
			return c.cast(c.let(wall, func(wall Value) Value {
				return c.inZone(a[6], func(z zone) Value { return c.instantIn(z, wall) })
			}), to)
		})
	}
	return []function{
		define("current_timestamp now getdate", "The instant of the step.", built("", "TIMESTAMP", func(c *call, _ []Value) Value {
			return Value{SQL: c.clock, Type: timestampType, Clock: true}
		})),
		define("localtimestamp", "The same as a time without a zone.", built("", "TIMESTAMP_NTZ", func(c *call, _ []Value) Value { return c.now(wallType) })),
		define("to_timestamp to_timestamp_ltz", "Reads a timestamp, as a cast does or by a pattern.", reading(timestampType, false)),
		define("try_to_timestamp", "As `to_timestamp`, but NULL for bad text.", reading(timestampType, true)),
		define("to_timestamp_ntz", "As `to_timestamp`, for a time without a zone.", reading(wallType, false)),
		define("date_format to_char to_varchar", "Writes a date or timestamp by a pattern.",
			built("time DATETIME, pattern STRING", "STRING", func(c *call, a []Value) Value { return c.formatTime(a[0], a[1]) })),
		define("make_timestamp make_timestamp_ltz", "The timestamp with these fields.", making(timestampType)),
		define("make_timestamp_ntz", "The same without a zone.", making(wallType)),
		part("hour"), part("minute"), part("second"),
		define("date_trunc", "Cuts a timestamp down to a unit, from `YEAR` to `MICROSECOND`.", built("unit STRING, time TIMESTAMP", "TIMESTAMP", truncateTime)),
		define("unix_timestamp to_unix_timestamp", "Whole seconds since 1970: now, or of a time, or of text read by a pattern.",
			built("", "BIGINT", func(c *call, _ []Value) Value { return c.cast(c.now(timestampType), longType) }),
			built("time ANY, pattern STRING = 'yyyy-MM-dd HH:mm:ss'", "BIGINT", func(c *call, a []Value) Value {
				return c.sql(longType, "(epoch_us($1) // 1000000)", c.apply("to_timestamp", a...))
			})),
		define("from_unixtime", "Writes seconds since 1970 by a pattern.",
			built("seconds BIGINT, pattern STRING = 'yyyy-MM-dd HH:mm:ss'", "STRING", func(c *call, a []Value) Value {
				return c.formatTime(c.cast(a[0], timestampType), a[1])
			})),
		sinceEpoch("unix_seconds", "seconds", microsPerSecond),
		sinceEpoch("unix_millis", "milliseconds", 1000),
		define("unix_micros", "Microseconds since 1970.", spelled("time TIMESTAMP", "BIGINT", "epoch_us($time)")),
		define("timestamp_seconds", "The reverse of `unix_seconds`.",
			built("seconds NUMERIC", "TIMESTAMP", func(c *call, a []Value) Value { return c.cast(a[0], timestampType) })),
		define("timestamp_millis", "The reverse of `unix_millis`.", spelled("millis BIGINT", "TIMESTAMP", "make_timestamptz($millis * 1000)")),
		define("timestamp_micros", "The reverse of `unix_micros`.", spelled("micros BIGINT", "TIMESTAMP", "make_timestamptz($micros)")),
		define("timestampadd", "`timestampadd(HOUR, 2, time)`: some units later.", built("unit STRING, count BIGINT, time DATETIME", "TIMESTAMP", addUnits)),
		define("timestampdiff timediff", "`timestampdiff(HOUR, start, end)`: the whole units between two times.",
			built("unit STRING, start DATETIME, end DATETIME", "BIGINT", countUnits)),
	}
}

func truncateTime(c *call, a []Value) Value {
	units := map[string]string{"day dd": "day", "hour": "hour", "minute": "minute", "second": "second", "millisecond": "millisecond", "microsecond": "microsecond"}
	maps.Copy(units, dateUnits)
	unit := choose(c, a[0], "unit", units)
	if size, fixed := intervalUnits[unit]; !fixed || size.micros == 0 || size.micros >= microsPerDay || c.zone.region == "" {
		return c.cast(c.sql(wallType, "date_trunc($1, $2)", Text(unit), c.cast(a[1], wallType)), timestampType)
	}
	// Within a day the instant keeps its offset, also in an hour that occurs twice.
	return c.let(a[1], func(instant Value) Value {
		return c.sql(timestampType, "make_timestamptz(epoch_us($1) - epoch_us($2) + epoch_us(date_trunc($3, $2)))", instant, c.cast(instant, wallType), Text(unit))
	})
}

// timeUnit returns the size of a unit of timestampadd and timestampdiff.
func (c *call) timeUnit(v Value) span {
	units := map[string]span{"quarter": {months: 3}, "dayofyear": {micros: microsPerDay}}
	maps.Copy(units, intervalUnits)
	return choose(c, v, "unit", units)
}

func addUnits(c *call, a []Value) Value {
	unit, moment := c.timeUnit(a[0]), a[2]
	if moment.Type.Kind == schema.Date {
		moment = c.cast(moment, timestampType)
	}
	if unit.months > 0 {
		return c.shift("+", moment, c.sql(intervalOf("month"), "to_months(CAST($1 * $2 AS INTEGER))", a[1], whole(longType, unit.months)))
	}
	return c.shift("+", moment, c.sql(intervalOf("second"), "to_microseconds($1 * $2)", a[1], whole(longType, unit.micros)))
}

func countUnits(c *call, a []Value) Value {
	unit, start, end := c.timeUnit(a[0]), c.cast(a[1], wallType), c.cast(a[2], wallType)
	if unit.months == 0 {
		return c.sql(longType, "((epoch_us($2) - epoch_us($1)) // $3)", start, end, whole(longType, unit.micros))
	}
	// Each time becomes a count of 32-day months, so a month is whole only once its day and time recur.
	packed := func(wall Value) Value {
		return c.sql(longType, "((year($1) * 12 + month($1)) * 2764800000000 + epoch_us($1) - epoch_us(date_trunc('month', $1)))", wall)
	}
	return c.sql(longType, "(($2 - $1) // 2764800000000 // $3)", packed(start), packed(end), whole(longType, unit.months))
}
