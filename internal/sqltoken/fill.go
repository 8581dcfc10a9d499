package sqltoken

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/fault"
)

var placeholders = regexp.MustCompile(placeholderPattern)

// Setting is the value of a ${name} that the pipeline's author controls.
type Setting struct {
	Text string // enters a string or a quoted name, where it stays text
	SQL  string // enters anywhere else, where it is lexed
}

// Placeholders lists each placeholder, bare or inside a string or a quoted name,
// at the position of its token.
func (t Tokens) Placeholders() Tokens {
	var found Tokens
	for _, token := range t {
		switch token.Kind {
		case Placeholder:
			found = append(found, token)
		case String, QuotedName:
			for _, match := range placeholders.FindAllStringSubmatch(token.Text, -1) {
				found = append(found, Token{Kind: Placeholder, Text: match[1], Position: token.Position})
			}
		}
	}
	return found
}

// Expand replaces each placeholder in the text of a string or a quoted name.
func Expand(text string, value func(name string) string) string {
	return placeholders.ReplaceAllStringFunc(text, func(match string) string { return value(match[2 : len(match)-1]) })
}

// WordLength counts the leading tokens that touch to spell one word, such as the
// two of fact_${city}. It is 1 if the first token is not part of a word.
func (t Tokens) WordLength() int {
	inWord := func(token Token) bool { return token.Kind == Word || token.Kind == Number || token.Kind == Placeholder }
	n := 1
	for inWord(t[0]) && n < len(t) && t[n].Adjacent && inWord(t[n]) {
		n++
	}
	return n
}

// Fill puts in the settings, and leaves the placeholders that have none. New
// tokens take the position of the word that held the placeholder.
func (t Tokens) Fill(settings map[string]Setting) (Tokens, error) {
	filled := make(Tokens, 0, len(t))
	var findings fault.Findings
	for len(t) > 0 {
		word := t[:t.WordLength()]
		t = t[len(word):]
		if token := word[0]; token.Kind == String || token.Kind == QuotedName {
			token.Text = Expand(token.Text, func(name string) string {
				if setting, ok := settings[name]; ok {
					return setting.Text
				}
				return "${" + name + "}"
			})
			filled = append(filled, token)
			continue
		}
		tokens, err := word.fillWord(settings)
		findings.Add(word[0].Position, err)
		filled = append(filled, tokens...)
	}
	return filled, findings.Err()
}

func (t Tokens) fillWord(settings map[string]Setting) (Tokens, error) {
	if !slices.ContainsFunc(t, func(token Token) bool { return token.Kind == Placeholder }) {
		return t, nil
	}
	var text strings.Builder
	for _, token := range t {
		if setting, ok := settings[token.Text]; ok && token.Kind == Placeholder {
			text.WriteString(setting.SQL)
		} else {
			text.WriteString(token.String())
		}
	}
	tokens, err := Lex("", text.String())
	if findings, failed := errors.AsType[fault.Findings](err); failed {
		return t, fault.At(t[0].Position, "the value of %s is not SQL (%s); to use it as text, write '%[1]s'", t, findings[0].Message)
	}
	if slices.ContainsFunc(tokens, func(token Token) bool { return token.Is(";") }) {
		return t, fault.At(t[0].Position, "the value of %s holds a semicolon; to use it as text, write '%[1]s'", t)
	}
	for i := range tokens {
		tokens[i].Position = t[0].Position
	}
	if len(tokens) > 0 {
		tokens[0].Adjacent = t[0].Adjacent
	}
	return tokens, nil
}
