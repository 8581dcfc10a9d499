package sparksql

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltree"
)

func (s *scope) join(n *sqltree.Node) relation {
	left, kind, condition := s.from(n.Get("left")), n.Text("join_type"), n.Get("condition")
	keys := n.Texts("using_columns")
	isCross := n.Text("ref_type") == "CROSS" || kind == "INNER" && condition.Class() == "CONSTANT" && condition.Bool("literal", "text")
	if isCross && n.Get("right").Type() == "TABLE_FUNCTION" {
		return s.generated(left, n.Get("right"))
	}
	// The right side may be lateral, so the left's columns are correlated in it.
	right := s.beside(left).inner().from(n.Get("right"))
	if right.alias == "" {
		right.sql = "(" + right.sql + ")"
	}
	joined := relation{columns: slices.Concat(left.columns, right.columns), broken: left.broken || right.broken}
	if isCross {
		joined.sql = left.sql + " CROSS JOIN " + right.sql
		return joined
	}
	if n.Text("ref_type") == "NATURAL" {
		keys = sharedNames(left, right)
	}
	on := "true"
	if condition != nil {
		on = s.beside(joined).rowFilter(condition, "ON")
	} else if len(keys) > 0 {
		joined.columns, on = s.using(kind, keys, left, right, s.position(n))
	}
	if kind == "SEMI" || kind == "ANTI" {
		joined.columns = slices.DeleteFunc(joined.columns, func(c column) bool {
			return slices.ContainsFunc(right.columns, func(other column) bool { return other.SQL == c.SQL })
		})
	}
	joined.sql = left.sql + " " + kind + " JOIN " + right.sql + " ON " + on
	return joined
}

func sharedNames(left, right relation) []string {
	var names []string
	for _, c := range left.columns {
		if !c.hidden && !c.merged && slices.ContainsFunc(right.columns, func(other column) bool { return !other.hidden && strings.EqualFold(other.Name, c.Name) }) {
			names = append(names, c.Name)
		}
	}
	return names
}

// using returns the columns and the condition of a join on keys. Each key comes
// first and once; each side's own is still there under its table's name.
func (s *scope) using(kind string, keys []string, left, right relation, at fault.Position) (columns []column, on string) {
	rest := slices.Concat(left.columns, right.columns)
	var equalities []builtin.Value
	for _, key := range keys {
		sides := []builtin.Value{s.joinKey(left, key, "left", at), s.joinKey(right, key, "right", at)}
		equalities = append(equalities, s.builtin(at, "=", sides, builtin.Modifiers{}))
		shown := sides[0]
		switch kind {
		case "RIGHT":
			shown = sides[1]
		case "FULL":
			shown = s.builtin(at, "coalesce", sides, builtin.Modifiers{}).As(shown.Name)
		}
		columns = append(columns, column{Value: shown})
		rest = slices.DeleteFunc(rest, func(c column) bool {
			isKey := c.SQL == sides[0].SQL || c.SQL == sides[1].SQL
			if isKey {
				c.merged = true
				columns = append(columns, c)
			}
			return isKey
		})
	}
	return append(columns, rest...), s.builtin(at, "and", equalities, builtin.Modifiers{}).SQL
}

func (s *scope) joinKey(r relation, key, side string, at fault.Position) builtin.Value {
	inside := &scope{columns: r.columns}
	switch matches, _ := inside.find([]string{key}); {
	case len(matches) == 1:
		return matches[0].Value
	case len(matches) > 1:
		return s.fail(at, "the %s side of the join has %s twice: write the condition with ON", side, key).As(key)
	case !r.broken:
		s.fail(at, "the %s side of the join has no column %s%s", side, key, fault.Suggest(key, inside.visibleNames(false)))
	}
	return builtin.Value{}.As(key)
}
