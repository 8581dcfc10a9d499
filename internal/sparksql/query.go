package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltree"
)

// result is a translated query. Its SQL calls its columns by their storedNames.
type result struct {
	sql     string
	columns []builtin.Value
	// broken means that a mistake keeps its columns from being known.
	broken bool
}

type cte struct {
	name, stored string
	result       result
	aliases      []string
}

// storedNames gives each column a name of its own, as DuckDB needs and Spark does not.
func storedNames(columns []builtin.Value) []string {
	names := make([]string, len(columns))
	taken := map[string]bool{"": true}
	for i, c := range columns {
		names[i] = c.Name
		for n := i; taken[strings.ToLower(names[i])]; n++ {
			names[i] = c.Name + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}

// selecting returns the query SELECT values, followed by the rest of its clauses.
func (s *scope) selecting(start string, values []builtin.Value, rest string) result {
	list := make([]string, len(values))
	for i, name := range storedNames(values) {
		list[i] = values[i].SQL + " AS " + schema.QuoteName(name)
		if s.bytes += len(list[i]); s.bytes > maxSQLBytes {
			s.tooLarge()
			return result{broken: true}
		}
	}
	return result{sql: start + " " + strings.Join(list, ", ") + rest, columns: values}
}

// query translates a query, for which this scope's columns are correlated.
func (s *scope) query(n *sqltree.Node) result {
	s = s.inner()
	var with []string
	for _, definition := range n.List("cte_map", "map") {
		c := cte{name: definition.Text("key"), result: s.query(definition.Get("value", "query_node")), aliases: definition.Texts("value", "aliases")}
		c.stored = s.newName("cte")
		s.ctes, with = append(slices.Clip(s.ctes), c), append(with, c.stored+" AS ("+c.result.sql+")")
	}
	var r result
	if n.Type() == "SELECT_NODE" {
		r = s.selectQuery(n)
	} else {
		r = s.setOperation(n)
	}
	if len(with) > 0 {
		r.sql = "WITH " + strings.Join(with, ", ") + " " + r.sql
	}
	return r
}

func (s *scope) setOperation(n *sqltree.Node) result {
	operator, at := n.Text("setop_type"), s.position(n)
	var sides []result
	for _, child := range n.List("children") {
		sides = append(sides, s.query(child))
	}
	types, ok := s.commonTypes(operator, at, sides...)
	if !ok {
		return result{broken: true}
	}
	if n.Bool("setop_all") {
		operator += " ALL"
	}
	var combined result
	for i, side := range sides {
		if side = s.recast(side, types, at); i == 0 {
			combined = result{sql: "(" + side.sql + ")", columns: slices.Clone(side.columns)}
			continue
		}
		combined.sql += " " + operator + " (" + side.sql + ")"
		for j, c := range side.columns {
			combined.columns[j].Clock = combined.columns[j].Clock || c.Clock
		}
	}
	if len(n.List("modifiers")) == 0 {
		return combined
	}
	from := s.derive(combined, "("+combined.sql+")")
	s.columns = from.columns
	for _, c := range from.columns {
		s.items = append(s.items, item{Value: c.Value})
	}
	order, uses := s.orderAndLimit(n)
	s.forbid(uses, "in the ORDER BY of a "+operator, aggregateUse, windowUse)
	return s.selecting("SELECT", from.values(), from.clause()+order)
}

// commonTypes returns the type to which each column of several results widens.
func (s *scope) commonTypes(operator string, at fault.Position, sides ...result) (types []schema.Type, ok bool) {
	if slices.ContainsFunc(sides, func(r result) bool { return r.broken || !allValid(r.columns) }) {
		return nil, false
	}
	first := sides[0].columns
	types = slices.Repeat([]schema.Type{schema.Of(schema.Void)}, len(first))
	for _, side := range sides {
		if len(side.columns) != len(first) {
			s.fail(at, "%s needs the same number of columns throughout, but has %d and %d", operator, len(first), len(side.columns))
			return nil, false
		}
		for i, c := range side.columns {
			common, ok := builtin.CommonType(types[i], c.Type)
			if !ok {
				s.fail(at, "%s cannot mix %s with %s in column %d (%s): cast one of them", operator, types[i], c.Type, i+1, first[i].Name)
				return nil, false
			}
			types[i] = common
		}
	}
	return types, true
}

// recast returns the query with its columns cast to the types.
func (s *scope) recast(r result, types []schema.Type, at fault.Position) result {
	if slices.EqualFunc(r.columns, types, func(v builtin.Value, t schema.Type) bool { return v.Type.String() == t.String() }) {
		return r
	}
	from := s.derive(r, "("+r.sql+")")
	values := from.values()
	for i, v := range values {
		if values[i] = s.cast(v, types[i], at); v.Clock && !values[i].Clock {
			s.env.ClockReads++
		}
	}
	return s.selecting("SELECT", values, from.clause())
}

// orderAndLimit translates a query's last clauses, after its select list.
func (s *scope) orderAndLimit(n *sqltree.Node) (sql string, uses []use) {
	for _, modifier := range n.List("modifiers") {
		switch modifier.Type() {
		case "ORDER_MODIFIER":
			s.aliasFirst = func(builtin.Value) bool { return true }
			uses = s.record(func() { sql += builtin.OrderBy(s.orderKeys(modifier.List("orders"), isDistinct(n))) })
		case "LIMIT_MODIFIER":
			sql += s.rowCount("LIMIT", modifier.Get("limit")) + s.rowCount("OFFSET", modifier.Get("offset"))
		}
	}
	return sql, uses
}

func isDistinct(n *sqltree.Node) bool {
	return slices.ContainsFunc(n.List("modifiers"), func(m *sqltree.Node) bool { return m.Type() == "DISTINCT_MODIFIER" })
}

// orderKeys names select items by their place, so that they are not computed again.
func (s *scope) orderKeys(orders []*sqltree.Node, distinct bool) []builtin.SortKey {
	place := func(i int) builtin.Value {
		if i >= 0 && s.env.Sortable(s.items[i].Value).SQL != s.items[i].SQL {
			return s.items[i].Value
		}
		return builtin.Value{SQL: strconv.Itoa(i + 1)}
	}
	if orders[0].Get("expression").Class() == "STAR" {
		keys := make([]builtin.SortKey, len(s.items))
		for i := range keys {
			keys[i] = sortKey(orders[0], s.env.Sortable(place(i)))
		}
		return keys
	}
	return s.sortKeys(orders, func(n *sqltree.Node) builtin.Value {
		if i, isOrdinal := s.ordinal(n, "ORDER BY"); isOrdinal {
			return place(i)
		}
		v := s.expression(n)
		if i := slices.IndexFunc(s.items, func(it item) bool { return it.SQL == v.SQL }); i >= 0 {
			return place(i)
		}
		if distinct && v.Valid() && !s.computable(n) {
			s.fail(s.position(n), "with DISTINCT, ORDER BY can use only what is selected")
		}
		return notOrdinal(v)
	})
}

// computable reports whether an expression uses columns only through select items.
func (s *scope) computable(n *sqltree.Node) bool {
	return len(ungrouped(s.record(func() { s.expression(n) }), s.items)) == 0
}

// notOrdinal keeps DuckDB from reading a constant as the place of a select item.
func notOrdinal(v builtin.Value) builtin.Value {
	if _, isLiteral := v.Literal(); isLiteral || strings.Trim(v.SQL, "()- 0123456789") == "" {
		v.SQL = "CAST(" + v.SQL + " AS " + v.Type.DuckDB() + ")"
	}
	return v
}

// ordinal returns the select item that an integer in ORDER BY or GROUP BY names, or -1.
func (s *scope) ordinal(n *sqltree.Node, clause string) (index int, isOrdinal bool) {
	if n.Class() != "PARAMETER" {
		return 0, false
	}
	v := s.expression(n)
	place, _ := v.Whole()
	if v.Type.Kind != schema.Integer {
		return 0, false
	}
	if place < 1 || place > int64(len(s.items)) {
		if !s.broken {
			s.fail(s.position(n), "%s %d is not one of the %d select items", clause, place, len(s.items))
		}
		return -1, true
	}
	return int(place) - 1, true
}

func (s *scope) rowCount(clause string, n *sqltree.Node) string {
	if n == nil || n.Class() == "CONSTANT" {
		return ""
	}
	v := s.expression(n)
	if count, ok := v.Whole(); v.Valid() && (!ok || count < 0) {
		s.fail(s.position(n), "%s needs a whole number written out, and not a negative one", clause)
	}
	return " " + clause + " " + v.SQL
}
