package secret

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
)

// Placeholder stands in for a secret's value.
const Placeholder = "[REDACTED]"

// credentials find, in their groups, the parts of a value that a library may
// quote alone.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`://[^:/]*:(.+)@`),
	regexp.MustCompile(`(?i)(?:password|pwd|secret|token|accesskey|api_?key|signature|sig)\s*=\s*(?:'((?:\\.|[^'])+)'|"((?:\\.|[^"])+)"|([^\s;&]+))`),
	regexp.MustCompile(`(?i)^(?:bearer|basic)\s+(\S+)`),
}

// Redactor removes secrets from text. The zero value removes nothing.
type Redactor struct {
	// forms are sorted longest first, so that a whole value goes before its parts.
	forms []string
}

// NewRedactor hides the values, the passwords and tokens inside those that are
// URLs or connection strings, and their escaped forms.
func NewRedactor(values ...string) Redactor {
	var forms []string
	for _, value := range values {
		for _, part := range sensitiveParts(value) {
			quoted := strconv.Quote(part)
			forms = append(forms, part, quoted[1:len(quoted)-1], url.QueryEscape(part), url.PathEscape(part), url.User(part).String())
		}
	}
	return Redactor{}.With(Redactor{forms})
}

func sensitiveParts(value string) []string {
	parts := []string{value, strings.TrimSpace(value)}
	for _, pattern := range credentials {
		for _, match := range pattern.FindAllStringSubmatch(value, -1) {
			part := cmp.Or(match[1:]...)
			decoded, _ := url.PathUnescape(part) // "" if it is not URL-escaped
			parts = append(parts, part, decoded, strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`).Replace(part))
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// With returns a Redactor that hides what either one does.
func (r Redactor) With(other Redactor) Redactor {
	forms := slices.Concat(r.forms, other.forms)
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return Redactor{slices.Compact(forms)}
}

// Text returns text without the secrets.
func (r Redactor) Text(text string) string {
	var pairs []string
	for _, form := range r.forms {
		if strings.Contains(text, form) {
			pairs = append(pairs, form, Placeholder)
		}
	}
	if pairs == nil {
		return text
	}
	// Replacing the placeholder by itself lets text be redacted twice.
	return strings.NewReplacer(append(pairs, Placeholder, Placeholder)...).Replace(text)
}

// Error returns err without the secrets, with its class and its answers to
// errors.Is. Nil stays nil.
func (r Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	text := r.Text(err.Error())
	if text == err.Error() {
		return err
	}
	return fault.As(fault.ClassOf(err), &redacted{text, func(target error) bool { return errors.Is(err, target) }})
}

// redacted has no Unwrap, since Temporal records every error in a chain.
type redacted struct {
	text string
	is   func(target error) bool
}

func (e *redacted) Error() string        { return e.text }
func (e *redacted) Is(target error) bool { return e.is(target) }
