package respell

import (
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltoken"
)

var queryStarts = []string{"SELECT", "WITH", "VALUES", "FROM"}

// operand respells what comes where an operand is due, and reports whether one has ended.
func (r *respeller) operand() (ended bool) {
	switch next := r.Peek(); {
	case r.constant():
	case r.At("SELECT") && r.ahead(1).Is("ALL") && !r.after(2).StartWith(",", "FROM"):
		return !r.pass("SELECT ALL")
	case r.pass("SELECT DISTINCT", "SELECT"), r.lambda():
		return false
	case r.At("~"): // DuckDB's binds more loosely than +
		r.open(r.Next(), "~")
		r.nested(func() {
			for r.operand(); r.postfix(); {
			}
		})
		r.emitFor(next, ")")
	case r.At("NOT", "!", "-", "+"):
		if !r.replace("!", "NOT") {
			r.pass("NOT", "-", "+")
		}
		r.nested(func() { ended = r.operand() })
		return ended
	case r.At("WITH") && isName(r.ahead(1)):
		r.with()
		return false
	case r.At("VALUES (") || r.At("VALUES") && r.ahead(1).Kind != sqltoken.Symbol && !isName(r.ahead(1)):
		r.emit("FROM")
		r.from()
	case r.pass("FROM"):
		r.from()
	case r.At("CASE") && !r.after(1).StartWith(",", ")", "FROM", "AS", "="):
		r.conditional()
	case r.At("EXISTS (") && startsQuery(r.after(1)), r.At("ROLLUP (", "CUBE (", "GROUPING SETS"):
		r.pass("EXISTS", "ROLLUP", "CUBE", "GROUPING SETS")
		r.bracketed()
	case r.At("("):
		r.bracketed()
	case r.At("*"):
		r.star(next, nil)
	case isName(next):
		r.named()
	case r.At(":") && isName(r.ahead(1)):
		r.Failf(next.Position, "parameter markers are not supported: write '${%s}', and set it under configuration in pipeline.yml", r.ahead(1).Text)
	case r.At("["):
		r.Failf(next.Position, "expected a value but found [: for an array write array(1, 2)")
	default:
		r.Unexpected("a value")
	}
	return true
}

// startsQuery reports whether parentheses hold a query, and not a value or a join.
func startsQuery(tokens sqltoken.Tokens) bool {
	inside := tokens[1:]
	if !inside.StartWith("(") {
		return inside.StartWith(queryStarts...)
	}
	depth := 0
	for i, token := range inside {
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
		if depth == 0 {
			after := inside[i+1:]
			return (after.StartWith(")", "ORDER BY", "LIMIT") || after.StartWith(setOperations...)) && startsQuery(inside)
		}
		if depth > MaxNesting {
			break
		}
	}
	return false
}

func (r *respeller) with() {
	for r.pass("WITH", ",") {
		if r.name("a name"); r.At("(") && !startsQuery(r.Rest()) {
			r.names("a column's name")
		}
		r.emit("AS")
		r.Accept("AS")
		r.bracketed()
	}
}

// conditional respells a CASE. DuckDB would copy the subject of a simple CASE
// into each branch, so it goes into a first branch of its own, under WHEN 0.
func (r *respeller) conditional() {
	if r.pass("CASE"); !r.At("WHEN") {
		r.emit("WHEN 0 THEN")
		r.run("WHEN")
	}
	r.require("WHEN")
	r.run("END", "FROM", ",")
	r.require("END")
}

func (r *respeller) lambda() bool {
	n := 1
	if r.At("(") {
		for n = 2; isName(r.ahead(n-1)) && r.ahead(n).Is(","); {
			n += 2
		}
		n++
	}
	if !r.ahead(n).Is("->") {
		return false
	}
	r.emit("lambda")
	bracketed := r.Accept("(")
	for r.name("a parameter"); r.pass(","); {
		r.name("a parameter")
	}
	if bracketed {
		r.Expect(")")
	}
	r.emit(":")
	r.Expect("->")
	if r.ahead(1).Is("->") {
		r.Unexpected("the lambda's body")
	}
	return true
}

// named respells a column, a star or a call.
func (r *respeller) named() {
	first := r.Peek()
	parts := r.path("a name")
	switch {
	case r.At(". *"):
		r.Next()
		r.star(first, parts)
	case r.At("("):
		r.call(first, lower(parts))
	default:
		r.emitFor(first, QuotePath(parts))
	}
}

func (r *respeller) star(at sqltoken.Token, qualifier []string) {
	r.Expect("*")
	star := r.open(at, qualifier...)
	star.Star = true
	if r.At("EXCEPT (") && !startsQuery(r.after(1)) {
		r.Take(2)
		r.List(func() { star.Except = append(star.Except, r.path("a column's name")) })
		r.Expect(")")
	}
	r.emitFor(at, ")")
}

// constant respells a literal, if one comes next.
func (r *respeller) constant() bool {
	first := r.Peek()
	var v builtin.Value
	var err error
	switch {
	case first.Kind == sqltoken.String:
		v = builtin.Text(r.Text("a string"))
	case first.Kind == sqltoken.Binary:
		v = builtin.Bytes(r.Next().Text)
	case first.Kind == sqltoken.Number, r.At("-") && r.ahead(1).Kind == sqltoken.Number:
		v, err = builtin.Number(r.signed())
	case r.At("INTERVAL") && r.atAmount(1):
		v, err = r.interval()
	case r.At("INTERVAL") && isName(r.ahead(1)) && builtin.IsUnit(r.ahead(2).Text):
		r.Failf(first.Position, "INTERVAL takes a literal: write %s * INTERVAL 1 %s", r.ahead(1), r.ahead(2))
	case r.At("DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ") && r.ahead(1).Kind == sqltoken.String:
		to := schema.ReadType(r.Cursor)
		r.open(first, "cast")
		r.literal(first, builtin.Text(r.Text("a string")))
		r.emitFor(first, ",")
		r.literal(first, builtin.Null(to))
		r.emitFor(first, ")")
		return true
	default:
		return r.pass("NULL", "TRUE", "FALSE")
	}
	if err != nil {
		r.Failf(first.Position, "%v", err)
	}
	r.literal(first, v)
	return true
}

// signed reads a number or a string, with any sign before it.
func (r *respeller) signed() string {
	if r.Accept("-") {
		return strings.TrimPrefix("-"+r.Next().Text, "--")
	}
	r.Accept("+")
	return r.Next().Text
}

// atAmount reports whether an interval's amount starts n tokens ahead.
func (r *respeller) atAmount(n int) bool {
	if r.ahead(n).Is("-") || r.ahead(n).Is("+") {
		n++
	} else if r.ahead(n).Kind == sqltoken.String && n == 1 {
		return true
	}
	amount, unit := r.ahead(n), r.ahead(n+1)
	return (amount.Kind == sqltoken.Number || amount.Kind == sqltoken.String) && unit.Kind == sqltoken.Word && builtin.IsUnit(unit.Text)
}

func (r *respeller) interval() (builtin.Value, error) {
	r.Expect("INTERVAL")
	var words []string
	for r.atAmount(0) {
		words = append(words, r.signed(), r.Next().Text)
	}
	switch {
	case words == nil:
		return builtin.Interval(r.Text("an interval"))
	case len(words) == 2 && r.Accept("TO"):
		return builtin.IntervalBetween(words[0], words[1], r.Name("a unit").Text)
	}
	return builtin.Interval(strings.Join(words, " "))
}
