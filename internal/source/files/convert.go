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

// conversion is a query in layers, so that nothing is computed twice: the text of
// each field, its value, what the value lacks, and that as rescued data. DuckDB
// sets aside a vector for every node of an expression, so the layers say as
// little as they can for each column.
func (l *load) conversion(s *scan) string {
	bound, unknown := s.bind(l.fields)
	texts, values, kept := []string{"*"}, []string{"*"}, []string{"file", "line"}
	var parsed []int
	var losses losses
	for i, in := range bound {
		if in == nil {
			continue
		}
		f, text, value := l.fields[i], fmt.Sprintf("t%d", i), fmt.Sprintf("v%d", i)
		kept = append(kept, value)
		switch {
		case in.typed != "" && in.seen.FitsIn(f.Type):
			values = append(values, "CAST("+in.typed+" AS "+f.Type.DuckDB()+") AS "+value)
		case f.Type.Kind == schema.String:
			values = append(values, in.text+" AS "+value)
		case in.outline.Fits(f.Type):
			read, misfit := l.parserOf(f).Outlined(text, f.Type)
			texts, values = append(texts, in.text+" AS "+text), append(values, read+" AS "+value)
			losses.add(in, i, misfit)
		default:
			texts, parsed = append(texts, l.standardText(s, f, in)+" AS "+text), append(parsed, i)
			losses.add(in, i, l.parserOf(f).Misfit(text, value, f.Type))
		}
	}
	if l.rescued != "" {
		for _, in := range unknown {
			losses.add(in, noField, in.text+" IS NOT NULL")
		}
	}
	from := layer(s.from, texts)
	if len(parsed) <= maxSeparateParsers {
		for _, i := range parsed {
			values = append(values, fmt.Sprintf("%s AS v%d", l.parserOf(l.fields[i]).Value(fmt.Sprintf("t%d", i), l.fields[i].Type), i))
		}
	} else {
		lists, items := l.parseInLists(parsed)
		from, values = layer(from, append(lists, "*")), append(values, items...)
	}
	if from = layer(from, values); len(losses.columns) > 0 {
		from = losses.summarize(from)
		kept = append(kept, "misfits", l.rescuedOrRecord(s)+" AS rescued")
	}
	return "SELECT " + strings.Join(kept, ", ") + " FROM " + from
}

func layer(from string, columns []string) string {
	return "(SELECT " + strings.Join(columns, ", ") + " FROM " + from + ")"
}

func (l *load) parserOf(f field) typing.Parser {
	parser := l.parser
	parser.Declared = l.isDeclared(f.Name)
	return parser
}

// maxSeparateParsers is how many columns may each have an expression of their own.
const maxSeparateParsers = 64

// parseInLists lets the fields of one type share an expression, which is slower
// for each value but keeps a wide file's query small.
func (l *load) parseInLists(parsed []int) (lists, items []string) {
	parse := func(i int) string { return l.parserOf(l.fields[i]).Value("cell", l.fields[i].Type) }
	for n, group := range groupBy(parsed, parse) {
		texts := make([]string, len(group))
		for place, i := range group {
			texts[place] = fmt.Sprintf("t%d", i)
			items = append(items, fmt.Sprintf("list%d[%d] AS v%d", n, place+1, i))
		}
		lists = append(lists, fmt.Sprintf("list_transform([%s], lambda cell: %s) AS list%d", strings.Join(texts, ", "), parse(group[0]), n))
	}
	return lists, items
}

func (l *load) rescuedOrRecord(s *scan) string {
	if !l.rejectsMisfits() {
		return "rescued"
	}
	var names, values []string
	for _, in := range s.inputs {
		names, values = append(names, in.name), append(values, in.asJSON())
	}
	return "CASE WHEN misfits IS NULL THEN rescued ELSE " + members(names, "["+strings.Join(values, ", ")+"]") + " END"
}

// standardText undoes the spelling that each file has for a field.
func (l *load) standardText(s *scan, f field, in *input) string {
	if l.parser.Numbers != typing.Standard && typing.IsNumber(f.Type.Kind) && in.loose {
		return l.parser.Numbers.Standardize(in.text)
	}
	if s.files[0].mayHoldLists(f.Spelling) && !l.isDeclared(f.Name) {
		f.Spelling = typing.Standard // the comma was learned from files of another kind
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

func when(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}
