package sparksql

import (
	"slices"
	"strings"
	"unicode"

	"sluice/internal/fault"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

const noVariant = "keep the JSON as a STRING and read it with a:b or from_json"

// instead says what to write for functions that people expect and Sluice lacks.
var instead = map[string]string{
	"secret":                      "a secret may only be an option of a source or sink, never a row's value",
	"input_file_name":             "use _metadata.file_path",
	"monotonically_increasing_id": "use uuid(), a hash of the key, or row_number() in a materialized view",
	"parse_json":                  noVariant,
	"try_parse_json":              noVariant,
	"variant_get":                 noVariant,
	"try_variant_get":             noVariant,
	"current_catalog":             "write the name, or a ${setting}",
	"current_schema":              "write the name, or a ${setting}",
	"to_number":                   "remove the symbols with regexp_replace, then cast",
	"try_to_number":               "remove the symbols with regexp_replace, then try_cast",
	"make_interval":               "use make_ym_interval or make_dt_interval",
	"from_csv":                    "use split",
}

// ignoringNulls lists the functions that take IGNORE NULLS.
var ignoringNulls = []string{"first", "first_value", "any_value", "last", "last_value", "lag", "lead", "nth_value"}

// function translates a call in an expression.
func (s *scope) function(n *sqltree.Node, call *respell.Call, operands []*sqltree.Node) builtin.Value {
	name, at := strings.Join(call.Name, "."), call.Position
	kind, known := builtin.Lookup(name)
	switch {
	case call.Star:
		return s.fail(at, "* is allowed only in a select list, or in a function such as count or struct")
	case s.isTimeWindow(n):
		return s.timeWindowCall(n, name)
	case len(call.Name) == 2 && call.Name[0] == "duckdb":
		return s.duckDBFunction(n, call)
	case !known:
		return s.definedFunction(n, call)
	case kind == builtin.Generator:
		return s.fail(at, "%s gives rows, so it must be a whole select item or stand in LATERAL VIEW", name)
	case call.IgnoreNulls && !slices.Contains(ignoringNulls, name):
		return s.fail(at, "%s does not take IGNORE NULLS", name)
	}
	args, modifiers := s.callParts(n, call, operands, kind)
	return s.builtin(at, name, args, modifiers)
}

// callParts translates a call's arguments and clauses, and checks that they suit its kind.
func (s *scope) callParts(n *sqltree.Node, call *respell.Call, operands []*sqltree.Node, kind builtin.Kind) (args []builtin.Value, modifiers builtin.Modifiers) {
	name, at, windowed := strings.Join(call.Name, "."), call.Position, n.Class() == "WINDOW"
	filter, orders := n.Get("filter"), n.List("order_bys", "orders")
	if windowed {
		filter, orders = n.Get("filter_expr"), n.List("arg_orders")
	}
	switch {
	case kind != builtin.Aggregate && (n.Bool("distinct") || filter != nil || len(orders) > 0):
		s.fail(at, "%s is not an aggregate, so it takes no DISTINCT, FILTER or WITHIN GROUP", name)
	case kind == builtin.Scalar && windowed:
		s.fail(at, "%s is not an aggregate or window function, so it takes no OVER", name)
	case kind == builtin.Analytic && len(n.List("orders")) == 0:
		s.fail(at, "%s needs OVER (... ORDER BY ...)", name)
	}
	if kind == builtin.Scalar {
		return s.arguments(call, operands), modifiers
	}
	aliasFirst := s.aliasFirst
	s.aliasFirst = nil
	uses := s.record(func() {
		args = s.arguments(call, operands)
		modifiers = builtin.Modifiers{Distinct: n.Bool("distinct"), IgnoreNulls: call.IgnoreNulls, Order: s.sortKeys(orders, s.expression)}
		if modifiers.Filter = s.pivotFilter; filter != nil {
			modifiers.Filter = strings.TrimPrefix(s.pivotFilter+" AND "+s.condition(s.expression(filter), filter, "FILTER"), " AND ")
		}
		if windowed {
			modifiers.Over = s.over(n)
		}
	})
	s.aliasFirst = aliasFirst
	s.forbid(uses, "inside "+name, windowUse)
	if windowed {
		s.uses = append(append(s.uses, uses...), use{kind: windowUse, name: name, position: at})
	} else {
		s.forbid(uses, "inside "+name, aggregateUse)
		s.uses = append(s.uses, use{kind: aggregateUse, name: name, position: at})
	}
	return args, modifiers
}

func (s *scope) arguments(call *respell.Call, operands []*sqltree.Node) []builtin.Value {
	var args []builtin.Value
	for i, operand := range operands {
		switch star := s.call(operand); {
		case star != nil && star.Star && call.Name[0] == "count" && len(operands) == 1 && star.Name == nil && star.Except == nil:
		case star != nil && star.Star:
			for _, it := range s.star(star) {
				args, s.uses = append(args, it.Value), append(s.uses, it.uses...)
				s.noteClock(it.Value)
			}
		case operand.Class() == "LAMBDA":
			args = append(args, s.lambda(operand))
		case call.Aliases[i] != "":
			args = append(args, s.expression(operand).As(call.Aliases[i]))
		default:
			args = append(args, s.expression(operand))
		}
	}
	return args
}

func (s *scope) lambda(n *sqltree.Node) builtin.Value {
	names := []*sqltree.Node{n.Get("lhs")}
	if names[0].Class() == "FUNCTION" {
		names = names[0].Arguments()
	}
	body := func(parameters []builtin.Value) builtin.Value {
		outside := s.variables
		defer func() { s.variables = outside }()
		for i, parameter := range parameters {
			s.variables = append(slices.Clip(s.variables), parameter.As(names[i].Name()[0]))
		}
		return s.expression(n.Get("expr"))
	}
	return builtin.Value{Name: "lambdafunction()", Lambda: &builtin.Lambda{Arity: len(names), Body: body}}
}

// builtin translates a call of a function that package builtin declares.
func (s *scope) builtin(at fault.Position, name string, args []builtin.Value, modifiers builtin.Modifiers) builtin.Value {
	if !allValid(args) {
		return builtin.Value{}
	}
	v, err := s.env.Call(name, args, modifiers)
	s.report(at, err)
	v.Name, v.Named = defaultName(name, args, v), false
	return v
}

// maxDefaultName is the length at which a default name is cut short.
const maxDefaultName = 200

// defaultName is what a call is called in a select list without an alias. It is
// Spark's name for the common cases.
func defaultName(function string, args []builtin.Value, result builtin.Value) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name
	}
	name := function + "(" + strings.Join(names, ", ") + ")"
	switch isSymbol := !unicode.IsLetter(rune(function[0])); {
	case (function == "cast" || function == "try_cast") && args[0].Named:
		name = names[0]
	case function == "cast" || function == "try_cast":
		name = strings.ToUpper(function) + "(" + names[0] + " AS " + result.Type.String() + ")"
	case function == ":":
		path := strings.Split(strings.ReplaceAll(names[1], "'", "`"), "`")
		name = path[max(len(path)-2, 0)]
	case function == "[]":
		name = names[0] + "[" + names[1] + "]"
	case function == "count" && len(args) == 0:
		name = "count(1)"
	case isSymbol && len(args) == 1:
		name = "(" + function + " " + names[0] + ")"
	case isSymbol || function == "and" || function == "or":
		name = "(" + strings.Join(names, " "+strings.ToUpper(function)+" ") + ")"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(name[:min(len(name), maxDefaultName)], "\x00", ""), "")
}

