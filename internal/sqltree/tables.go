package sqltree

import (
	"slices"
	"strings"
)

// Tables returns every BASE_TABLE and TABLE_FUNCTION reference in a query, at
// any depth, except those that name a CTE in scope. The caller may rename or
// Replace each one. A CTE is in scope, as in DuckDB's binder, in the CTEs after
// it, in its query's body, and in the recursive half of its own definition.
func Tables(query *Node) []*Node {
	var tables []*Node
	collectTables(query, nil, &tables)
	return tables
}

func collectTables(n *Node, ctes []string, tables *[]*Node) {
	definitions := n.Get("cte_map")
	for _, cte := range definitions.List("map") {
		collectTables(cte.Get("value"), ctes, tables)
		ctes = append(slices.Clip(ctes), Fold(cte.Text("key")))
	}
	switch name := n.Name(); {
	case n.Class() != "":
	case n.Type() == "TABLE_FUNCTION",
		n.Type() == "BASE_TABLE" && (len(name) != 1 || !slices.Contains(ctes, Fold(name[0]))):
		*tables = append(*tables, n)
	}
	for child := range n.Children() {
		switch {
		case child == definitions:
		case n.Type() == "RECURSIVE_CTE_NODE" && child == n.Get("right"):
			collectTables(child, append(slices.Clip(ctes), Fold(n.Text("cte_name"))), tables)
		default:
			collectTables(child, ctes, tables)
		}
	}
}

// Fold lowers a name as DuckDB does to compare it: ASCII letters only.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
