package lakeflow

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// Value is one column of a row of FOR EACH.
type Value struct {
	Name string
	Type schema.Type
	Text string // as DuckDB casts it to VARCHAR
	Null bool
}

// row puts its values into statements. They are data, so none is ever lexed.
type row []Value

// blobByte matches one byte of a BLOB as DuckDB prints it.
var blobByte = regexp.MustCompile(`(?s)\\x[[:xdigit:]]{2}|.`)

func (r row) fill(statement sqltoken.Tokens) (sqltoken.Tokens, error) {
	if err := r.checkPlaceholders(statement); err != nil {
		return nil, err
	}
	var filled sqltoken.Tokens
	var findings fault.Findings
	for i := 0; i < len(statement); {
		token := statement[i]
		word := statement[i : i+statement[i:].WordLength()]
		i += len(word)
		text := func(name string) string { return r.text(name, token, &findings) }
		switch {
		case token.Kind == sqltoken.String || token.Kind == sqltoken.QuotedName:
			token.Text = sqltoken.Expand(token.Text, text)
		case len(word.Placeholders()) == 0:
			filled = append(filled, word...)
			continue
		case len(word) > 1 || statement[i:].StartWith(".") || expectsName(filled):
			token.Kind = sqltoken.QuotedName
			token.Text = sqltoken.Expand(word.String(), text)
		default:
			literal, err := r[r.index(token.Text)].literal(token.Position)
			findings.Add(token.Position, err)
			filled = append(filled, literal...)
			continue
		}
		filled = append(filled, token)
	}
	return filled, findings.Err()
}

func expectsName(before sqltoken.Tokens) bool {
	last := func(n int) sqltoken.Tokens { return before[max(0, len(before)-n):] }
	return last(1).StartWith(".", "VIEW") || last(3).StartWith("IF NOT EXISTS")
}

func (r row) checkPlaceholders(statement sqltoken.Tokens) error {
	names := make([]string, len(r))
	for i, value := range r {
		names[i] = value.Name
	}
	var findings fault.Findings
	for _, placeholder := range statement.Placeholders() {
		if r.index(placeholder.Text) < 0 {
			findings.Addf(placeholder.Position, "%s is neither a setting nor a column of FOR EACH%s", placeholder,
				cmp.Or(fault.Suggest(placeholder.Text, names), "; the columns are "+strings.Join(names, ", ")))
		}
	}
	return findings.Err()
}

// text returns a value as part of the given string or name.
func (r row) text(name string, in sqltoken.Token, findings *fault.Findings) string {
	value := r[r.index(name)]
	const advice = "leave such rows out of FOR EACH, or give them a value"
	switch {
	case in.Kind == sqltoken.String && value.Null:
		findings.Addf(in.Position, "${%s} is NULL, so it cannot be part of a string; %s", name, advice)
	case in.Kind == sqltoken.String:
		return value.Text
	case value.Null:
		findings.Addf(in.Position, "${%s} is NULL, so it cannot be part of a name; %s", name, advice)
	case strings.TrimSpace(value.Text) == "":
		findings.Addf(in.Position, "${%s} is empty, so it cannot be part of a name; %s", name, advice)
	}
	return strings.ToLower(value.Text)
}

// literal casts even numbers from strings: a bare one would name a column in ORDER
// BY, and lose its type.
func (v Value) literal(at fault.Position) (sqltoken.Tokens, error) {
	content := sqltoken.Tokens{{Kind: sqltoken.String, Text: v.Text, Position: at}}
	switch kind := v.Type.Kind; {
	case slices.Contains([]schema.Kind{schema.Array, schema.Map, schema.Struct, schema.Interval}, kind):
		return nil, fault.At(at, "${%s} is of type %s, which cannot be a literal; select a simple value in FOR EACH", v.Name, v.Type)
	case kind == schema.Void:
		return spell(at, "NULL"), nil
	case v.Null:
		content = spell(at, "NULL")
	case kind == schema.String:
		return content, nil
	case kind == schema.Binary:
		content[0].Kind, content[0].Text = sqltoken.Binary, blobByte.ReplaceAllStringFunc(v.Text, func(printed string) string {
			if digits, escaped := strings.CutPrefix(printed, `\x`); escaped {
				return digits
			}
			return hex.EncodeToString([]byte(printed))
		})
		return content, nil
	}
	content[0].Adjacent = true
	return slices.Concat(spell(at, "CAST("), content, spell(at, " AS "+v.Type.String()+")")), nil
}
