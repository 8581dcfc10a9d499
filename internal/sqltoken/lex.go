package sqltoken

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/internal/fault"
)

// placeholderPattern leaves alone what only looks like one, such as the ${2} of
// a regular expression.
const placeholderPattern = `\$\{([\pL_][\pL\pN_.-]*)\}`

var (
	placeholderHere = regexp.MustCompile(`^` + placeholderPattern)
	numberHere      = regexp.MustCompile(`(?i)^(?:(?:\d+\.\d*|\.\d+|\d+)(?:e[+-]?\d+)?(?:bd|[dflsy])?)`)
	longSymbols     = []string{"<=>", "<=", ">=", "<>", "!=", "!<", "!>", "==", "=>", "->", "||", "|>", "::"}
)

const shortSymbols = "()[]{},.;:+-*/%=<>!~&|^?@"

// cellBreak parts the cells of an exported Databricks notebook, and so ends a statement.
const cellBreak = "-- COMMAND ----------"

// Lex splits text by Spark's lexical rules. Its error is fault.Findings, and
// comes with the tokens around each mistake. A placeholder inside a word, as in
// fact_${city}, gives adjacent tokens, which Fill joins.
func Lex(file, text string) (Tokens, error) {
	l := lexer{rest: text, at: fault.Position{File: file, Line: 1, Column: 1}}
	for l.rest != "" {
		l.step()
	}
	return l.tokens, l.findings.Err()
}

type lexer struct {
	rest     string
	at       fault.Position
	adjacent bool
	tokens   Tokens
	findings fault.Findings
}

func (l *lexer) step() {
	first, size := utf8.DecodeRuneInString(l.rest)
	switch {
	case unicode.IsSpace(first):
		l.skip(size)
	case l.at.Column == 1 && strings.HasPrefix(l.rest, cellBreak):
		l.emit(Symbol, ";", lineCommentLength(l.rest))
	case strings.HasPrefix(l.rest, "--"):
		l.skip(lineCommentLength(l.rest))
	case strings.HasPrefix(l.rest, "/*"):
		l.blockComment()
	case first == '`':
		l.quoted(QuotedName, 0)
	case first == '\'' || first == '"':
		l.quoted(String, 0)
	case strings.ContainsRune("rR", first) && startsWithQuote(l.rest[1:]):
		l.quoted(String, 1)
	case strings.ContainsRune("xX", first) && startsWithQuote(l.rest[1:]):
		l.quoted(Binary, 1)
	case first == '$':
		l.placeholder()
	case (first == '.' || unicode.IsDigit(first)) && l.number():
	case isWordRune(first):
		n := len(l.rest) - len(strings.TrimLeftFunc(l.rest, isWordRune))
		l.emit(Word, l.rest[:n], n)
	default:
		l.symbol(first, size)
	}
}

func startsWithQuote(text string) bool { return text != "" && (text[0] == '\'' || text[0] == '"') }

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// emit adds the token that the next n bytes spell.
func (l *lexer) emit(kind Kind, text string, n int) {
	l.tokens = append(l.tokens, Token{Kind: kind, Text: text, Position: l.at, Adjacent: l.adjacent})
	l.skip(n)
	l.adjacent = true
}

func (l *lexer) skip(n int) {
	for _, r := range l.rest[:n] {
		l.at.Column++
		if r == '\n' {
			l.at.Line, l.at.Column = l.at.Line+1, 1
		}
	}
	l.rest, l.adjacent = l.rest[n:], false
}

// lineCommentLength follows Spark, where a backslash continues a comment on the
// next line.
func lineCommentLength(text string) int {
	for i := range len(text) {
		if text[i] == '\r' || text[i] == '\n' && text[i-1] != '\\' {
			return i
		}
	}
	return len(text)
}

func (l *lexer) blockComment() {
	depth := 0
	for i := 0; i+1 < len(l.rest); i++ {
		switch l.rest[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
		}
		if depth == 0 {
			l.skip(i + 1)
			return
		}
	}
	l.findings.Addf(l.at, "this comment is never closed; comments nest, so each /* needs its own */")
	l.skip(len(l.rest))
}

// quoted reads text between quotes that follow a prefix of the given length.
// Prefixed text is raw: it has neither escapes nor doubled quotes.
func (l *lexer) quoted(kind Kind, prefix int) {
	quote, rest := l.rest[prefix], l.rest[prefix+1:]
	var text strings.Builder
	for rest != "" {
		switch {
		case prefix == 0 && len(rest) > 1 && rest[0] == quote && rest[1] == quote:
			text.WriteByte(quote)
			rest = rest[2:]
		case rest[0] == quote:
			if kind == Binary && strings.Trim(text.String(), "0123456789abcdefABCDEF") != "" {
				l.findings.Addf(l.at, "a binary literal holds only hexadecimal digits")
			}
			l.emit(kind, text.String(), len(l.rest)-len(rest)+1)
			return
		case prefix == 0 && kind == String && rest[0] == '\\' && len(rest) > 1:
			meaning, n := unescape(rest)
			text.WriteString(meaning)
			rest = rest[n:]
		default:
			text.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	l.findings.Addf(l.at, "this %c is never closed", quote)
	l.skip(len(l.rest))
}

func (l *lexer) placeholder() {
	if match := placeholderHere.FindStringSubmatch(l.rest); match != nil {
		l.emit(Placeholder, match[1], len(match[0]))
		return
	}
	if body, ok := strings.CutPrefix(l.rest, "$$"); ok {
		l.findings.Addf(l.at, "text between $$ is not supported; write a function in SQL, with RETURN expression")
		_, after, _ := strings.Cut(body, "$$")
		l.skip(len(l.rest) - len(after))
		return
	}
	l.findings.Addf(l.at, "unexpected $: write a setting as ${name}, and put a name that holds $ in backticks")
	l.skip(1)
}

// number reads a number, unless it only starts a name, as in t.2024_sales.
func (l *lexer) number() bool {
	text := numberHere.FindString(l.rest)
	next, _ := utf8.DecodeRuneInString(l.rest[len(text):])
	if text == "" || isWordRune(next) {
		return false
	}
	if strings.ContainsAny(text, ".eE") && strings.ContainsAny(text[len(text)-1:], "lsyLSY") {
		l.findings.Addf(l.at, "%s has the suffix of a whole number; use D, F or BD", text)
	}
	l.emit(Number, text, len(text))
	return true
}

func (l *lexer) symbol(first rune, size int) {
	for _, symbol := range longSymbols {
		if strings.HasPrefix(l.rest, symbol) {
			l.emit(Symbol, symbol, len(symbol))
			return
		}
	}
	switch {
	case strings.ContainsRune(shortSymbols, first):
		l.emit(Symbol, l.rest[:size], size)
		return
	case strings.ContainsRune("‘’“”", first):
		l.findings.Addf(l.at, "unexpected %c: use a straight quote", first)
	default:
		l.findings.Addf(l.at, "unexpected character %q", first)
	}
	l.skip(size)
}
