package sqltoken

import (
	"strings"

	"sluice/internal/fault"
)

// Cursor reads tokens from left to right, for a parser. Its first failure
// sticks and ends the input, so a parser checks Err once, when it is done.
//
// A phrase is keywords or symbols with one space between them.
type Cursor struct {
	rest Tokens
	last fault.Position
	err  error
}

// NewCursor starts at the first of the tokens.
func NewCursor(tokens Tokens) *Cursor { return &Cursor{rest: tokens} }

// Err returns the first failure, as fault.Findings.
func (c *Cursor) Err() error { return c.err }

// Done reports whether the input has ended or the parser has failed.
func (c *Cursor) Done() bool { return len(c.rest) == 0 }

// Rest returns the unread tokens.
func (c *Cursor) Rest() Tokens { return c.rest }

// Peek returns the next token. At the end, that is an empty Symbol at the last
// token's position.
func (c *Cursor) Peek() Token {
	if c.Done() {
		return Token{Kind: Symbol, Position: c.last}
	}
	return c.rest[0]
}

// Next reads one token.
func (c *Cursor) Next() Token {
	token := c.Peek()
	c.Take(min(1, len(c.rest)))
	return token
}

// Take reads n tokens.
func (c *Cursor) Take(n int) Tokens {
	taken := c.rest[:n:n]
	if n > 0 {
		c.rest, c.last = c.rest[n:], taken[n-1].Position
	}
	return taken
}

// At reports whether any of the phrases comes next.
func (c *Cursor) At(phrases ...string) bool { return c.rest.StartWith(phrases...) }

// Accept reads the first of the phrases that comes next, if any does.
func (c *Cursor) Accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if c.At(phrase) {
			c.Take(strings.Count(phrase, " ") + 1)
			return true
		}
	}
	return false
}

// Expect reads the phrase or fails.
func (c *Cursor) Expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if !c.Accept(word) {
			c.Unexpected(phrase)
		}
	}
}

// Name reads a bare or quoted name, which messages call what.
func (c *Cursor) Name(what string) Token {
	if next := c.Peek(); next.Kind != Word && next.Kind != QuotedName || next.Text == "" {
		c.Unexpected(what)
	}
	return c.Next()
}

// Text reads a string, which messages call what. Strings in a row are one.
func (c *Cursor) Text(what string) string {
	if c.Peek().Kind != String {
		c.Unexpected(what + " in quotes")
	}
	var text strings.Builder
	for c.Peek().Kind == String {
		text.WriteString(c.Next().Text)
	}
	return text.String()
}

// List calls item for each of one or more items with commas between them.
func (c *Cursor) List(item func()) {
	for item(); c.Accept(","); {
		item()
	}
}

// Failf fails with a message, unless the cursor has failed already.
func (c *Cursor) Failf(at fault.Position, format string, args ...any) {
	if c.err == nil {
		c.err, c.rest = fault.At(at, format, args...), nil
	}
}

// Unexpected fails because the next token is not what was expected.
func (c *Cursor) Unexpected(expected string) {
	found := "nothing more"
	if !c.Done() {
		found = c.Peek().String()
	}
	c.Failf(c.Peek().Position, "expected %s but found %s", expected, found)
}
