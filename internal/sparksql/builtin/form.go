package builtin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

// form is one way to call a function.
//
// Its signature lists parameters as "name TYPE". One may be followed by " = " and
// a default, or by "?" if it can be left out; the last may end in "..." to repeat.
// A TYPE is a plain type, to which arguments are cast as Spark would; a class
// (ANY, NUMERIC, INTEGRAL, DECIMAL, DATETIME, INTERVAL, STRUCT, LAMBDA); a letter,
// for the common type of all that it stands for; or ARRAY<..> or MAP<..,..>.
type form struct {
	signature  string
	parameters []parameter
	returns    string // a TYPE, or the name of the parameter whose type it is
	template   string
	build      builder
}

type builder func(c *call, args []Value) Value

type parameter struct {
	name              string
	pattern           pattern
	fallback          Value
	optional, repeats bool
}

// pattern is a TYPE in a signature.
type pattern struct {
	word  string
	inner []pattern
}

var namedSlot = regexp.MustCompile(`\$[a-z]+`)

// spelled declares a form by a template, in which $name stands for an argument.
func spelled(signature, returns, template string) form {
	f := built(signature, returns, nil)
	f.template = namedSlot.ReplaceAllStringFunc(template, func(slot string) string {
		return "$" + strconv.Itoa(f.index(slot[1:])+1)
	})
	return f
}

// built declares a form by code. Its result type is only for the reference.
func built(signature, returns string, build builder) form {
	f := form{signature: signature, returns: returns, build: build}
	if signature != "" {
		f.parameters = mapped(strings.Split(signature, ", "), parseParameter)
	}
	return f
}

func (f form) index(name string) int {
	return slices.IndexFunc(f.parameters, func(p parameter) bool { return p.name == name })
}

func parseParameter(text string) parameter {
	text, fallback, hasFallback := strings.Cut(text, " = ")
	text, repeats := strings.CutSuffix(text, "...")
	text, optional := strings.CutSuffix(text, "?")
	name, typeText, _ := strings.Cut(text, " ")
	p := parameter{name: name, pattern: parsePattern(typeText), optional: optional || hasFallback, repeats: repeats}
	switch n, err := strconv.Atoi(fallback); {
	case !hasFallback:
	case err == nil:
		p.fallback = integer(n)
	case fallback == "NULL":
		p.fallback = Null(voidType)
	case fallback == "true" || fallback == "false":
		p.fallback = Bool(fallback == "true")
	default:
		p.fallback = Text(strings.Trim(fallback, "'"))
	}
	return p
}

func parsePattern(text string) pattern {
	word, inner, nested := strings.Cut(text, "<")
	if !nested {
		return pattern{word: word}
	}
	return pattern{word, mapped(strings.Split(strings.TrimSuffix(inner, ">"), ","), parsePattern)}
}

var plainTypes = map[string]schema.Type{
	"BOOLEAN": booleanType, "INT": intType, "BIGINT": longType, "DOUBLE": doubleType, "STRING": stringType,
	"BINARY": binaryType, "DATE": dateType, "TIMESTAMP": timestampType, "TIMESTAMP_NTZ": wallType,
}

// classes gives the members of each class, and the type that a string or NULL
// takes to join it.
var classes = map[string]struct {
	has      func(schema.Type) bool
	fallback schema.Type
}{
	"ANY":      {has: func(schema.Type) bool { return true }},
	"NUMERIC":  {isNumeric, doubleType},
	"INTEGRAL": {isIntegral, longType},
	"DATETIME": {isDatetime, timestampType},
	"DECIMAL":  {has: func(t schema.Type) bool { return t.Kind == schema.Decimal }},
	"INTERVAL": {has: func(t schema.Type) bool { return t.Kind == schema.Interval }},
	"STRUCT":   {has: func(t schema.Type) bool { return t.Kind == schema.Struct }},
}

// The costs of casting an argument. The form with the least total wins.
const (
	withinFamily = 1
	acrossFamily = 10
)

