// Package option declares each option of a source or sink once, for checking,
// for reading its value and for the docs.
package option

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
)

// Kind is the form of an option's value.
type Kind int

// The forms of a value.
const (
	Text  Kind = iota
	Bool       // true or false
	Count      // a whole number above zero
)

// Spec declares one option. Names and choices match ignoring case.
type Spec struct {
	Name       string
	Aliases    []string
	Kind       Kind
	Choices    []string // if any, the only values allowed
	Default    string
	Required   bool
	Positional bool // may be given first, without its name
	Doc        string
}

// Given is an option as the user wrote it.
type Given struct {
	Name     string // empty if positional
	Value    string
	Secret   *SecretRef // in place of Value
	Position fault.Position
}

// Values holds options under their declared names, with defaults filled in.
type Values map[string]string

// Bool returns an option of kind Bool.
func (v Values) Bool(name string) bool { return strings.EqualFold(v[name], "true") }

// Count returns an option of kind Count, or 0 if it is not set.
func (v Values) Count(name string) int64 {
	n, _ := strconv.ParseInt(v[name], 10, 64) // Check has parsed it
	return n
}

// Checked is a set of options that fit their specs. Secrets are not read yet.
type Checked struct {
	Values  Values
	Secrets map[string]SecretRef
}

// Check matches the options given to owner, written at the position, with its
// specs. It reports every mistake.
func Check(owner string, at fault.Position, specs []Spec, given []Given) (Checked, error) {
	checked := Checked{Values: Values{}, Secrets: map[string]SecretRef{}}
	var findings fault.Findings
	seen := map[string]bool{}
	for _, option := range given {
		i := slices.IndexFunc(specs, func(s Spec) bool { return s.answersTo(option.Name) && (option.Name != "" || !seen[s.Name]) })
		switch {
		case i < 0 && option.Name == "":
			findings.Addf(option.Position, "%s takes this argument by name: write name => value", owner)
			continue
		case i < 0:
			findings.Addf(option.Position, "%s has no option %s%s", owner, option.Name, fault.Suggest(option.Name, names(specs)))
			continue
		case seen[specs[i].Name]:
			findings.Addf(option.Position, "option %s is given twice", specs[i].Name)
		case option.Secret != nil:
			checked.Secrets[specs[i].Name] = *option.Secret
		default:
			value, err := specs[i].accept(option.Value)
			findings.Add(option.Position, err)
			checked.Values[specs[i].Name] = value
		}
		seen[specs[i].Name] = true
	}
	for _, spec := range specs {
		switch {
		case seen[spec.Name]:
		case spec.Required:
			findings.Addf(at, "%s needs the option %s", owner, spec.Name)
		case spec.Default != "":
			checked.Values[spec.Name] = spec.Default
		}
	}
	return checked, findings.Err()
}

func (s Spec) answersTo(name string) bool {
	if name == "" {
		return s.Positional
	}
	return strings.EqualFold(s.Name, name) || indexFold(s.Aliases, name) >= 0
}

func (s Spec) accept(value string) (string, error) {
	choices := s.Choices
	if s.Kind == Bool {
		choices = []string{"true", "false"}
	}
	if len(choices) > 0 {
		i := indexFold(choices, value)
		if i < 0 {
			return "", fmt.Errorf("option %s is %q but must be one of %s", s.Name, value, strings.Join(choices, ", "))
		}
		return choices[i], nil
	}
	if n, err := strconv.ParseInt(value, 10, 64); s.Kind == Count && (err != nil || n <= 0) {
		return "", fmt.Errorf("option %s is %q but must be a whole number above zero", s.Name, value)
	}
	return value, nil
}

func indexFold(texts []string, text string) int {
	return slices.IndexFunc(texts, func(t string) bool { return strings.EqualFold(t, text) })
}

func names(specs []Spec) []string {
	all := make([]string, len(specs))
	for i, spec := range specs {
		all[i] = spec.Name
	}
	return all
}
