package split

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/sqltree"
)

// aggregateNames lists DuckDB's aggregates and the macros over them. Asking DuckDB
// would take longer than the rest of planning.
//
//go:embed aggregates.txt
var aggregateNames string

var aggregateFunctions = strings.Fields(aggregateNames)

func isAggregate(n *sqltree.Node) bool { return slices.Contains(aggregateFunctions, functionName(n)) }

// merge says how to compute an aggregate from the partial results of batches.
type merge struct {
	// Each part is an aggregate of the arguments $1 and $2, and one that merges its
	// results, in which $a and $b are the first and second part.
	parts [][2]string
	// result is over the merged parts, and is $a if empty.
	result string
	// ordered results depend on the order of the rows.
	ordered bool
}

const (
	countOfFirst  = "CAST(coalesce(sum($a), 0) AS BIGINT)"
	countOfSecond = "CAST(coalesce(sum($b), 0) AS BIGINT)"
)

func itself(name string) merge { return merge{parts: [][2]string{{name + "($1)", name + "($a)"}}} }

func picking(name string) merge {
	return merge{parts: [][2]string{{name + "($1)", name + "($a) FILTER ($b > 0)"}, {"count(*)", countOfSecond}}, ordered: true}
}

func pickingBy(extreme string) merge {
	name := "arg_" + extreme + "_null"
	return merge{parts: [][2]string{{name + "($1, $2)", name + "($a, $b)"}, {extreme + "($2)", extreme + "($b)"}}}
}

var merges = map[string]merge{
	"count_star": {parts: [][2]string{{"count(*)", countOfFirst}}},
	"count":      {parts: [][2]string{{"count($1)", countOfFirst}}},
	"avg":        {parts: [][2]string{{"sum($1)", "sum($a)"}, {"count($1)", countOfSecond}}, result: "CAST($a AS DOUBLE) / $b"},
	"sum":        itself("sum"), "min": itself("min"), "max": itself("max"), "bool_and": itself("bool_and"), "bool_or": itself("bool_or"),
	"bit_and": itself("bit_and"), "bit_or": itself("bit_or"), "bit_xor": itself("bit_xor"),
	"arg_min_null": pickingBy("min"), "arg_max_null": pickingBy("max"), "first": picking("first"), "last": picking("last"),
}

func isMergeable(call *sqltree.Node) bool {
	name, arguments := functionName(call), 1
	if strings.HasPrefix(name, "arg_") {
		arguments = 2
	}
	_, known := merges[name]
	return known && len(call.Arguments()) <= arguments && !call.Bool("distinct") && len(call.List("order_bys", "orders")) == 0
}

// partial is a stored partial result, and the aggregate that merges such.
type partial struct {
	stored
	merged string
}

// readPartials stores a call's partial results, and makes it merge them.
func (g *grouper) readPartials(call *sqltree.Node) {
	recipe, label, filter := merges[functionName(call)], g.label(call, g.in)(), ""
	if condition := call.Get("filter"); condition != nil {
		filter = " FILTER (WHERE " + g.sql(condition) + ")"
	}
	var arguments, names, results []string
	for i, argument := range call.Arguments() {
		arguments = append(arguments, fmt.Sprintf("$%d", i+1), g.sql(argument))
	}
	first := slices.IndexFunc(g.partials, func(p partial) bool { return sameExpression(p.node, call) })
	if first < 0 {
		first = len(g.partials)
		for i, part := range recipe.parts {
			sql := strings.NewReplacer(arguments...).Replace(part[0]) + filter
			g.partials = append(g.partials, partial{stored: stored{node: call.Clone(), sql: sql, name: g.nameFor(fmt.Sprint(label, i))}})
		}
	}
	placeholders, partials := []string{"$a", "$b"}, g.partials[first:first+len(recipe.parts)]
	for i, p := range partials {
		names = append(names, placeholders[i], p.name)
	}
	for i, part := range recipe.parts {
		partials[i].merged = strings.NewReplacer(names...).Replace(part[1])
		results = append(results, placeholders[i], partials[i].merged)
	}
	g.replaceExpression(call, strings.NewReplacer(results...).Replace(cmp.Or(recipe.result, "$a")))
}
