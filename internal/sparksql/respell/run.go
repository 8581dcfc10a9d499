package respell

import (
	"cmp"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltoken"
)

// follower is a phrase that can come after an operand.
type follower struct {
	spark  string
	duckDB string // if it differs
	ends   bool   // no operand comes next
	resets bool   // a new expression comes next
}

// followers lists longer phrases before those that they start with.
var followers = []follower{
	{spark: ",", resets: true}, {spark: "AND", resets: true}, {spark: "OR", resets: true},
	{spark: "WHEN", resets: true}, {spark: "THEN", resets: true}, {spark: "ELSE", resets: true},
	{spark: "=", resets: true}, {spark: "==", duckDB: "=", resets: true}, {spark: "<>", resets: true}, {spark: "!=", resets: true},
	{spark: "<=", resets: true}, {spark: ">=", resets: true}, {spark: "<", resets: true}, {spark: ">", resets: true},
	{spark: "!<", duckDB: ">=", resets: true}, {spark: "!>", duckDB: "<=", resets: true},
	{spark: "<=>", duckDB: "IS NOT DISTINCT FROM", resets: true},
	{spark: "IS DISTINCT FROM", resets: true}, {spark: "IS NOT DISTINCT FROM", resets: true},
	{spark: "IS NULL", ends: true}, {spark: "IS NOT NULL", ends: true},
	{spark: "IS UNKNOWN", duckDB: "IS NULL", ends: true}, {spark: "IS NOT UNKNOWN", duckDB: "IS NOT NULL", ends: true},
	{spark: "IS TRUE", duckDB: "IS NOT DISTINCT FROM true", ends: true}, {spark: "IS NOT TRUE", duckDB: "IS DISTINCT FROM true", ends: true},
	{spark: "IS FALSE", duckDB: "IS NOT DISTINCT FROM false", ends: true}, {spark: "IS NOT FALSE", duckDB: "IS DISTINCT FROM false", ends: true},
	{spark: "BETWEEN", resets: true}, {spark: "NOT BETWEEN", resets: true},
	{spark: "LIKE"}, {spark: "NOT LIKE"}, {spark: "ILIKE"}, {spark: "NOT ILIKE"}, {spark: "ESCAPE"},
	{spark: "RLIKE", duckDB: "SIMILAR TO"}, {spark: "NOT RLIKE", duckDB: "NOT SIMILAR TO"},
	{spark: "REGEXP", duckDB: "SIMILAR TO"}, {spark: "NOT REGEXP", duckDB: "NOT SIMILAR TO"},
	{spark: "*"}, {spark: "/"}, {spark: "%"}, {spark: "DIV", duckDB: "//"},
	{spark: "ASC", ends: true}, {spark: "DESC", ends: true}, {spark: "NULLS FIRST", ends: true}, {spark: "NULLS LAST", ends: true},
	{spark: "WHERE", resets: true}, {spark: "HAVING", resets: true}, {spark: "QUALIFY", resets: true},
	{spark: "GROUP BY", resets: true}, {spark: "ORDER BY", resets: true}, {spark: "SORT BY", duckDB: "ORDER BY", resets: true},
	{spark: "LIMIT ALL", ends: true}, {spark: "LIMIT", resets: true}, {spark: "OFFSET", resets: true},
}

var setOperations = []string{"UNION", "INTERSECT", "EXCEPT", "MINUS"}

// unsupported gives, for each form that Sluice refuses, what to do instead.
var unsupported = map[string]string{
	"DISTRIBUTE BY": "leave it out", "CLUSTER BY": "leave it out", "TABLESAMPLE (": "filter with rand() or a hash",
	"|>": "write a SELECT", "COLLATE": "compare lower() of both sides", "WITH RECURSIVE": "join a fixed number of levels, or use sequence",
	"VERSION AS OF": "a pipeline reads current data", "TIMESTAMP AS OF": "a pipeline reads current data",
	"IDENTIFIER (": "write the name, or a ${setting}", "AT TIME ZONE": "use from_utc_timestamp or convert_timezone",
}

func (r *respeller) refuseUnsupported() {
	if next := r.Peek(); next.Kind == sqltoken.Word || next.Is("|>") {
		for phrase, instead := range unsupported {
			if r.At(phrase) {
				r.Failf(next.Position, "%s is not supported: %s", strings.TrimSuffix(phrase, " ("), instead)
			}
		}
	}
}

// binary is an operator that binds more loosely in Spark the lower its rank.
// DuckDB gives one rank to all of them but + and -.
type binary struct {
	spark, duckDB string
	rank          int
}

var binaries = []binary{
	{"+", "+", 5}, {"-", "-", 5}, {"||", "||", 5},
	{"> > >", "@>", 4}, {"> >", ">>", 4}, {"< <", "<<", 4}, {"&", "&", 3}, {"^", "&&", 2}, {"|", "|", 1},
}

// chain is the state of one run of operands and what is between them.
type chain struct {
	loosest    *binary // other than + and -, in the current expression
	operators  int     // in the current expression
	operations int     // set operations
}

// run respells up to a closing bracket or, after an operand, one of the phrases.
func (r *respeller) run(stop ...string) {
	r.nested(func() {
		var c chain
		for ended := false; !r.Done() && !r.At(")", "]") && (!ended || !r.At(stop...)); {
			if r.refuseUnsupported(); ended {
				ended = r.follower(&c)
			} else {
				ended = r.operand()
			}
			if max(c.operators, c.operations) > MaxChain {
				r.Failf(r.Peek().Position, "at most %d operations can follow one another: split the query into views or columns", MaxChain)
			}
		}
	})
}