func (s *scope) sortKeys(orders []*sqltree.Node, translate func(*sqltree.Node) builtin.Value) []builtin.SortKey {
	var keys []builtin.SortKey
	for _, order := range orders {
		keys = append(keys, sortKey(order, s.env.Sortable(translate(order.Get("expression")))))
	}
	return keys
}

// sortKey follows Spark, where NULL is the least value unless told otherwise.
func sortKey(order *sqltree.Node, v builtin.Value) builtin.SortKey {
	descending, nulls := order.Type() == "DESCENDING", order.Text("null_order")
	return builtin.SortKey{Value: v, Descending: descending, NullsFirst: strings.HasSuffix(nulls, "FIRST") || !descending && !strings.HasSuffix(nulls, "LAST")}
}

// over spells a window function's partitions, order and frame.
func (s *scope) over(n *sqltree.Node) string {
	var sql string
	if partitions := s.values(n.List("partitions")); len(partitions) > 0 {
		sql = "PARTITION BY " + builtin.Join(partitions)
	}
	sql += builtin.OrderBy(s.sortKeys(n.List("orders"), s.expression))
	start, end := n.Text("start"), n.Text("end")
	if start != "UNBOUNDED_PRECEDING" || end != "CURRENT_ROW_RANGE" {
		unit := " ROWS"
		if strings.HasSuffix(start, "_RANGE") || strings.HasSuffix(end, "_RANGE") {
			unit = " RANGE"
		}
		sql += unit + " BETWEEN " + s.frameBound(start, n.Get("start_expr")) + " AND " + s.frameBound(end, n.Get("end_expr"))
	}
	return "(" + strings.TrimSpace(sql) + ")"
}

// frameBound spells a bound such as UNBOUNDED_PRECEDING, CURRENT_ROW_ROWS or EXPR_FOLLOWING_RANGE.
func (s *scope) frameBound(kind string, offset *sqltree.Node) string {
	words := strings.Split(kind, "_")
	if offset != nil {
		words[0] = s.expression(offset).SQL
	}
	return words[0] + " " + words[1]
}
