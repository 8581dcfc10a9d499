package lakeflow

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// loop reads from the head of a FOR EACH to its END FOR.
func (f *fileParser) loop(head chunk) {
	loop := &Loop{Position: head.tokens[0].Position}
	_, ok := f.parse(head, func(p *parser) {
		p.Expect("FOR EACH ROW OF")
		loop.Query = p.group("a query")
		p.Expect("DO")
	})
	n := slices.IndexFunc(f.rest, func(c chunk) bool { return c.tokens.StartWith("END FOR", "FOR") })
	switch {
	case n < 0:
		f.findings.Addf(loop.Position, "this FOR EACH has no END FOR")
	case f.rest[n].tokens.StartWith("FOR"):
		f.findings.Addf(loop.Position, "this FOR EACH has no END FOR before the next one; they cannot be nested")
	case n == 0:
		f.findings.Addf(loop.Position, "this FOR EACH has no CREATE VIEW")
	}
	if n < 0 || f.rest[n].tokens.StartWith("FOR") {
		// Skip what looks like its body, whose placeholders are not settings.
		for len(f.rest) > 0 && f.rest[0].tokens.StartWith("CREATE VIEW", "CREATE OR REPLACE VIEW") {
			f.next()
		}
		return
	}
	for range n {
		ok = f.loopStatement(loop, f.next()) && ok
	}
	_, ended := f.parse(f.next(), func(p *parser) { p.Expect("END FOR") })
	if ok && ended && n > 0 {
		f.script.Loops = append(f.script.Loops, loop)
	}
}

// loopStatement adds a statement to a loop's body, and reports whether its syntax
// is right for a row of made-up strings.
func (f *fileParser) loopStatement(loop *Loop, source chunk) bool {
	for _, placeholder := range source.tokens.Placeholders() {
		if _, ok := f.settings[placeholder.Text]; ok {
			loop.settings = append(loop.settings, placeholder)
		}
	}
	tokens, err := source.tokens.Fill(f.settings)
	loop.Body = slices.Concat(loop.Body, tokens, spell(source.end, ";"))
	if f.garbled(source) {
		return false
	}
	if err == nil {
		var sample row
		for _, placeholder := range tokens.Placeholders() {
			sample = append(sample, Value{Name: placeholder.Text, Type: schema.Of(schema.String), Text: "x"})
		}
		_, err = sample.view(tokens)
	}
	f.findings.Add(source.tokens[0].Position, err)
	return err == nil
}

// Views returns the views that the body makes of one row of the loop's query. A
// value enters as a literal, or as part of a string or a name, and never as SQL.
// The error is fault.Findings.
func (l *Loop) Views(values []Value) ([]*Dataset, error) {
	var findings fault.Findings
	for i, value := range values {
		if row(values).index(value.Name) < i {
			findings.Addf(l.Position, "the query of FOR EACH has two columns named %s", value.Name)
		}
	}
	for _, setting := range l.settings {
		if row(values).index(setting.Text) >= 0 {
			findings.Addf(setting.Position, "%s is both a setting and a column of FOR EACH; give the column another name with AS", setting)
		}
	}
	var views []*Dataset
	for _, statement := range split(l.Body) {
		view, err := row(values).view(statement.tokens)
		findings.Add(l.Position, err)
		views = append(views, view)
	}
	if len(findings) > 0 {
		return nil, findings.Err()
	}
	return views, nil
}

func (r row) index(name string) int {
	return slices.IndexFunc(r, func(v Value) bool { return strings.EqualFold(v.Name, name) })
}

// view parses one statement of a loop's body for the row.
func (r row) view(statement sqltoken.Tokens) (*Dataset, error) {
	tokens, err := r.fill(statement)
	if err != nil {
		return nil, err
	}
	view := &Dataset{Kind: View}
	_, err = parseTokens(tokens, func(p *parser) {
		if p.At("GRANT", "REVOKE") {
			p.refuse(statementRefusals)
		}
		if !p.Accept("CREATE VIEW", "CREATE OR REPLACE VIEW", "CREATE OR REFRESH VIEW") {
			p.Failf(p.Peek().Position, "the body of FOR EACH can hold only CREATE VIEW")
		}
		p.namedByData = true
		p.dataset(view)
	})
	return view, err
}
