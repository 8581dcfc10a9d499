package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

// operators gives Spark's name for each operator in DuckDB's tree, by the node's
// type or the function's name. Some stand in for operators that DuckDB lacks.
var operators = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_LESSTHANOREQUALTO": "<=",
	"COMPARE_GREATERTHAN": ">", "COMPARE_GREATERTHANOREQUALTO": ">=", "COMPARE_NOT_DISTINCT_FROM": "<=>", "COMPARE_DISTINCT_FROM": "not <=>",
	"COMPARE_BETWEEN": "between", "COMPARE_IN": "in", "COMPARE_NOT_IN": "not in", "CONJUNCTION_AND": "and", "CONJUNCTION_OR": "or",
	"OPERATOR_NOT": "not", "OPERATOR_IS_NULL": "isnull", "OPERATOR_IS_NOT_NULL": "isnotnull", "ARRAY_EXTRACT": "[]",
	"+": "+", "-": "-", "*": "*", "/": "/", "%": "%", "//": "div", "||": "||", "&": "&", "|": "|", "&&": "^",
	"<<": "<<", ">>": ">>", "@>": ">>>", "regexp_full_match": "rlike",
	"~~": "like", "!~~": "not like", "like_escape": "like", "not_like_escape": "not like",
	"~~*": "ilike", "!~~*": "not ilike", "ilike_escape": "ilike", "not_ilike_escape": "not ilike",
}

// expression translates an expression, noting its uses in the scope.
func (s *scope) expression(n *sqltree.Node) builtin.Value {
	if s.expressions++; s.expressions > maxExpressions || s.bytes > maxSQLBytes {
		return s.tooLarge()
	}
	mark := len(s.uses)
	v := s.dispatch(n)
	if len(v.SQL) > maxSQLBytes || typeParts(v.Type) > maxTypeParts {
		return s.tooLarge()
	}
	for i := mark; i < len(s.uses); i++ {
		s.uses[i].within = append(s.uses[i].within, v.SQL)
	}
	s.noteClock(v)
	return v
}

// noteClock counts a use of current_timestamp(), or of a column that is just that.
func (s *scope) noteClock(v builtin.Value) {
	if v.Clock {
		s.env.ClockReads++
	}
}

func typeParts(t schema.Type) int {
	parts := 1
	for _, inner := range []*schema.Type{t.Key, t.Element} {
		if inner != nil {
			parts += typeParts(*inner)
		}
	}
	for _, field := range t.Fields {
		parts += typeParts(field.Type)
	}
	return parts
}

func (s *scope) tooLarge() builtin.Value {
	if s.expressions < 2*maxExpressions { // which marks it as said
		s.fail(s.text.Token(0).Position, "the query grows too large once its aliases, stars and functions are written out: split it into views")
	}
	s.expressions = 2 * maxExpressions
	return builtin.Value{}
}

// rowValue translates an expression in a place that sees one row at a time.
func (s *scope) rowValue(n *sqltree.Node, place string) (v builtin.Value) {
	s.forbid(s.record(func() { v = s.expression(n) }), place, aggregateUse, windowUse)
	return v
}

// rowFilter returns the SQL of a WHERE or ON condition.
func (s *scope) rowFilter(n *sqltree.Node, clause string) string {
	s.filter = n
	return s.condition(s.rowValue(n, "in "+clause), n, clause)
}

// condition returns the SQL of a clause's condition.
func (s *scope) condition(v builtin.Value, n *sqltree.Node, clause string) string {
	if kind := v.Type.Kind; v.Valid() && kind != schema.Boolean && kind != schema.Void && kind != schema.String {
		s.fail(s.position(n), "%s needs a BOOLEAN, not %s", clause, v.Type)
		return ""
	}
	return s.cast(v, schema.Of(schema.Boolean), s.position(n)).SQL
}

func (s *scope) cast(v builtin.Value, to schema.Type, at fault.Position) builtin.Value {
	if !v.Valid() || to.Kind == "" {
		return builtin.Value{}
	}
	cast, err := s.env.Cast(v, to)
	s.report(at, err)
	cast.Name, cast.Named = v.Name, v.Named
	return cast
}

func (s *scope) dispatch(n *sqltree.Node) builtin.Value {
	at := s.position(n)
	switch class := n.Class(); {
	case class == "PARAMETER":
		i, _ := strconv.Atoi(n.Text("identifier")) // respell numbered it
		return s.text.Literals[i-1]
	case class == "CONSTANT" && n.Text("literal", "kind") == "BOOLEAN":
		return builtin.Bool(n.Bool("literal", "text"))
	case class == "CONSTANT":
		return builtin.Null(schema.Of(schema.Void))
	case class == "COLUMN_REF":
		return s.resolve(n.Name(), at)
	case class == "CASE":
		return s.conditional(n)
	case class == "SUBQUERY":
		return s.subquery(n)
	case class == "LAMBDA":
		return s.fail(at, "a lambda can only be an argument of a function such as transform")
	case n.Type() == "STRUCT_EXTRACT":
		children := n.List("children")
		return s.members(s.expression(children[0]), []string{children[1].Text("literal", "text")}, at, nil)
	case s.call(n) != nil:
		return s.function(n, s.call(n), n.Arguments())
	case class == "FUNCTION" && n.Name()[0] == "row":
		fields := s.values(n.Arguments())
		for i := range fields {
			fields[i].Named = false
		}
		return s.builtin(at, "struct", fields, builtin.Modifiers{})
	}
	return s.operator(n)
}

