package typing

import (
	"slices"

	"sluice/internal/schema"
)

// Evidence is one column's Fits in each file that has values for it.
type Evidence map[int]Fits

// HasLocalNumbers reports whether some file's values are numbers, but not in the
// standard spelling.
func (e Evidence) HasLocalNumbers() bool {
	for _, fits := range e {
		if spellings := numbers.spellings(fits, Standard); len(spellings) > 0 && spellings[0] != Standard {
			return true
		}
	}
	return false
}

// Reconcile lets a file's columns of numbers speak for each other: beside 19,99
// the text 1.200 is above a thousand. It changes nothing if they leave two
// spellings, or none, or one that is not allowed.
func Reconcile(columns []Evidence, file int, allowed func(Spelling) bool) {
	agreed := slices.Clone(numbers.local)
	columns = slices.DeleteFunc(slices.Clone(columns), func(e Evidence) bool {
		return e[file]&typed == 0 || numbers.spellings(e[file], Standard) == nil
	})
	for _, e := range columns {
		agreed = slices.DeleteFunc(agreed, func(s Spelling) bool { return e[file]&numbers.readings(s) == 0 })
	}
	if len(agreed) != 1 || !allowed(agreed[0]) {
		return
	}
	rivals := numbers.readings(DecimalComma)
	if agreed[0] == DecimalComma {
		rivals = numbers.readings(Standard) | numbers.readings(DecimalPoint)
	}
	for _, e := range columns {
		e[file] &^= rivals
	}
}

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
func (f family) spellings(fits Fits, usual Spelling) (suited []Spelling) {
	for _, s := range []Spelling{usual, Standard} {
		if fits&f.readings(s) != 0 {
			return []Spelling{s}
		}
	}
	for _, s := range f.local {
		if fits&f.readings(s) != 0 {
			suited = append(suited, s)
		}
	}
	return suited
}

func (f family) readings(spelling Spelling) (all Fits) {
	for _, kind := range f.kinds {
		all |= reading(kind, spelling)
	}
	return all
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
