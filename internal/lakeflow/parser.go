package lakeflow

import (
	"slices"
	"strings"
	"unicode"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

const maxNameBytes = 255

// parser reads one statement. This file has the parts that all statements share.
type parser struct {
	*sqltoken.Cursor
	made     Script
	creating []Name // known even if the statement then fails
	// namedByData lets the last part of a name hold a dot, which in a written name is a slip.
	namedByData bool
}

// parseTokens reads all of the tokens with read.
func parseTokens(tokens sqltoken.Tokens, read func(*parser)) (*parser, error) {
	p := &parser{Cursor: sqltoken.NewCursor(tokens)}
	read(p)
	if !p.Done() {
		p.Unexpected("the end of the statement")
	}
	return p, p.Err()
}

func (p *parser) name(what string) Name {
	name := Name{Position: p.Peek().Position}
	for more := true; more; more = p.Accept(".") {
		part := p.Name(what)
		name.Parts = append(name.Parts, strings.ToLower(part.Text))
		if p.namedByData && !p.At(".") {
			p.checkOwnName(part)
		} else {
			p.checkNamePart(part)
		}
	}
	if len(name.Parts) == 2 && name.Parts[0] == "live" {
		name.Parts = name.Parts[1:]
	}
	if len(name.Parts) > 3 {
		p.Failf(name.Position, "a name has at most three parts: catalog.schema.name")
	}
	if p.At("-") && p.Peek().Adjacent {
		p.Failf(name.Position, "put a name that holds a hyphen in backticks")
	}
	return name
}

// checkNamePart keeps names unambiguous when joined with dots, and safe in paths.
func (p *parser) checkNamePart(part sqltoken.Token) {
	p.checkOwnName(part)
	if strings.Contains(part.Text, ".") {
		p.Failf(part.Position, "the name %q cannot hold a dot", part.Text)
	}
}

// checkOwnName allows dots, since a full name splits only at its first two.
func (p *parser) checkOwnName(part sqltoken.Token) {
	switch {
	case strings.ContainsAny(part.Text, `/\`) || strings.ContainsFunc(part.Text, unicode.IsControl):
		p.Failf(part.Position, `the name %q cannot hold a slash or a control character`, part.Text)
	case len(part.Text) > maxNameBytes:
		p.Failf(part.Position, "the name %.40q... is longer than %d bytes", part.Text, maxNameBytes)
	case strings.HasPrefix(strings.ToLower(part.Text), schema.InternalPrefix):
		p.Failf(part.Position, "names that start with %s are reserved", schema.InternalPrefix)
	}
}

// createdName reads the name of what the statement creates or feeds.
func (p *parser) createdName() Name {
	p.Accept("IF NOT EXISTS")
	if p.At("AS SELECT") {
		p.Unexpected("a name")
	}
	name := p.name("a name")
	if p.Err() == nil {
		p.creating = append(p.creating, name)
	}
	return name
}

// key reads the name of a setting, property or option: a string or a dotted name.
func (p *parser) key(what string) string {
	if p.Peek().Kind == sqltoken.String {
		return p.Next().Text
	}
	key := p.Name(what).Text
	for p.At(".", "-") && p.Peek().Adjacent {
		key += p.Next().Text + p.Name(what).Text
	}
	return key
}

// constant reads a string, a number, true or false.
func (p *parser) constant(what string) string {
	switch {
	case p.At("true", "false"):
		return strings.ToLower(p.Next().Text)
	case p.Peek().Kind == sqltoken.Number:
		return p.Next().Text
	case p.At("-") && len(p.Rest()) > 1 && p.Rest()[1].Kind == sqltoken.Number:
		return p.Next().Text + p.Next().Text
	default:
		return p.Text(what)
	}
}

// parenthesized reads (item, ...), which may be empty.
func (p *parser) parenthesized(item func()) {
	p.Expect("(")
	if !p.At(")") {
		p.List(item)
	}
	if !p.Accept(")") {
		p.Unexpected("a comma or )")
	}
}

// columnNames reads one or more names, with or without parentheses.
func (p *parser) columnNames() []ColumnName {
	if p.Accept("(") {
		defer p.Expect(")")
	}
	var names []ColumnName
	p.List(func() {
		name := p.Name("a column's name")
		if slices.ContainsFunc(names, func(c ColumnName) bool { return strings.EqualFold(c.Name, name.Text) }) {
			p.Failf(name.Position, "column %s is listed twice", name.Text)
		}
		if p.At(".") {
			p.Failf(name.Position, "only a plain column can be named here; select the field as a column first")
		}
		names = append(names, ColumnName{Name: name.Text, Position: name.Position})
	})
	return names
}

// until reads at least one token, then up to the first of the phrases that is
// outside parentheses, or else to the end.
func (p *parser) until(what string, phrases ...string) sqltoken.Tokens {
	rest := p.Rest()
	var open []fault.Position
	n := 0
	for ; n < len(rest); n++ {
		if len(open) == 0 && (rest[n].Is(")") || n > 0 && !rest[n-1].Is(".") && rest[n:].StartWith(phrases...)) {
			break
		}
		if rest[n].Is("(") {
			open = append(open, rest[n].Position)
		} else if rest[n].Is(")") {
			open = open[:len(open)-1]
		}
	}
	switch {
	case n == 0:
		p.Unexpected(what)
	case len(open) > 0:
		p.Failf(open[len(open)-1], "this ( is never closed")
	default:
		return p.Take(n)
	}
	return nil
}

// group reads parentheses and returns what is between them.
func (p *parser) group(what string) sqltoken.Tokens {
	p.Expect("(")
	defer p.Expect(")")
	return p.until(what)
}

// once fails if the statement has had the clause already.
func (p *parser) once(seen map[string]fault.Position, clause string, at fault.Position) {
	if _, repeated := seen[clause]; repeated {
		p.Failf(at, "%s is given twice", clause)
	}
	seen[clause] = at
}

// acceptOne reads and returns the first of the phrases that comes next, or "".
func (p *parser) acceptOne(phrases ...string) string {
	for _, phrase := range phrases {
		if p.Accept(phrase) {
			return phrase
		}
	}
	return ""
}

// spell makes tokens that the user did not write, at a position in the file.
func spell(at fault.Position, phrase string) sqltoken.Tokens {
	tokens, _ := sqltoken.Lex("", phrase) // the phrase is ours
	for i := range tokens {
		tokens[i].Position = at
	}
	return tokens
}
