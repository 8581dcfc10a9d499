package files

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// convert fills the load's table of rows, and returns the fields that had a value
// that did not fit. The table has these columns:
//
//	file, line  where the row came from
//	v0, v1, ... the fields
//	misfits     NULL, or the numbers of the fields that did not fit, with commas
//	rescued     NULL, or the members of the rescued JSON object; but the whole
//	            record in a row with misfits that is to be rejected
func (l *load) convert(ctx context.Context) ([]int, error) {
	columns := ""
	for i, f := range l.fields {
		columns += fmt.Sprintf("v%d %s, ", i, f.Type.DuckDB())
	}
	table := l.table("rows")
	if err := l.exec(ctx, "CREATE OR REPLACE TABLE "+table+" (file INTEGER, line BIGINT, "+columns+"misfits VARCHAR, rescued VARCHAR)"); err != nil {
		return nil, err
	}
	for _, s := range l.scans {
		if err := l.exec(ctx, "INSERT INTO "+table+" BY NAME "+l.conversion(s)); err != nil {
			return nil, err
		}
	}
	var misfits []int
	err := eachRow(ctx, l.env.DB, "SELECT DISTINCT CAST(unnest(string_split(misfits, ',')) AS INTEGER) FROM "+table+" WHERE misfits IS NOT NULL",
		func(rows *sql.Rows) error {
			misfits = append(misfits, 0)
			return rows.Scan(&misfits[len(misfits)-1])
		})
	slices.Sort(misfits)
	return misfits, err
}

// rejectsMisfits is true if a value that does not fit takes its row with it.
func (s settings) rejectsMisfits() bool { return s.rescued == "" || s.Values["mode"] != modePermissive }

// conversion is a query in three layers, so that nothing is computed twice: the
// text of each field, its value, and what did not fit.
func (l *load) conversion(s *scan) string {
	bound, unknown := s.bind(l.fields)
	texts, values, kept := []string{"*"}, []string{"*"}, []string{"file", "line"}
	var failures, misfits, rescued []string
	for i, in := range bound {
		if in == nil {
			continue
		}
		f, text, value := l.fields[i], fmt.Sprintf("t%d", i), fmt.Sprintf("v%d", i)
		kept = append(kept, value)
		if in.typed != "" && typing.Holds(f.Type, in.seen) {
			values = append(values, "CAST("+in.typed+" AS "+f.Type.DuckDB()+") AS "+value)
			continue
		}
		parser := l.parser
		parser.Declared = l.isDeclared(f.Name)
		texts = append(texts, l.standardText(f, in)+" AS "+text)
		values = append(values, parser.Value(text, f.Type)+" AS "+value)
		if f.Type.Kind != schema.String {
			failed := parser.Misfit(text, value, f.Type)
			failures = append(failures, when(failed, "true"))
			misfits = append(misfits, when(failed, when("NOT "+typing.IsMissing(in.text), "'"+strconv.Itoa(i)+"'")))
			rescued = append(rescued, when(failed, member(in)))
		}
	}
	if l.rescued != "" {
		for _, in := range unknown {
			failures = append(failures, when(in.text+" IS NOT NULL", "true"))
			rescued = append(rescued, when(in.text+" IS NOT NULL", member(in)))
		}
	}
	if len(failures) > 0 {
		anyFailed := "coalesce(" + strings.Join(failures, ", ") + ")"
		kept = append(kept, when(anyFailed, joined(misfits))+" AS misfits", when(anyFailed, l.rescue(s, misfits, rescued))+" AS rescued")
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM (SELECT %s FROM %s))",
		strings.Join(kept, ", "), strings.Join(values, ", "), strings.Join(texts, ", "), s.from)
}

func (l *load) rescue(s *scan, misfits, rescued []string) string {
	if !l.rejectsMisfits() {
		return joined(rescued)
	}
	record := make([]string, len(s.inputs))
	for i := range s.inputs {
		record[i] = member(&s.inputs[i])
	}
	return "CASE WHEN " + joined(misfits) + " IS NULL THEN " + joined(rescued) + " ELSE " + joined(record) + " END"
}

// standardText undoes the spelling that each file has for a field.
func (l *load) standardText(f field, in *input) string {
	if l.parser.Numbers != typing.Standard && typing.IsNumber(f.Type.Kind) && in.loose {
		return l.parser.Numbers.Standardize(in.text)
	}
	usual := f.Spelling.Standardize(in.text)
	if len(f.exceptions) == 0 {
		return usual
	}
	files := map[typing.Spelling][]int{}
	for file, spelling := range f.exceptions {
		files[spelling] = append(files[spelling], file)
	}
	text := "CASE"
	for _, spelling := range slices.Sorted(maps.Keys(files)) {
		text += " WHEN list_contains(" + constant(files[spelling], "INTEGER") + ", file) THEN " + spelling.Standardize(in.text)
	}
	return text + " ELSE " + usual + " END"
}

// member spells an input as part of a JSON object, or is NULL.
func member(in *input) string {
	key, _ := json.Marshal(in.name) // a string always marshals
	return duck.String(string(key)+":") + " || CAST(" + in.asJSON() + " AS VARCHAR)"
}

// joined puts commas between the texts that are not NULL, and is NULL if all are.
func joined(texts []string) string {
	return "nullif(concat_ws(',', " + strings.Join(append([]string{"NULL"}, texts...), ", ") + "), '')"
}

func when(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}
