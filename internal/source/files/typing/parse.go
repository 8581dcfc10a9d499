// Package typing turns text into typed values without loss, and finds the types
// that text has. It writes DuckDB expressions and touches no rows itself.
//
// DuckDB's casts round ('1.7' is the integer 2), cut ('2024-01-02 10:00' is a
// date) and guess ('01-02-03' is in the year 1). So every expression here first
// checks the text's form, and gives NULL for text that it cannot read exactly.
package typing

import (
	"fmt"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// Parser reads the text of one column.
type Parser struct {
	// DateFormat and TimestampFormat, which may be nil, are the user's own. They
	// are tried first, and leave a survey no order of day and month to find out.
	DateFormat, TimestampFormat Format
	// Numbers is the spelling of all numbers if the user has named it, which
	// leaves a survey nothing to find out.
	Numbers Spelling
	// Declared means that the user chose the type, so 007 is the number 7. Under
	// an inferred type it is an identifier, which must not lose its zeros.
	Declared bool
	// IgnoreExtraFields lets a JSON object fit a struct that lacks some of its keys.
	IgnoreExtraFields bool
}

// Format writes an expression that reads text, or is NULL.
type Format func(text string) string

// Value reads text, a cheap VARCHAR expression, as a type. A nested type is read
// from JSON, and keeps the parts that fit.
func (p Parser) Value(text string, t schema.Type) string { return p.value(text, t, 0) }

// Misfit is true, and otherwise false or NULL, where value, which came from
// Value, lacks something that text holds.
func (p Parser) Misfit(text, value string, t schema.Type) string {
	if isNested(t) {
		return p.misfit(text, t, 0)
	}
	return value + " IS NULL AND " + text + " IS NOT NULL"
}

// IsMissing is true for the marks that people and spreadsheets put where they have no value.
func IsMissing(text string) string {
	return "(lower(trim(" + text + `)) IN ('', 'na', 'n/a', '#n/a', '#div/0!', '#value!', '#ref!', '#num!', '#name?', 'n.a.', 'null', 'none', 'nil', '-', '--', '\n'))`
}

func (p Parser) scalar(text string, t schema.Type) string {
	cast := "TRY_CAST(" + text + " AS " + t.DuckDB() + ")"
	switch t.Kind {
	case schema.Boolean:
		return "CASE lower(trim(" + text + ")) WHEN 'true' THEN true WHEN 'false' THEN false END"
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		// The first test is quick, and settles nearly every value.
		return fmt.Sprintf("CASE WHEN CAST(%s AS VARCHAR) = %s THEN %[1]s WHEN %[3]s THEN %[1]s END", cast, text, matches(text, p.whole(`\d*`)+`(\.0+)?`))
	case schema.Float, schema.Double:
		// A double holds 15 digits for certain; with more it is likely an identifier.
		number := "(" + p.whole(`\d{0,14}`) + `(\.\d*)?|-?\.\d+|-?[1-9]\d{0,16}0*\.0)([eE][-+]?\d+)?`
		return fmt.Sprintf("CASE WHEN %s THEN %s WHEN %s AND isfinite(%[2]s) OR %[4]s THEN %[2]s END",
			matches(text, p.whole(`\d{0,14}`)+`(\.\d*)?`), cast, matches(text, number), matches(text, `NaN|[-+]?(Inf|inf|Infinity)`))
	case schema.Decimal:
		exact := matches(text, fmt.Sprintf(`[-+]?\d*(\.\d{0,%d}0*)?`, t.Scale))
		scientific := matches(text, `[-+]?[\d.]{1,16}[eE][-+]?\d+`) + " AND CAST(" + cast + " AS DOUBLE) = TRY_CAST(" + text + " AS DOUBLE)"
		return when("regexp_matches("+text+`, '\d') AND (`+exact+" OR "+scientific+")", cast)
	case schema.Date:
		return p.date(text, `([ T]00:00(:00(\.0+)?)?)?`)
	case schema.Timestamp, schema.TimestampNTZ:
		return p.timestamp(text, t.DuckDB())
	case schema.Binary:
		return "TRY(from_base64(" + text + "))"
	default:
		return text
	}
}

// whole is the pattern of a number's whole part, given that of its later digits.
func (p Parser) whole(laterDigits string) string {
	if p.Declared {
		return `[-+]?\d{1,38}`
	}
	return `-?(0|[1-9]` + laterDigits + `)`
}

const (
	yearFirst = `\d{4}[-/]\d\d?[-/]\d\d?`
	// strptime takes any number of digits as a year, so this demands four.
	namedMonth = `(\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \d\d?,? )\d{4}`
)

var (
	namedMonthFormats = []string{"%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"}
	clockFormats      = []string{"", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"}
	// yearFirstFormats are those that a cast does not know.
	yearFirstFormats = []string{"%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %H:%M:%S %z"}
)

// date reads a day, which the pattern of a time that adds nothing may follow.
func (p Parser) date(text, midnight string) string {
	standard := fmt.Sprintf("CASE WHEN %s LIKE '____-__-__' THEN %s WHEN %s THEN %[2]s WHEN %[4]s THEN %s END",
		text, "TRY_CAST("+text+" AS DATE)", matches(text, yearFirst+midnight), matches(text, namedMonth), strptime(text, namedMonthFormats, "DATE"))
	return preferring(text, p.DateFormat, "DATE", standard)
}

func (p Parser) timestamp(text, duckType string) string {
	var named []string
	for _, day := range namedMonthFormats {
		for _, clock := range clockFormats {
			named = append(named, day+clock)
		}
	}
	standard := fmt.Sprintf("CASE WHEN %s THEN coalesce(TRY_CAST(%s AS %s), %s) WHEN %s THEN %s END",
		matches(text, yearFirst+`([ T]\d.*)?`), text, duckType, strptime(text, yearFirstFormats, duckType),
		matches(text, namedMonth+`( .*)?`), strptime(text, named, duckType))
	return preferring(text, p.TimestampFormat, duckType, standard)
}

func preferring(text string, format Format, duckType, standard string) string {
	if format == nil {
		return standard
	}
	return "coalesce(CAST(" + format(text) + " AS " + duckType + "), " + standard + ")"
}

func strptime(text string, formats []string, duckType string) string {
	return "CAST(try_strptime(trim(" + text + "), " + duck.Strings(formats) + ") AS " + duckType + ")"
}

// matches allows spaces around the pattern.
func matches(text, pattern string) string {
	return "regexp_full_match(" + text + ", " + duck.String(`\s*(?:`+pattern+`)\s*`) + ")"
}

func when(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}