// follower respells what comes after an operand, and reports whether it too ends one.
func (r *respeller) follower(c *chain) (ended bool) {
	next := r.Peek()
	switch {
	case isName(next) && !r.At("ASC", "DESC") && r.after(1).StartWith(",", "FROM"): // even a keyword
		r.alias()
		return true
	case r.postfix():
		c.operators++
		return true
	case r.binary(c):
		return false
	case r.clause(c):
		return true
	case r.At(setOperations...):
		r.setOperation()
		*c = chain{operations: c.operations + 1}
		return false
	case r.At("SELECT"):
		return false
	}
	for _, f := range followers {
		if r.replace(f.spark, cmp.Or(f.duckDB, f.spark)) {
			if c.operators++; f.resets {
				*c = chain{operations: c.operations}
			}
			return f.ends || r.quantifier(f.spark)
		}
	}
	if !isName(next) {
		r.Unexpected("an operator, a comma or a clause")
	}
	r.alias()
	return true
}

func (r *respeller) binary(c *chain) bool {
	for _, op := range binaries {
		if !r.At(op.spark) || strings.Contains(op.spark, " ") && !r.ahead(1).Adjacent {
			continue
		}
		additive := op.spark == "+" || op.spark == "-"
		if before := c.loosest; before != nil && (additive && before.spark == "||" || !additive && op.rank > before.rank) {
			r.Failf(r.Peek().Position, "put parentheses here to show whether %s or %s comes first",
				strings.ReplaceAll(before.spark, " ", ""), strings.ReplaceAll(op.spark, " ", ""))
		}
		if c.operators++; !additive {
			c.loosest = &op
		}
		r.replace(op.spark, op.duckDB)
		return true
	}
	return false
}

// quantifier respells the ALL or ANY that can follow a phrase.
func (r *respeller) quantifier(phrase string) (ended bool) {
	switch next := r.Peek(); {
	case strings.HasSuffix(phrase, " BY"):
		return !r.ahead(1).Is("(") && r.pass("ALL")
	case !strings.HasSuffix(phrase, "LIKE") || !r.At("ANY (", "SOME (", "ALL ("):
		return false
	case next.Is("ALL"):
		r.open(r.Take(2)[0], LikeAll)
	default:
		r.open(r.Take(2)[0], LikeAny)
	}
	r.run()
	r.require(")")
	return true
}

func (r *respeller) setOperation() {
	if !r.replace("MINUS", "EXCEPT") {
		r.pass(setOperations...)
	}
	if r.pass("ALL", "DISTINCT"); r.At("BY NAME") {
		r.Failf(r.Peek().Position, "BY NAME is not supported: list the columns in one order, or feed the table with a flow for each source")
	}
}

// clause respells a clause that is complete in itself, if one comes next.
func (r *respeller) clause(c *chain) bool {
	switch next := r.Peek(); {
	case r.pass("FROM"):
		r.from()
	case r.pass("IN", "NOT IN"):
		r.bracketed()
	case r.At("AS ("):
		r.Take(2)
		aliases := &Call{Position: next.Position}
		r.List(func() { aliases.Name = append(aliases.Name, r.Name("a column's name").Text) })
		r.Expect(")")
		r.emitFor(next, "AS "+r.standIn(aliases))
	case r.Accept("AS"):
		r.alias()
	case r.At("WITH ROLLUP", "WITH CUBE"):
		r.emit(",")
		r.open(next, strings.ToLower("with "+r.Take(2)[1].Text))
		r.emitFor(next, ")")
	case r.At("GROUPING SETS"):
		r.Failf(next.Position, "write GROUP BY GROUPING SETS (...), without the list of keys before it")
	case r.At("WINDOW") && r.ahead(2).Is("AS"):
		for r.pass("WINDOW", ",") {
			r.name("a window's name")
			r.require("AS")
			r.windowSpecification()
		}
	default:
		return false
	}
	c.loosest = nil
	return true
}

func (r *respeller) alias() {
	if r.emit("AS"); r.Peek().Kind == sqltoken.String {
		r.Failf(r.Peek().Position, "%s is a string: write a name bare or in backticks", r.Peek())
	}
	r.name("a name")
}

// postfix respells a subscript, a field, a cast or a JSON path, if one comes next.
func (r *respeller) postfix() bool {
	next := r.Peek()
	subscript := func(name string, argument builtin.Value) {
		r.emitFor(next, "[")
		r.open(next, name).Postfix = true
		r.literal(next, argument)
		r.emitFor(next, ")]")
	}
	switch {
	case r.pass("["):
		r.run()
		r.require("]")
	case r.pass("."):
		r.name("a field's name")
	case r.Accept("::"):
		subscript("cast", builtin.Null(schema.ReadType(r.Cursor)))
	case r.Accept("? ::"):
		subscript("try_cast", builtin.Null(schema.ReadType(r.Cursor)))
	case r.Accept(":"):
		subscript(":", builtin.Text(r.jsonPath()))
	default:
		return false
	}
	return true
}

func (r *respeller) jsonPath() string {
	path := "$"
	for {
		switch {
		case r.Accept("["):
			if step := r.Next(); step.Kind == sqltoken.String {
				path += "['" + step.Text + "']"
			} else {
				path += "[" + step.Text + "]"
			}
			r.Expect("]")
		case path == "$" || r.Accept("."):
			path += ".`" + r.Name("a field's name").Text + "`"
		default:
			return path
		}
	}
}
