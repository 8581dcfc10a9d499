package trial

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// inferColumns types rows by how their values look, in the order of first mention.
func inferColumns(rows []project.Value) (columns schema.Columns) {
	for _, row := range rows {
		for i, name := range row.Names {
			if j := columns.Index(name); j >= 0 {
				columns[j].Type = typing.Merge(columns[j].Type, inferType(row.Items[i]))
			} else {
				columns = append(columns, schema.Column{Name: name, Type: inferType(row.Items[i])})
			}
		}
	}
	for i := range columns {
		columns[i].Type = typing.Finish(columns[i].Type)
	}
	return columns
}

func inferType(v project.Value) schema.Type {
	switch _, notWhole := strconv.ParseInt(v.Text, 10, 64); {
	case v.Form == project.Null:
		return schema.Of(schema.Void)
	case v.Form == project.Boolean:
		return schema.Of(schema.Boolean)
	case v.Form == project.Number && notWhole == nil:
		return schema.Of(schema.Long)
	case v.Form == project.Number:
		return schema.Of(schema.Double)
	case v.Form == project.Moment && len(v.Text) <= len(time.DateOnly):
		return schema.Of(schema.Date)
	case v.Form == project.Moment:
		return schema.Of(schema.Timestamp)
	case v.Form == project.List:
		element := schema.Of(schema.Void)
		for _, item := range v.Items {
			element = typing.Merge(element, inferType(item))
		}
		return schema.ArrayOf(element)
	case v.Form == project.Mapping:
		fields := make(schema.Columns, len(v.Names))
		for i, name := range v.Names {
			fields[i] = schema.Column{Name: name, Type: inferType(v.Items[i])}
		}
		return schema.StructOf(fields...)
	default:
		return schema.Of(schema.String)
	}
}

// speller writes a test's values as SQL of given types.
type speller struct{ findings fault.Findings }

// checkedQuery gives rows in order, with NULL for what they leave out.
func checkedQuery(ctx context.Context, db duck.Session, columns schema.Columns, rows []project.Value) (string, error) {
	var s speller
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(s.fields(row, columns), ", ") + ")"
	}
	if len(s.findings) > 0 {
		return "", s.findings.Err()
	}
	query := valuesQuery(columns, tuples)
	_, err := readRows(ctx, db, query, columns) // only DuckDB knows all that it can cast
	return query, err
}

func valuesQuery(columns schema.Columns, tuples []string) string {
	if len(tuples) == 0 {
		return columns.EmptyQuery()
	}
	return "SELECT * FROM (VALUES " + strings.Join(tuples, ", ") + ") t(" + columns.Join(schema.Column.Quoted) + ")"
}

func (s *speller) fields(row project.Value, columns schema.Columns) []string {
	for _, name := range row.Names {
		if columns.Index(name) < 0 {
			s.findings.Addf(row.Position, "there is no column %s%s", name, fault.Suggest(name, columns.Names()))
		}
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = s.typed(row.Field(column.Name), column.Type)
	}
	return values
}

func (s *speller) typed(v project.Value, t schema.Type) string {
	return "CAST(" + s.literal(v, t) + " AS " + t.DuckDB() + ")"
}

func (s *speller) literal(v project.Value, t schema.Type) string {
	var parts []string
	switch {
	case v.Form == project.Null:
		return "NULL"
	case t.Kind == schema.String:
		return duck.String(v.String())
	case t.Kind == schema.Binary:
		return "encode(" + duck.String(v.String()) + ")"
	case t.Kind == schema.Array && v.Form == project.List:
		for _, item := range v.Items {
			parts = append(parts, s.typed(item, *t.Element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case t.Kind == schema.Map && v.Form == project.Mapping:
		for i, name := range v.Names {
			parts = append(parts, s.typed(project.Value{Position: v.Position, Form: project.Text, Text: name}, *t.Key)+": "+s.typed(v.Items[i], *t.Element))
		}
		return "MAP {" + strings.Join(parts, ", ") + "}"
	case t.Kind == schema.Struct && v.Form == project.Mapping:
		for i, value := range s.fields(v, t.Fields) {
			parts = append(parts, t.Fields[i].Quoted()+" := "+value)
		}
		return "struct_pack(" + strings.Join(parts, ", ") + ")"
	case v.Form == project.List || v.Form == project.Mapping || !isExactly(v.Text, t):
		s.findings.Addf(v.Position, "%.80s is not a value of type %s", v, t)
	}
	return duck.String(v.Text)
}

var plainNumber = regexp.MustCompile(`^[-+]?\d+(?:\.(\d*?)0*)?$`)

// isExactly refuses what a cast would round or cut, and so make equal to another value.
func isExactly(text string, t schema.Type) bool {
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Decimal:
		match := plainNumber.FindStringSubmatch(text)
		return match != nil && len(match[1]) <= t.Scale
	case schema.Date:
		_, err := time.Parse(time.DateOnly, text)
		return err == nil
	default:
		return t.Element == nil && t.Kind != schema.Struct
	}
}

// significantDigits leave out those that the order of a sum can change.
var significantDigits = map[schema.Kind]string{schema.Float: "6", schema.Double: "12"}

// readRows spells some columns of each row, with tabs between them. Rows are equal if
// their spellings are.
func readRows(ctx context.Context, db duck.Session, query string, columns schema.Columns) ([]string, error) {
	rows, err := db.QueryContext(ctx, "SELECT "+columns.Join(func(c schema.Column) string {
		if digits, inexact := significantDigits[c.Type.Kind]; inexact {
			return "printf('%." + digits + "g', " + c.Quoted() + " + 0)"
		}
		return "CAST(" + c.Quoted() + " AS VARCHAR)"
	})+" FROM ("+query+")")
	if err != nil {
		return nil, withoutSQL(err)
	}
	defer rows.Close()
	texts, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range texts {
		into[i] = &texts[i]
	}
	var lines []string
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		cells := make([]string, len(texts))
		for i, text := range texts {
			cells[i] = spellCell(text)
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	slices.Sort(lines)
	return lines, withoutSQL(rows.Err())
}

// spellCell quotes only text that could be misread.
func spellCell(text sql.NullString) string {
	switch s := text.String; {
	case !text.Valid:
		return "NULL"
	case s == "" || s == "NULL" || s[0] == '"' || s != strings.TrimSpace(s) || strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(s)
	default:
		return s
	}
}

// withoutSQL drops DuckDB's quotation of a query that the user never wrote.
func withoutSQL(err error) error {
	if err == nil {
		return nil
	}
	message, _, _ := strings.Cut(err.Error(), "\n")
	return fault.Userf("%s", message)
}
