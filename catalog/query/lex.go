package query

import (
	"regexp"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sqltoken"
)

// The forms of token, tried in order. This is DuckDB's SQL, which quotes
// otherwise than Spark's, with backticks added for the names in GRANT.
var (
	dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)
	tokenForms  = []struct {
		kind sqltoken.Kind
		// starts, if set, has the bytes at which the pattern is worth trying.
		starts  string
		pattern *regexp.Regexp
	}{
		{sqltoken.String, "'", regexp.MustCompile(`^'([^']|'')*'`)},
		{sqltoken.Symbol, "eE", regexp.MustCompile(`^(?s)[eE]'([^'\\]|''|\\.)*'`)}, // for DuckDB alone to read
		{sqltoken.QuotedName, "\"`", regexp.MustCompile("^(\"([^\"]|\"\")*\"|`([^`]|``)*`)")},
		{sqltoken.Word, "", regexp.MustCompile(`^[\pL_][\pL\pM\pN_$]*`)},
		{sqltoken.Number, "0123456789", regexp.MustCompile(`^\d+`)},
		{sqltoken.Symbol, "", regexp.MustCompile(`^(?s).`)},
	}
)

// Lex finds the tokens of a text, only so as to split statements and to read
// those that are not queries. No check rests on it. A token's Line and Column
// are the offsets of its first byte and of the byte after it.
func Lex(text string) sqltoken.Tokens {
	var tokens sqltoken.Tokens
	for offset := 0; offset < len(text); {
		rest := text[offset:]
		if skipped := max(spaceLength(rest), commentLength(rest)); skipped > 0 {
			offset += skipped
			continue
		}
		token, length := firstToken(rest)
		token.Position = fault.Position{Line: offset, Column: offset + length}
		tokens, offset = append(tokens, token), offset+length
	}
	return tokens
}

func start(token sqltoken.Token) int { return token.Position.Line }
func end(token sqltoken.Token) int   { return token.Position.Column }

func firstToken(text string) (token sqltoken.Token, length int) {
	if quote := dollarQuote.FindString(text); quote != "" {
		body, rest, _ := strings.Cut(text[len(quote):], quote)
		return sqltoken.Token{Kind: sqltoken.String, Text: body}, len(text) - len(rest)
	}
	for _, form := range tokenForms {
		if form.starts != "" && strings.IndexByte(form.starts, text[0]) < 0 {
			continue
		}
		if token.Kind, token.Text = form.kind, form.pattern.FindString(text); token.Text != "" {
			break
		}
	}
	length = len(token.Text)
	if token.Kind == sqltoken.String || token.Kind == sqltoken.QuotedName {
		token.Text = strings.ReplaceAll(text[1:length-1], text[:1]+text[:1], text[:1])
	}
	return token, length
}

// spaceLength measures leading white space, or else a comment to the end of the line.
func spaceLength(text string) int {
	if !strings.HasPrefix(text, "--") {
		return len(text) - len(strings.TrimLeft(text, " \t\n\f\r"))
	}
	if end := strings.IndexAny(text, "\n\r"); end >= 0 {
		return end
	}
	return len(text)
}

// commentLength measures a leading block comment. These nest.
func commentLength(text string) int {
	depth := 0
	for i := 0; i < len(text); {
		switch {
		case strings.HasPrefix(text[i:], "/*"):
			depth, i = depth+1, i+2
		case depth == 0:
			return i
		case strings.HasPrefix(text[i:], "*/"):
			depth, i = depth-1, i+2
		default:
			i++
		}
	}
	return len(text)
}

// Source returns the text that some tokens were read from.
func Source(text string, tokens sqltoken.Tokens) string {
	if len(tokens) == 0 {
		return ""
	}
	return text[start(tokens[0]):end(tokens[len(tokens)-1])]
}

func splitTokens(tokens sqltoken.Tokens) []sqltoken.Tokens {
	var statements []sqltoken.Tokens
	first := 0
	for i := 0; i <= len(tokens); i++ {
		if i == len(tokens) || tokens[i].Is(";") {
			if i > first {
				statements = append(statements, tokens[first:i])
			}
			first = i + 1
		}
	}
	return statements
}

// Split returns the statements of a text, for a door that takes several at once.
func Split(text string) []string {
	var statements []string
	for _, tokens := range splitTokens(Lex(text)) {
		statements = append(statements, Source(text, tokens))
	}
	return statements
}