func (s *scope) values(nodes []*sqltree.Node) []builtin.Value {
	values := make([]builtin.Value, len(nodes))
	for i, n := range nodes {
		values[i] = s.expression(n)
	}
	return values
}

func allValid(values []builtin.Value) bool {
	return !slices.ContainsFunc(values, func(v builtin.Value) bool { return !v.Valid() })
}

func (s *scope) operator(n *sqltree.Node) builtin.Value {
	at, key, operands := s.position(n), n.Type(), n.List("children")
	switch n.Class() {
	case "FUNCTION":
		key, operands = n.Name()[len(n.Name())-1], n.Arguments()
	case "COMPARISON":
		operands = []*sqltree.Node{n.Get("left"), n.Get("right")}
	case "BETWEEN":
		operands = []*sqltree.Node{n.Get("input"), n.Get("lower"), n.Get("upper")}
	}
	name, negated := strings.CutPrefix(operators[key], "not ")
	if name == "" {
		return s.fail(at, "this is not an expression that Spark SQL has")
	}
	apply := func(args ...builtin.Value) builtin.Value {
		v := s.builtin(at, name, args, builtin.Modifiers{Filtering: n == s.filter && name == "and"})
		if negated {
			return s.builtin(at, "not", []builtin.Value{v}, builtin.Modifiers{})
		}
		return v
	}
	last := operands[len(operands)-1]
	switch call := s.call(last); {
	case call != nil && call.Postfix:
		return s.function(last, call, append(operands[:1:1], last.Arguments()...))
	case call != nil && !call.Star && (call.Name[0] == respell.LikeAny || call.Name[0] == respell.LikeAll):
		subject, patterns := s.expression(operands[0]), s.values(last.Arguments())
		for i, pattern := range patterns {
			patterns[i] = apply(subject, pattern)
		}
		return s.builtin(at, map[string]string{respell.LikeAny: "or", respell.LikeAll: "and"}[call.Name[0]], patterns, builtin.Modifiers{})
	}
	return apply(s.values(operands)...)
}

func (s *scope) conditional(n *sqltree.Node) builtin.Value {
	checks := n.List("case_checks")
	var nodes []*sqltree.Node
	for _, check := range checks {
		nodes = append(nodes, check.Get("when_expr"), check.Get("then_expr"))
	}
	nodes = append(nodes, n.Get("else_expr"))
	if nodes[0].Text("literal", "kind") != "INTEGER" {
		return s.builtin(s.position(n), "case", s.values(nodes), builtin.Modifiers{})
	}
	parts := s.values(nodes[1:])
	if !allValid(parts) {
		return builtin.Value{}
	}
	v, err := s.env.MatchCase(parts)
	s.report(s.position(n), err)
	v.Name = defaultName("case", parts, v)
	return v
}

func (s *scope) subquery(n *sqltree.Node) builtin.Value {
	at, boolean := s.position(n), schema.Of(schema.Boolean)
	result := s.query(n.Get("subquery", "node"))
	if len(s.variables) > 0 {
		return s.fail(at, "a subquery is not allowed inside a lambda")
	}
	for _, v := range result.columns {
		s.noteClock(v)
	}
	switch kind := n.Text("subquery_type"); {
	case kind == "EXISTS":
		return builtin.Value{SQL: "(EXISTS (" + result.sql + "))", Type: boolean, Name: "exists()"}
	case kind == "ANY":
		return s.inSubquery(n.Get("child"), result, at)
	case result.broken:
		return builtin.Value{}
	case len(result.columns) != 1:
		return s.fail(at, "a subquery used as a value must give one column, not %d", len(result.columns))
	}
	return builtin.Value{SQL: "(" + result.sql + ")", Type: result.columns[0].Type, Name: "scalarsubquery()"}
}

func (s *scope) inSubquery(subject *sqltree.Node, choices result, at fault.Position) builtin.Value {
	nodes := []*sqltree.Node{subject}
	if subject.Class() == "FUNCTION" && subject.Name()[0] == "row" {
		nodes = subject.Arguments()
	}
	values := s.values(nodes)
	types, ok := s.commonTypes("IN", at, result{columns: values}, choices)
	if !ok {
		return builtin.Value{}
	}
	for i, v := range values {
		values[i] = s.cast(v, types[i], at)
	}
	sql := "((" + builtin.Join(values) + ") IN (" + s.recast(choices, types, at).sql + "))"
	return builtin.Value{SQL: sql, Type: schema.Of(schema.Boolean), Name: "(" + values[0].Name + " IN (listquery()))"}
}
