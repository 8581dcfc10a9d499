package builtin

import (
	"math"
	"time"

	"sluice/internal/schema"
)

// maxOverlap bounds how many sliding windows one row can fall in.
const maxOverlap = 10_000

// Duration returns a size among the Parts of a time window.
func (v Value) Duration() time.Duration {
	micros, _ := v.Micros()
	return time.Duration(micros) * time.Microsecond
}

// A time window's Parts are its time and then its sizes. The translator adds the
// window to the FROM clause as a column, since it drops and multiplies rows.
func timeWindowFunctions() []function {
	return []function{
		define("window", "The windows that hold a time, counted from 1970: start included, end excluded. A row with a NULL time is left out.",
			built("time ANY, size ANY, slide ANY?, offset ANY?", "STRUCT<start, end>", slidingWindow)),
		define("session_window", "In `GROUP BY`: a run of rows, with the same other keys, that no longer gap interrupts.",
			built("time ANY, gap ANY", "STRUCT<start, end>", func(c *call, a []Value) Value {
				moment := c.eventTime(a[0])
				window := c.bounds(moment, moment)
				window.Parts = []Value{moment, c.windowSize(a[1], "gap", 1)}
				return window
			})),
		define("window_time", "A window's last microsecond.", built("window STRUCT", "TIMESTAMP", func(c *call, a []Value) Value { return c.eventTime(a[0]) })),
	}
}

func (c *call) eventTime(v Value) Value {
	switch end := v.Type.Fields.Index("end"); {
	case end >= 0 && v.Type.Fields[end].Type.Kind == schema.Timestamp:
		return c.sql(timestampType, "($1 - to_microseconds(1))", v.Field(end))
	case isDatetime(v.Type) || v.Type.Kind == schema.String:
		return c.cast(v, timestampType)
	}
	return c.fail("%s needs a TIMESTAMP or a window, not %s", c.name, v.Type)
}

func (c *call) windowSize(v Value, what string, least int64) Value {
	if text := c.text(v, what); v.Type.Kind == schema.String {
		var err error
		if v, err = Interval(text); err != nil {
			return c.fail("%w", err)
		}
	}
	if micros, ok := v.Micros(); !ok || micros < least || micros > math.MaxInt64/1000 {
		return c.fail("the %s of %s must be a positive length in weeks or less, such as '10 minutes'; for months use date_trunc", what, c.name)
	}
	return v
}

func (c *call) bounds(start, end Value) Value {
	return c.pack([]Value{start.As("start"), end.As("end")})
}

func slidingWindow(c *call, a []Value) Value {
	moment, size := c.eventTime(a[0]), c.windowSize(a[1], "size", 1)
	slide, offset := size, written(intervalOf("second"), "to_microseconds(0)", "0")
	if len(a) > 2 {
		slide = c.windowSize(a[2], "slide", 1)
	}
	if len(a) > 3 {
		offset = c.windowSize(a[3], "offset", math.MinInt64/1000)
	}
	switch {
	case c.err != nil:
		return Value{}
	case slide.Duration() > size.Duration() || offset.Duration().Abs() >= slide.Duration():
		return c.fail("a window's slide must be at most its size, and its offset less than its slide")
	case size.Duration()/slide.Duration() > maxOverlap:
		return c.fail("a window's size may be at most %d times its slide", maxOverlap)
	}
	return Value{Type: c.bounds(moment, moment).Type, Parts: []Value{moment, size, slide, offset}}
}

// Windows returns the window that holds a time or, if windows overlap, an unnest
// that gives a row for each.
func (e *Env) Windows(moment Value, size, slide, offset time.Duration) Value {
	c := &call{Env: e}
	micros := func(d time.Duration) Value { return whole(longType, d.Microseconds()) }
	from := func(start Value) Value {
		return c.bounds(c.sql(timestampType, "make_timestamptz($1)", start), c.sql(timestampType, "make_timestamptz($1 + $2)", start, micros(size)))
	}
	latest := c.sql(longType, "(epoch_us($1) - ((epoch_us($1) - $2) % $3 + $3) % $3)", moment, micros(offset), micros(slide))
	if slide == size {
		return from(latest)
	}
	starts := c.sql(schema.ArrayOf(longType), "range($1, epoch_us($2) - $3, - $4)", latest, moment, micros(size), micros(slide))
	return unnest(c.each(starts, from))
}
