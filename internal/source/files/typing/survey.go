package typing

import (
	"fmt"
	"strings"

	"sluice/internal/schema"
)

// Fits is the set of readings, each a kind in a spelling, that suit some text.
// The Fits of many values is the intersection of theirs.
type Fits int64

// typed is in the set unless some text suits no reading at all. Such text says
// nothing against any reading, so one stray word does not hide a file's spelling.
const typed Fits = 1

func reading(kind schema.Kind, spelling Spelling) Fits {
	bit := typed
	for _, f := range families {
		for _, k := range f.kinds {
			for _, s := range append([]Spelling{Standard}, f.local...) {
				if bit <<= 1; k == kind && s == spelling {
					return bit
				}
			}
		}
	}
	return 0
}

// Survey is a query of each file's Fits for each column, given a query with the
// columns file, input (a number for the column) and text.
func (p Parser) Survey(cells string) string {
	var forms, sums []string
	for _, f := range families {
		spellings, text := append([]Spelling{Standard}, f.local...), "text"
		switch {
		case f.widest() == times.widest() && (p.DateFormat != nil || p.TimestampFormat != nil):
			spellings = spellings[:1]
		case f.widest() == numbers.widest() && p.Numbers != Standard:
			spellings, text = spellings[:1], p.Numbers.Standardize(text)
		}
		var terms []string
		for _, spelling := range spellings {
			form := fmt.Sprintf("form%d", len(forms))
			forms = append(forms, when(matches("text", f.starts), spelling.Standardize(text))+" AS "+form)
			for _, kind := range f.kinds {
				terms = append(terms, fmt.Sprintf("CASE WHEN %s THEN %d ELSE 0 END", p.suggests(form, kind), reading(kind, spelling)))
			}
		}
		sums = append(sums, fmt.Sprintf("CASE WHEN form%d IS NULL THEN 0 ELSE %s END", len(forms)-1, strings.Join(terms, " + ")))
	}
	return fmt.Sprintf(`SELECT file, input, bit_and(coalesce(nullif(fits, 0) + %d, %d)) FROM (
	SELECT file, input, %s AS fits FROM (
		SELECT file, input, %s FROM (SELECT DISTINCT file, input, text FROM (%s)) WHERE NOT %s))
GROUP BY file, input`, typed, ^typed, strings.Join(sums, " + "), strings.Join(forms, ", "), cells, IsMissing("text"))
}

// suggests is stricter than reading: 2.0 fits an integer, but suggests a double.
func (p Parser) suggests(text string, kind schema.Kind) string {
	switch kind {
	case schema.Integer, schema.Long:
		return "NOT contains(" + text + ", '.') AND " + p.scalar(text, schema.Of(kind)) + " IS NOT NULL"
	case schema.Date:
		return p.date(text, "") + " IS NOT NULL"
	case schema.Timestamp:
		return "(" + p.date(text, "") + " IS NOT NULL OR " + p.scalar(text, schema.Of(kind)) + " IS NOT NULL)"
	default:
		return p.scalar(text, schema.Of(kind)) + " IS NOT NULL"
	}
}
