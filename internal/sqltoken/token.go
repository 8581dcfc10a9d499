// Package sqltoken splits Spark SQL into tokens and fills in ${name} settings.
// Every token keeps its place in the user's file, so that any later stage can
// point at it.
package sqltoken

import (
	"strings"

	"sluice/internal/fault"
)

// Kind is a token's lexical class.
type Kind int

// The classes of token. Comments and white space give none.
const (
	Word        Kind = iota // a keyword or bare name
	QuotedName              // `name`
	String                  // 'text', "text" or r'text'
	Binary                  // X'00ff'; Text is the hexadecimal digits
	Number                  // as written, with any suffix such as L or BD
	Symbol                  // an operator or punctuation; < and > never pair as << or >>
	Placeholder             // a bare ${name} not yet filled in; Text is the name
)

// Token is one token. The Text of a name or string has no quotes or escapes.
type Token struct {
	Kind     Kind
	Text     string
	Position fault.Position
	// Adjacent means that no space or comment comes before the token.
	Adjacent bool
}

// Is reports whether the token is the given keyword or symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Text, text)
}

// Tokens is a run of tokens, such as a query or an expression.
type Tokens []Token
