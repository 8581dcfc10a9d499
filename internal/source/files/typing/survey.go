package typing

import (
	"fmt"
	"slices"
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
		case f.widest() == times.widest() && len(p.DateFormats)+len(p.TimestampFormats) > 0:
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

// Evidence is one column's Fits in each file that has values for it.
type Evidence map[int]Fits

// Choice is how to read a column.
type Choice struct {
	// Kind is the narrowest that suits all values, or String.
	Kind schema.Kind
	// Spelling holds for all files but those in Exceptions.
	Spelling   Spelling
	Exceptions map[int]Spelling
	// Doubt lists the rival spellings if a file, DoubtedFile, could be in either.
	Doubt       []Spelling
	DoubtedFile int
}

// Infer chooses the kind and spelling of a new column.
func (e Evidence) Infer() Choice {
	if len(e) > 0 && e.all()&typed != 0 {
		for _, f := range families {
			if choice := e.choose(f, e.commonSpelling(f)); choice.Kind != schema.String || choice.Doubt != nil {
				return choice
			}
		}
	}
	return Choice{Kind: schema.String}
}

// Spell chooses the spelling of a new column whose kind is settled.
func (e Evidence) Spell(kind schema.Kind) Choice {
	f, _ := familyOf(kind)
	return e.Respell(kind, e.commonSpelling(f))
}

// Respell finds the files that depart from a column's usual spelling.
func (e Evidence) Respell(kind schema.Kind, usual Spelling) Choice {
	f, ok := familyOf(kind)
	if !ok {
		return Choice{Kind: schema.String}
	}
	return e.choose(f, usual)
}

func (e Evidence) all() Fits {
	all := ^Fits(0)
	for _, fits := range e {
		all &= fits
	}
	return all
}

// commonSpelling is the only one that suits all files, or Standard.
func (e Evidence) commonSpelling(f family) Spelling {
	if spellings := f.spellings(e.all(), Standard); len(spellings) == 1 {
		return spellings[0]
	}
	return Standard
}

// spellings lists those that suit, but only the usual or standard one if it does.
func (f family) spellings(fits Fits, usual Spelling) []Spelling {
	suits := func(s Spelling) bool {
		return slices.ContainsFunc(f.kinds, func(k schema.Kind) bool { return fits&reading(k, s) != 0 })
	}
	for _, s := range []Spelling{usual, Standard} {
		if suits(s) {
			return []Spelling{s}
		}
	}
	return slices.DeleteFunc(slices.Clone(f.local), func(s Spelling) bool { return !suits(s) })
}

func (e Evidence) choose(f family, usual Spelling) Choice {
	choice := Choice{Kind: schema.String, Spelling: usual, Exceptions: map[int]Spelling{}}
	kinds := slices.Clone(f.kinds)
	for file, fits := range e {
		spellings := f.spellings(fits, usual)
		if len(spellings) > 1 && (choice.Doubt == nil || file < choice.DoubtedFile) {
			choice.Doubt, choice.DoubtedFile = spellings, file
		}
		if len(spellings) != 1 {
			kinds = nil
			continue
		}
		if spellings[0] != usual {
			choice.Exceptions[file] = spellings[0]
		}
		kinds = slices.DeleteFunc(kinds, func(k schema.Kind) bool { return fits&reading(k, spellings[0]) == 0 })
	}
	if len(kinds) > 0 {
		choice.Kind = kinds[0]
	}
	return choice
}