// match is a form with what its letters stand for in one call.
type match struct {
	form
	letters map[string]schema.Type
	cost    int
}

func (f form) parameter(i int) parameter { return f.parameters[min(i, len(f.parameters)-1)] }

func (f form) match(args []Value) (match, bool) {
	m := match{form: f, letters: map[string]schema.Type{}}
	n := len(f.parameters)
	if len(args) > n && (n == 0 || !f.parameters[n-1].repeats) || len(args) < n && !f.parameters[len(args)].optional {
		return m, false
	}
	for i, arg := range args {
		p := f.parameter(i).pattern
		if (p.word == "LAMBDA") != (arg.Lambda != nil) || arg.Lambda == nil && !m.admit(p, arg.Type) {
			return m, false
		}
	}
	return m, true
}

func (m *match) admit(p pattern, t schema.Type) (ok bool) {
	if plain, isPlain := plainTypes[p.word]; isPlain {
		return m.admitPlain(plain, t)
	}
	if class, isClass := classes[p.word]; isClass {
		if class.has(t) {
			return true
		}
		m.cost += acrossFamily
		return class.fallback.Kind != "" && (t.Kind == schema.String || t.Kind == schema.Void)
	}
	switch {
	case p.inner == nil:
		m.letters[p.word], ok = CommonType(m.resolve(p, t), t)
		return ok
	case t.Kind == schema.Void:
		m.cost += acrossFamily
		return true
	case p.word == "ARRAY":
		return t.Kind == schema.Array && m.admit(p.inner[0], *t.Element)
	default:
		return t.Kind == schema.Map && m.admit(p.inner[0], *t.Key) && m.admit(p.inner[1], *t.Element)
	}
}

func (m *match) admitPlain(plain, t schema.Type) bool {
	switch {
	case t.Kind == plain.Kind:
	case t.Kind == schema.Void, isNumeric(t) && isNumeric(plain), isDatetime(t) && isDatetime(plain):
		m.cost += withinFamily
	case t.Kind == schema.String, plain.Kind == schema.String && !isNested(t):
		m.cost += acrossFamily
	default:
		return false
	}
	return true
}

// resolve returns the type that a pattern gives to an argument of type t.
func (m *match) resolve(p pattern, t schema.Type) schema.Type {
	if plain, isPlain := plainTypes[p.word]; isPlain {
		return plain
	}
	if class, isClass := classes[p.word]; isClass {
		if class.has(t) {
			return t
		}
		return class.fallback
	}
	inner := func(t *schema.Type) schema.Type {
		if t == nil {
			return voidType
		}
		return *t
	}
	switch p.word {
	case "ARRAY":
		return schema.ArrayOf(m.resolve(p.inner[0], inner(t.Element)))
	case "MAP":
		return schema.MapOf(m.resolve(p.inner[0], inner(t.Key)), m.resolve(p.inner[1], inner(t.Element)))
	}
	if bound, isBound := m.letters[p.word]; isBound {
		return bound
	}
	return voidType
}

func (m *match) translate(c *call, given []Value) Value {
	args := slices.Clone(given)
	for i := len(args); i < len(m.parameters) && m.parameters[i].fallback.Valid(); i++ {
		args = append(args, m.parameters[i].fallback)
	}
	for i, arg := range args {
		if arg.Lambda == nil {
			args[i] = c.cast(arg, m.resolve(m.parameter(i).pattern, arg.Type))
		}
	}
	switch {
	case c.err != nil:
		return Value{}
	case m.build != nil:
		return m.build(c, args)
	}
	returns, template := m.resolve(parsePattern(m.returns), voidType), m.template
	if i := m.index(m.returns); i >= 0 {
		returns = args[i].Type
	}
	if m.returns == "INT" {
		template = "CAST(" + template + " AS INTEGER)" // DuckDB counts in BIGINT
	}
	if last := len(m.parameters) - 1; last >= 0 && m.parameters[last].repeats {
		rest := joined(args[last:], ", ")
		args = append(args[:last], rest)
	}
	return c.sql(returns, template, args...)
}
