package builtin

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

// An interval counts either months or microseconds, as in Spark. In DuckDB it
// never holds days, whose length would depend on the connection's time zone.

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86_400 * microsPerSecond
)

type span struct{ months, micros int64 }

var intervalUnits = map[string]span{
	"year": {months: 12}, "month": {months: 1}, "week": {micros: 7 * microsPerDay}, "day": {micros: microsPerDay},
	"hour": {micros: 3600 * microsPerSecond}, "minute": {micros: 60 * microsPerSecond}, "second": {micros: microsPerSecond},
	"millisecond": {micros: 1000}, "microsecond": {micros: 1},
}

// typeUnits are the units in which an interval's type can end, largest first.
var typeUnits = []string{"year", "month", "day", "hour", "minute", "second"}

func intervalOf(unit string) schema.Type {
	switch unit {
	case "week":
		unit = "day"
	case "millisecond", "microsecond":
		unit = "second"
	}
	return schema.Type{Kind: schema.Interval, Unit: unit}
}

func inMonths(t schema.Type) bool { return intervalUnits[t.Unit].months > 0 }

func finerInterval(a, b schema.Type) schema.Type {
	if slices.Index(typeUnits, a.Unit) > slices.Index(typeUnits, b.Unit) {
		return a
	}
	return b
}

// IsUnit reports whether a word names a unit of an interval, such as DAY or hours.
func IsUnit(word string) bool {
	_, known := intervalUnits[unitName(word)]
	return known
}

func unitName(word string) string { return strings.TrimSuffix(strings.ToLower(word), "s") }

var (
	intervalAmount = regexp.MustCompile(`^[+-]?(\d{1,20}\.?\d{0,9}|\.\d{1,9})$`)
	fieldSeparator = regexp.MustCompile(`[ :-]`)
)

// Interval returns the literal for a text such as "1 day 12 hours".
func Interval(text string) (Value, error) {
	words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(strings.ToLower(text)), "interval "))
	if len(words) == 0 || len(words)%2 != 0 {
		return Value{}, fmt.Errorf("%q is not an interval: write amounts and units, as in '5 minutes'", text)
	}
	total, t := new(big.Rat), voidType
	for pair := range slices.Chunk(words, 2) {
		unit := unitName(pair[1])
		size, known := intervalUnits[unit]
		if !known || !intervalAmount.MatchString(pair[0]) || strings.Contains(pair[0], ".") && unit != "second" {
			return Value{}, fmt.Errorf("%q is not an interval: write whole amounts of units from years to microseconds, as in '5 minutes'", text)
		}
		var ok bool
		if t, ok = CommonType(t, intervalOf(unit)); !ok {
			return Value{}, fmt.Errorf("the interval %q mixes months with days or less: add them one after the other", text)
		}
		amount, _ := new(big.Rat).SetString(pair[0]) // it matched intervalAmount
		total.Add(total, amount.Mul(amount, big.NewRat(size.months+size.micros, 1)))
	}
	count := new(big.Int).Quo(total.Num(), total.Denom())
	if !count.IsInt64() || inMonths(t) && count.CmpAbs(big.NewInt(math.MaxInt32)) > 0 {
		return Value{}, fmt.Errorf("the interval %q is too long", text)
	}
	v := written(t, intervalConstructor(t)+"("+count.String()+")", count.String())
	v.Name = "INTERVAL '" + text + "'"
	return v, nil
}

// IntervalBetween returns a literal such as INTERVAL '1 02:30' DAY TO MINUTE.
func IntervalBetween(text, first, last string) (Value, error) {
	digits, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "-")
	amounts := fieldSeparator.Split(digits, -1)
	from, to := slices.Index(typeUnits, unitName(first)), slices.Index(typeUnits, unitName(last))
	if from < 0 || len(amounts) != to-from+1 {
		return Value{}, fmt.Errorf("%q is not an interval of %s TO %s", text, first, last)
	}
	for i := range amounts {
		if amounts[i] += " " + typeUnits[from+i]; negative {
			amounts[i] = "-" + amounts[i]
		}
	}
	return Interval(strings.Join(amounts, " "))
}

// Micros returns the length of an interval literal that has no months.
func (v Value) Micros() (micros int64, ok bool) {
	text, _ := v.Literal()
	micros, err := strconv.ParseInt(text, 10, 64)
	return micros, err == nil && v.Type.Kind == schema.Interval && !inMonths(v.Type)
}

func intervalConstructor(t schema.Type) string {
	if inMonths(t) {
		return "to_months"
	}
	return "to_microseconds"
}

// intervalCount returns an interval's months or microseconds.
func (c *call) intervalCount(v Value) Value {
	if inMonths(v.Type) {
		return c.sql(longType, "(year($1) * 12 + month($1))", v)
	}
	return c.sql(longType, "epoch_us($1)", v)
}

