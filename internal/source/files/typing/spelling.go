package typing

import (
	"fmt"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// Spelling is a local way to write numbers or dates, which one value does not
// always betray. Its text is stored in stream positions.
type Spelling string

// The spellings. Standard is 1234.5, and dates whose order cannot be mistaken.
// Each separator of dates has its own, since the order that goes with one says
// nothing about another. Nobody writes the month first with points.
const (
	Standard         Spelling = ""
	DecimalPoint     Spelling = "1,234.5"
	DecimalComma     Spelling = "1.234,5"
	DayFirst         Spelling = "31/12/2000"
	MonthFirst       Spelling = "12/31/2000"
	DayFirstDashes   Spelling = "31-12-2000"
	MonthFirstDashes Spelling = "12-31-2000"
	DayFirstPoints   Spelling = "31.12.2000"
)

// Standardize rewrites text of this spelling in the standard one.
func (s Spelling) Standardize(text string) string {
	const spaces = ` \x{a0}\x{202f}`
	switch s {
	case DecimalPoint:
		grouped := matches(text, `-?[1-9]\d{0,2}([,'’`+spaces+`]\d{3}|,\d\d,\d{3})+(\.\d+)?`)
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", grouped, without(text, `,'’`+spaces), text)
	case DecimalComma:
		number := matches(text, `-?(\d+|[1-9]\d{0,2}([.`+spaces+`]\d{3})+)(,\d+)?([eE][-+]?\d+)?`)
		// Any other point must not be taken for a decimal point.
		return fmt.Sprintf("CASE WHEN %s THEN replace(%s, ',', '.') ELSE replace(%s, '.', '?') END", number, without(text, `.`+spaces), text)
	case DayFirst, DayFirstDashes, DayFirstPoints:
		return s.reorder(text, `\3-\2-\1`)
	case MonthFirst, MonthFirstDashes:
		return s.reorder(text, `\3-\1-\2`)
	default:
		return text
	}
}

// reorder rewrites the dates that have this spelling's separator.
func (s Spelling) reorder(text, order string) string {
	separator := s[len("31")]
	return fmt.Sprintf(`regexp_replace(%s, '^\s*(\d\d?)[%c](\d\d?)[%[2]c](\d{4})', '%s')`, text, separator, order)
}

func without(text, characters string) string {
	return "regexp_replace(" + text + ", " + duck.String("["+characters+"]") + ", '', 'g')"
}

// family is kinds that widen into each other, narrowest first, and the local
// spellings that they share.
type family struct {
	kinds  []schema.Kind
	local  []Spelling
	starts string // a quick pattern that all of their values match
}

var (
	booleans = family{kinds: []schema.Kind{schema.Boolean}, starts: `(?i)true|false`}
	numbers  = family{
		[]schema.Kind{schema.Integer, schema.Long, schema.Double}, []Spelling{DecimalPoint, DecimalComma},
		`[-+]?([\d.,'’\s\x{a0}\x{202f}]+([eE][-+]?\d+)?|NaN|[iI]nf.*)`,
	}
	times = family{
		[]schema.Kind{schema.Date, schema.Timestamp},
		[]Spelling{DayFirst, MonthFirst, DayFirstDashes, MonthFirstDashes, DayFirstPoints}, `.*\d.*`,
	}
	families = []family{booleans, numbers, times}
)

func familyOf(kind schema.Kind) (family, bool) {
	switch kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal:
		return numbers, true
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return times, true
	default:
		return booleans, kind == schema.Boolean
	}
}

// IsNumber reports whether a kind is spelled as a number.
func IsNumber(kind schema.Kind) bool {
	f, _ := familyOf(kind)
	return f.widest() == numbers.widest()
}

func (f family) widest() schema.Kind { return f.kinds[len(f.kinds)-1] }

// IsSpelled reports whether a survey has anything to say about a kind.
func IsSpelled(kind schema.Kind) bool {
	_, ok := familyOf(kind)
	return ok
}
