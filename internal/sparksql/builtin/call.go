package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

// Kind says where a function may stand.
type Kind int

// The kinds of function.
const (
	Scalar    Kind = iota
	Aggregate      // with or without OVER
	Analytic       // only with OVER
	Generator      // gives rows; the result's Parts are its columns
)

// family is the functions of one section of the reference.
type family struct {
	title     string
	kind      Kind
	functions []function
}

type function struct {
	names []string
	doc   string
	forms []form
	kind  Kind
}

// define declares a function under names separated by spaces.
func define(names, doc string, forms ...form) function {
	return function{names: strings.Fields(names), doc: doc, forms: forms}
}

func families() []family {
	return []family{
		{"Operators", Scalar, operators()},
		{"Casts", Scalar, castFunctions()},
		{"Conditionals", Scalar, conditionalFunctions()},
		{"Math", Scalar, mathFunctions()},
		{"Strings", Scalar, stringFunctions()},
		{"Encodings and formats", Scalar, encodingFunctions()},
		{"Patterns", Scalar, patternFunctions()},
		{"Dates", Scalar, dateFunctions()},
		{"Timestamps", Scalar, timestampFunctions()},
		{"Time zones", Scalar, zoneFunctions()},
		{"Intervals and time windows", Scalar, slices.Concat(intervalFunctions(), timeWindowFunctions())},
		{"Arrays", Scalar, arrayFunctions()},
		{"Maps and structs", Scalar, mapFunctions()},
		{"Higher-order functions", Scalar, lambdaFunctions()},
		{"JSON", Scalar, jsonFunctions()},
		{"Hashes", Scalar, hashFunctions()},
		{"The reader", Scalar, identityFunctions()},
		{"Aggregates", Aggregate, aggregateFunctions()},
		{"Window functions", Analytic, analyticFunctions()},
		{"Generators", Generator, generatorFunctions()},
	}
}

var functionsByName = sync.OnceValue(func() map[string]function {
	byName := map[string]function{}
	for _, family := range families() {
		for _, f := range family.functions {
			f.kind = family.kind
			for _, name := range f.names {
				byName[name] = f
			}
		}
	}
	return byName
})

// Lookup returns the kind of the function with a lower-case name.
func Lookup(name string) (kind Kind, known bool) {
	f, known := functionsByName()[name]
	return f.kind, known
}

// Names lists the names of all functions and operators.
func Names() []string { return slices.Sorted(maps.Keys(functionsByName())) }

// ErrReported means that a call failed only because of a mistake inside one of
// its lambdas, which whoever translated the lambda has seen.
var ErrReported = errors.New("the lambda has a mistake")

// Env is the setting in which one query's expressions are translated.
type Env struct {
	// ClockReads counts the calls whose result is computed from the clock.
	ClockReads int

	zone      zone
	clock     string
	functions map[string]function
	depth     int // of the lambdas now open
}

// NewEnv takes the zone of timestamps written without one (UTC if empty), and the DuckDB
// expression for the current instant.
func NewEnv(timeZone, clock string) (*Env, error) {
	z, err := parseZone(cmp.Or(timeZone, "UTC"))
	if err != nil {
		return nil, fault.As(fault.User, err)
	}
	return &Env{zone: z, clock: clock, functions: functionsByName()}, nil
}

// Modifiers say what surrounds a call, such as the clauses of an aggregate.
type Modifiers struct {
	Filtering   bool // an AND is the whole of a WHERE or ON
	Distinct    bool
	IgnoreNulls bool
	Order       []SortKey // WITHIN GROUP
	Filter      string    // a condition
	Over        string    // what stands in OVER's parentheses, with them
}

// SortKey is one item of an ORDER BY.
type SortKey struct {
	Value
	Descending bool
	NullsFirst bool
}

// OrderBy spells sort keys, each with its direction and its place for NULLs.
func OrderBy(keys []SortKey) string {
	if len(keys) == 0 {
		return ""
	}
	return " ORDER BY " + strings.Join(mapped(keys, func(key SortKey) string {
		direction, nulls := " ASC", " NULLS LAST"
		if key.Descending {
			direction = " DESC"
		}
		if key.NullsFirst {
			nulls = " NULLS FIRST"
		}
		return key.SQL + direction + nulls
	}), ", ")
}

// call is the translation of one call. Its first failure sticks.
type call struct {
	*Env
	Modifiers
	name string
	err  error
}

func (c *call) fail(format string, args ...any) Value {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return Value{}
}

func (c *call) result(v Value) (Value, error) {
	if c.err != nil {
		return Value{}, c.err
	}
	return v, nil
}

// Call translates a call of a function that Lookup knows, on valid arguments.
func (e *Env) Call(name string, args []Value, modifiers Modifiers) (Value, error) {
	c := &call{Env: e, Modifiers: modifiers, name: name}
	return c.result(c.apply(name, args...))
}

// Cast translates CAST(v AS to).
func (e *Env) Cast(v Value, to schema.Type) (Value, error) {
	c := &call{Env: e, name: "cast"}
	return c.result(c.cast(v, to))
}

// Share translates a body that may use each of the values many times.
func (e *Env) Share(values []Value, body func([]Value) Value) Value {
	c := &call{Env: e}
	for i, v := range values {
		if costly(v) {
			return c.let(v, func(shared Value) Value {
				return e.Share(slices.Replace(slices.Clone(values), i, i+1, shared), body)
			})
		}
	}
	return body(values)
}

// apply translates a call of any function, as a part of this call.
func (c *call) apply(name string, args ...Value) Value {
	if c.err != nil {
		return Value{}
	}
	f := c.functions[name]
	best, found := match{}, false
	for _, candidate := range f.forms {
		if m, ok := candidate.match(args); ok && (!found || m.cost < best.cost) {
			best, found = m, true
		}
	}
	if found {
		return best.translate(c, args)
	}
	given := mapped(args, func(v Value) string {
		if v.Lambda != nil {
			return "LAMBDA"
		}
		return v.Type.String()
	})
	taken := mapped(f.forms, func(f form) string { return "(" + f.signature + ")" })
	return c.fail("%s cannot take (%s): it takes %s", name, strings.Join(given, ", "), strings.Join(taken, " or "))
}

// text returns an argument that must be a literal, because it shapes the SQL.
func (c *call) text(v Value, what string) string {
	text, ok := v.Literal()
	if !ok {
		c.fail("%s needs its %s written out as a literal", c.name, what)
	}
	return text
}

// count returns an argument that must be an integer literal within bounds.
func (c *call) count(v Value, what string, least, most int) int {
	n, ok := v.Whole()
	if !ok || n < int64(least) || n > int64(most) {
		c.fail("%s needs its %s written out as a whole number from %d to %d", c.name, what, least, most)
		return least
	}
	return int(n)
}

// choose returns the entry of a table that a literal argument names.
func choose[T any](c *call, v Value, what string, choices map[string]T) T {
	name := c.text(v, what)
	for names, choice := range choices {
		if slices.Contains(strings.Fields(names), strings.ToLower(name)) {
			return choice
		}
	}
	firstNames := mapped(slices.Sorted(maps.Keys(choices)), func(names string) string { return strings.Fields(names)[0] })
	c.fail("%s does not support the %s %q: use one of %s", c.name, what, name, strings.Join(firstNames, ", "))
	var none T
	return none
}
