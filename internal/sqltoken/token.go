// Package sqltoken splits Spark SQL into tokens and fills in ${name} settings.
// Every token keeps its place in the user's file, so that any later stage can
// point at it.
package sqltoken

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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

// String spells the token in Spark SQL.
func (t Token) String() string {
	switch t.Kind {
	case QuotedName:
		return "`" + strings.ReplaceAll(t.Text, "`", "``") + "`"
	case String:
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(t.Text) + "'"
	case Binary:
		return "X'" + t.Text + "'"
	case Placeholder:
		return "${" + t.Text + "}"
	default:
		return t.Text
	}
}

// Tokens is a run of tokens, such as a query or an expression.
type Tokens []Token

// StartWith reports whether the tokens start with any of the phrases.
func (t Tokens) StartWith(phrases ...string) bool {
	for _, phrase := range phrases {
		for _, token := range t {
			word, rest, more := strings.Cut(phrase, " ")
			if !token.Is(word) {
				break
			}
			if !more {
				return true
			}
			phrase = rest
		}
	}
	return false
}

// String spells the tokens in Spark SQL on one line.
func (t Tokens) String() string {
	var text strings.Builder
	for i, token := range t {
		if i > 0 && !token.Adjacent {
			text.WriteByte(' ')
		}
		text.WriteString(token.String())
	}
	return text.String()
}

// Fingerprint identifies the tokens whatever their comments, their layout and
// the case of their bare words.
func (t Tokens) Fingerprint() string {
	hash := sha256.New()
	for _, token := range t {
		if token.Kind == Word || token.Kind == Number {
			token.Text = strings.ToLower(token.Text)
		}
		fmt.Fprintf(hash, "%d %d %s", token.Kind, len(token.Text), token.Text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