// intervalInUnits returns an interval as a number of its smallest unit.
func (c *call) intervalInUnits(v Value, to schema.Type) Value {
	if v.Type.Unit == "second" && to.Kind == schema.Decimal {
		return c.sql(schema.DecimalOf(26, 6), "CAST(CAST(epoch_us($1) AS DECIMAL(20,0)) * 0.000001 AS DECIMAL(26,6))", v)
	}
	size := intervalUnits[v.Type.Unit]
	return c.sql(longType, "($1 // $2)", c.intervalCount(v), whole(longType, size.months+size.micros))
}

func (c *call) scaleInterval(operator string, interval, factor Value) Value {
	t, counted := intervalOf("second"), "BIGINT"
	if inMonths(interval.Type) {
		t, counted = intervalOf("month"), "INTEGER"
	}
	count := c.arithmetic(operator, c.intervalCount(interval), factor)
	return c.sql(t, intervalConstructor(t)+"(CAST(round($1) AS "+counted+"))", count)
}

// additive is + and - on any operands.
func (c *call) additive(operator string, a, b Value) Value {
	isInterval := func(v Value) bool { return v.Type.Kind == schema.Interval }
	isDays := func(v Value) bool {
		return isIntegral(v.Type) && v.Type.Kind != schema.Long || v.Type.Kind == schema.Void
	}
	if operator == "+" && (isInterval(a) && !isInterval(b) || b.Type.Kind == schema.Date) {
		a, b = b, a
	}
	switch {
	case isInterval(b) && (isInterval(a) || a.Type.Kind == schema.Void):
		operands, common := c.unify(a, b)
		return c.sql(common, "($1 "+operator+" $2)", operands...)
	case isInterval(b) && a.Type.Kind == schema.String:
		return c.cast(c.shift(operator, c.cast(a, timestampType), b), stringType)
	case isInterval(b) && isDatetime(a.Type):
		return c.shift(operator, a, b)
	case a.Type.Kind == schema.Date && isDays(b):
		return c.sql(dateType, "($1 "+operator+" $2)", a, c.cast(b, intType))
	case operator == "-" && (isDatetime(a.Type) || isDatetime(b.Type)):
		operands, common := c.unify(a, b)
		t := intervalOf("second")
		if common.Kind == schema.Date {
			t = intervalOf("day")
		}
		return c.sql(t, "to_microseconds(epoch_us($1) - epoch_us($2))", c.cast(operands[0], wallType), c.cast(operands[1], wallType))
	}
	return c.arithmetic(operator, a, b)
}

// shift adds an interval to a date or timestamp, or subtracts it. Months and
// whole days move the calendar of the pipeline's zone; the rest is elapsed time.
func (c *call) shift(operator string, moment, interval Value) Value {
	plain := "($1 " + operator + " $2)"
	micros, isLiteral := interval.Micros()
	switch {
	case moment.Type.Kind == schema.Date && (inMonths(interval.Type) || interval.Type.Unit == "day"):
		return c.coerce(c.sql(wallType, plain, moment, interval), dateType)
	case moment.Type.Kind == schema.Date:
		return c.shift(operator, c.cast(moment, timestampType), interval)
	case moment.Type.Kind == schema.TimestampNTZ || inMonths(interval.Type):
		return c.cast(c.sql(wallType, plain, c.cast(moment, wallType), interval), moment.Type)
	case c.zone.region == "" || isLiteral && max(micros, -micros) < microsPerDay:
		return c.sql(timestampType, plain, moment, interval)
	}
	return c.Share([]Value{moment, interval}, func(a []Value) Value {
		days := c.sql(intType, "CAST(epoch_us($1) // 86400000000 AS INTEGER)", a[1])
		moved := c.cast(c.sql(wallType, "($1 "+operator+" to_days($2))", c.cast(a[0], wallType), days), timestampType)
		return c.sql(timestampType, "(CASE WHEN $1 = 0 THEN $2 ELSE $3 END "+operator+" to_microseconds(epoch_us($4) % 86400000000))", days, a[0], moved, a[1])
	})
}

func intervalFunctions() []function {
	return []function{
		define("make_dt_interval", "An interval of days and less.",
			built("days INT = 0, hours INT = 0, minutes INT = 0, seconds NUMERIC = 0", "INTERVAL", func(c *call, a []Value) Value {
				return c.sql(intervalOf("second"), "to_microseconds(((CAST($1 AS BIGINT) * 24 + $2) * 60 + $3) * 60000000 + CAST($4 * 1000000 AS BIGINT))",
					a[0], a[1], a[2], c.cast(a[3], widest(6)))
			})),
		define("make_ym_interval", "An interval of years and months.", built("years INT = 0, months INT = 0", "INTERVAL", func(c *call, a []Value) Value {
			return c.sql(intervalOf("month"), "to_months($1 * 12 + $2)", a...)
		})),
	}
}
