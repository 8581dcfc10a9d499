package respell

import (
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltoken"
)

// separators gives the keywords that some functions take in place of commas.
var separators = map[string][]string{
	"substring": {"FROM", "FOR"}, "substr": {"FROM", "FOR"}, "overlay": {"PLACING", "FROM", "FOR"}, "position": {"IN"},
	"trim": {"FROM"}, "extract": {"FROM"},
}

// withUnit gives what a function means when its first argument is a bare unit.
var withUnit = map[string]string{
	"timestampadd": "timestampadd", "dateadd": "timestampadd", "date_add": "timestampadd",
	"timestampdiff": "timestampdiff", "timediff": "timestampdiff", "datediff": "timestampdiff", "date_diff": "timestampdiff",
}

var trimSides = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

// call respells a call, from the parenthesis after its name to the end of its clauses.
func (r *respeller) call(at sqltoken.Token, parts []string) {
	r.Expect("(")
	call, name := r.open(at, parts...), strings.Join(parts, ".")
	switch name {
	case "cast", "try_cast":
		r.run("AS", ",")
		r.emit(",")
		r.Expect("AS")
		r.literal(r.Peek(), builtin.Null(schema.ReadType(r.Cursor)))
	default:
		r.leadingKeyword(call, name)
		r.arguments(call, append([]string{","}, separators[name]...))
	}
	r.Expect(")")
	if r.Accept("WITHIN GROUP (") {
		r.require("ORDER BY")
		r.run()
		r.Expect(")")
	}
	r.emitFor(at, ")")
	if r.pass("FILTER ( WHERE") {
		r.run()
		r.require(")")
	}
	if r.nullTreatment(call); r.At("OVER") && (r.ahead(1).Is("(") || isName(r.ahead(1)) && !r.ahead(1).Is("FROM")) {
		r.pass("OVER")
		r.windowSpecification()
	}
}

func (r *respeller) leadingKeyword(call *Call, name string) {
	first := r.Peek()
	isUnit := first.Kind == sqltoken.Word && (builtin.IsUnit(first.Text) || r.At("QUARTER", "DAYOFYEAR"))
	side, isSide := trimSides[strings.ToUpper(first.Text)]
	switch {
	case withUnit[name] != "" && isUnit && r.argumentCount() == 3:
		call.Name[0] = withUnit[name]
		r.literal(first, builtin.Text(r.Next().Text))
		r.require(",")
	case name == "extract" && r.ahead(1).Is("FROM"):
		r.literal(first, builtin.Text(r.Next().Text))
		r.replace("FROM", ",")
	case name == "trim" && isSide && first.Kind == sqltoken.Word && !r.ahead(1).Is(")"):
		call.Name[0] = side
		r.Next()
		r.Accept("FROM")
	case r.At("DISTINCT"):
		r.pass("DISTINCT")
	case r.At("ALL") && isName(r.ahead(1)):
		r.Next()
	}
}

// argumentCount counts the arguments up to the closing parenthesis.
func (r *respeller) argumentCount() int {
	count, depth := 1, 0
	for _, token := range r.Rest() {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")") && depth == 0:
			return count
		case token.Is(")"):
			depth--
		case token.Is(",") && depth == 0:
			count++
		}
	}
	return count
}

func (r *respeller) arguments(call *Call, between []string) {
	stop := append([]string{"AS", "IGNORE NULLS", "RESPECT NULLS", "FROM", "ORDER BY"}, between...)
	for i := 0; !r.Done() && (i > 0 || !r.At(")")); i++ {
		if r.ahead(1).Is("=>") {
			r.Failf(r.Peek().Position, "%s takes its arguments in order, without names", strings.Join(call.Name, "."))
		}
		if r.At(")") {
			r.Unexpected("a value")
		}
		if r.run(stop...); call.Name[0] == "struct" && r.Accept("AS") {
			if call.Aliases == nil {
				call.Aliases = map[int]string{}
			}
			call.Aliases[i] = r.Name("a field's name").Text
		}
		if r.nullTreatment(call); !r.Accept(between...) {
			return
		}
		r.emit(",")
	}
}

func (r *respeller) nullTreatment(call *Call) {
	if r.Accept("IGNORE NULLS") {
		call.IgnoreNulls = true
	}
	r.Accept("RESPECT NULLS")
}

func (r *respeller) windowSpecification() {
	if !r.pass("(") {
		r.name("a window")
		return
	}
	if isName(r.Peek()) && !r.At("PARTITION BY", "DISTRIBUTE BY", "ORDER BY", "SORT BY", "ROWS", "RANGE") {
		r.name("a window")
	}
	if r.pass("PARTITION BY") || r.replace("DISTRIBUTE BY", "PARTITION BY") {
		r.run("ORDER BY", "SORT BY", "ROWS", "RANGE")
	}
	if r.pass("ORDER BY") || r.replace("SORT BY", "ORDER BY") {
		r.run("ROWS", "RANGE")
	}
	if r.pass("ROWS", "RANGE") {
		between := r.pass("BETWEEN")
		if r.frameBound(); between {
			r.require("AND")
			r.frameBound()
		}
	}
	r.require(")")
}

func (r *respeller) frameBound() {
	if r.pass("CURRENT ROW") {
		return
	}
	if !r.pass("UNBOUNDED") {
		r.run("PRECEDING", "FOLLOWING")
	}
	if !r.pass("PRECEDING", "FOLLOWING") {
		r.Unexpected("PRECEDING or FOLLOWING")
	}
}
