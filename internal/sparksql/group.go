package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

// groupBy returns a SELECT's grouping keys and its GROUP BY clause.
func (s *scope) groupBy(n *sqltree.Node) (keys []item, sql string) {
	nodes, sets := n.List("group_expressions"), n.List("group_sets")
	suffix := ""
	if len(nodes) > 0 {
		if call := s.call(nodes[len(nodes)-1]); call != nil && !call.Star && (call.Name[0] == respell.Rollup || call.Name[0] == respell.Cube) {
			nodes, suffix = nodes[:len(nodes)-1], strings.ToUpper(strings.TrimPrefix(call.Name[0], "with "))
		}
	}
	for _, node := range nodes {
		keys = append(keys, s.groupKey(node))
	}
	if n.Text("aggregate_handling") == "FORCE_AGGREGATES" {
		keys = slices.DeleteFunc(slices.Clone(s.items), func(it item) bool {
			return hasUse(it.uses, aggregateUse) || hasUse(it.uses, windowUse) || !hasUse(it.uses, columnUse)
		})
	}
	spelled := make([]builtin.Value, len(keys))
	for i, key := range keys {
		s.forbid(key.uses, "in GROUP BY", aggregateUse, windowUse)
		spelled[i] = notOrdinal(key.Value)
	}
	switch {
	case suffix != "":
		return keys, " GROUP BY " + suffix + " (" + builtin.Join(spelled) + ")"
	case len(sets) > 1 || len(sets) == 1 && len(keys) == 0:
		return keys, " GROUP BY GROUPING SETS (" + groupingSets(sets, spelled) + ")"
	case len(keys) > 0:
		return keys, " GROUP BY " + builtin.Join(spelled)
	}
	return nil, ""
}

// groupKey reads an integer as a place in the select list, and a name as a column or else an alias.
func (s *scope) groupKey(n *sqltree.Node) item {
	switch i, isOrdinal := s.ordinal(n, "GROUP BY"); {
	case !isOrdinal:
		return s.item(n)
	case i >= 0:
		return s.items[i]
	}
	return item{}
}

func groupingSets(sets []*sqltree.Node, keys []builtin.Value) string {
	spelled := make([]string, len(sets))
	for i, set := range sets {
		var members []builtin.Value
		for _, text := range set.Texts() {
			place, _ := strconv.Atoi(text) // DuckDB numbered it
			members = append(members, keys[place])
		}
		spelled[i] = "(" + builtin.Join(members) + ")"
	}
	return strings.Join(spelled, ", ")
}

// ungrouped returns the columns that are used outside every key.
func ungrouped(uses []use, keys []item) []use {
	isKey := map[string]bool{"": true} // an expression with a mistake has been reported
	for _, key := range keys {
		isKey[key.SQL] = true
	}
	return slices.DeleteFunc(slices.Clone(uses), func(u use) bool {
		return u.kind != columnUse || slices.ContainsFunc(u.within, func(sql string) bool { return isKey[sql] })
	})
}
