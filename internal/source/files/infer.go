package files

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// guessRows is how many rows of each scan give the first guess at a type. The
// conversion then tests the guess on all rows, so it decides nothing for good.
const guessRows = 500

// guessTypes gives a type to each field that has none.
func (l *load) guessTypes(ctx context.Context) error {
	var untyped, unclear []int
	for i, f := range l.fields {
		if f.Type.Kind == "" {
			l.fields[i].Type = schema.Of(schema.String)
			if l.Bool("inferColumnTypes") {
				untyped = append(untyped, i)
			}
		}
	}
	evidence, err := l.survey(ctx, untyped, fmt.Sprintf("LIMIT %d", guessRows))
	if err != nil {
		return err
	}
	for _, i := range untyped {
		if choice := l.infer(evidence[i]); len(evidence[i]) == 0 || choice.Doubt != nil {
			unclear = append(unclear, i)
		} else {
			l.adopt(i, schema.Of(choice.Kind), choice)
		}
	}
	if evidence, err = l.survey(ctx, unclear, ""); err != nil {
		return err
	}
	for _, i := range unclear {
		choice := l.infer(evidence[i])
		l.adopt(i, schema.Of(choice.Kind), choice)
	}
	return nil
}

func (l *load) infer(evidence typing.Evidence) typing.Choice {
	choice := evidence.Infer()
	for _, file := range slices.Sorted(maps.Keys(evidence)) {
		spelling, exceptional := choice.Exceptions[file]
		if !exceptional {
			spelling = choice.Spelling
		}
		if l.files[file].mayHoldLists(spelling) {
			return typing.Choice{Kind: schema.String, Doubt: []typing.Spelling{typing.DecimalPoint, typing.DecimalComma}, DoubtedFile: file}
		}
	}
	return choice
}

// refine looks again at the fields that had values that did not fit, and reports
// whether any of them should be read in another way.
func (l *load) refine(ctx context.Context, misfits []int) (changed bool, err error) {
	misfits = slices.DeleteFunc(misfits, func(i int) bool { return !typing.IsSpelled(l.fields[i].Type.Kind) })
	evidence, err := l.survey(ctx, misfits, "")
	if err != nil {
		return false, err
	}
	for _, i := range slices.Sorted(maps.Keys(evidence)) {
		f, declared := l.fields[i], l.isDeclared(l.fields[i].Name)
		choice := evidence[i].Respell(f.Type.Kind, f.Spelling)
		t := f.Type
		switch {
		case f.fresh && declared:
			choice = evidence[i].Spell(t.Kind)
		case f.fresh && !l.isText(i): // only text can hold what does not fit the type seen
			if slices.Contains(misfits, i) {
				choice, t = typing.Choice{}, schema.Of(schema.String)
			}
		case f.fresh:
			choice = l.infer(evidence[i])
			t = schema.Of(choice.Kind)
		case l.evolution == evolveWiden && !declared:
			t = typing.Grow(t, schema.Of(choice.Kind), true)
		}
		l.adopt(i, t, choice)
		changed = changed || !t.Equal(f.Type) || choice.Spelling != f.Spelling || !maps.Equal(choice.Exceptions, f.exceptions)
	}
	return changed, nil
}

func (l *load) adopt(i int, t schema.Type, choice typing.Choice) {
	f := &l.fields[i]
	f.Type, f.Spelling, f.exceptions = t, choice.Spelling, choice.Exceptions
	if t.Kind == schema.String {
		f.Spelling, f.exceptions = typing.Standard, nil
	}
	if choice.Doubt == nil {
		return
	}
	outcome, remedy := "those values are not converted", "dateFormat or timestampFormat"
	if t.Kind == schema.String {
		outcome = "the column is read as a string"
	}
	if choice.Doubt[0] == typing.DecimalPoint {
		remedy = "decimalSeparator"
	}
	l.warnOnce(fmt.Sprintf("the values of %s in %s could be written like %s or like %s, so %s; set %s",
		f.Name, l.files[choice.DoubtedFile].URL, choice.Doubt[0], choice.Doubt[1], outcome, remedy))
}

// isText is true of a field whose format shows no types.
func (l *load) isText(i int) bool {
	return !slices.ContainsFunc(l.scans, func(s *scan) bool {
		bound, _ := s.bind(l.fields)
		return bound[i] != nil && bound[i].seen.Kind != ""
	})
}

// survey finds which readings suit the values of some fields in each file. If any
// has numbers in a local spelling, it takes in all the fields of numbers.
func (l *load) survey(ctx context.Context, which []int, limit string) (map[int]typing.Evidence, error) {
	evidence := map[int]typing.Evidence{}
	err := l.gather(ctx, evidence, which, limit)
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(evidence)), typing.Evidence.HasLocalNumbers) {
		return evidence, err
	}
	var others []int
	for i, f := range l.fields {
		if typing.IsNumber(f.Type.Kind) && !slices.Contains(which, i) && l.isText(i) {
			others = append(others, i)
		}
	}
	err = l.gather(ctx, evidence, others, limit)
	columns := slices.Collect(maps.Values(evidence))
	for _, file := range l.files {
		typing.Reconcile(columns, file.index, func(s typing.Spelling) bool { return !file.mayHoldLists(s) })
	}
	return evidence, err
}

// mayHoldLists is why a decimal comma is not inferred where commas part the fields.
func (f *stagedFile) mayHoldLists(spelling typing.Spelling) bool {
	return spelling == typing.DecimalComma && f.layout.separator == ","
}

func (l *load) gather(ctx context.Context, evidence map[int]typing.Evidence, which []int, limit string) error {
	for _, s := range l.scans {
		bound, _ := s.bind(l.fields)
		var numbers, texts []string
		for _, i := range which {
			if bound[i] != nil {
				numbers, texts = append(numbers, fmt.Sprint(i)), append(texts, bound[i].text)
			}
		}
		if len(texts) == 0 {
			continue
		}
		cells := fmt.Sprintf("SELECT file, unnest([%s]) AS input, unnest([%s]) AS text FROM (FROM %s %s)",
			strings.Join(numbers, ", "), strings.Join(texts, ", "), s.from, limit)
		err := eachRow(ctx, l.env.DB, l.parser.Survey(cells), func(rows *sql.Rows) error {
			var file, i int
			var fits typing.Fits
			err := rows.Scan(&file, &i, &fits)
			if evidence[i] == nil {
				evidence[i] = typing.Evidence{}
			}
			evidence[i][file] = fits
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
