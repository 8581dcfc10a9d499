package split

import (
	"maps"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// attempt does some work unless earlier work has failed.
func attempt[T any](s *splitter, fallback T, work func() (T, error)) T {
	if s.err != nil {
		return fallback
	}
	result, err := work()
	if s.err = err; err != nil {
		return fallback
	}
	return result
}

func (s *splitter) parse(query string) *sqltree.Node {
	if s.parsed[query] == nil {
		s.parsed[query] = attempt(s, &sqltree.Node{}, func() (*sqltree.Node, error) { return sqltree.Parse(s.ctx, s.db, query) })
	}
	return s.parsed[query].Clone()
}

func (s *splitter) expression(sql string) *sqltree.Node {
	if items := s.parse("SELECT " + sql).List("select_list"); len(items) > 0 {
		return items[0]
	}
	return &sqltree.Node{}
}

func (s *splitter) render(query *sqltree.Node) string {
	return attempt(s, "", func() (string, error) { return sqltree.Render(s.ctx, s.db, query) })
}

func (s *splitter) describe(q stateful.Query) schema.Columns {
	return attempt(s, nil, func() (schema.Columns, error) { return duck.Describe(s.ctx, s.db, q.Over(s.empty)) })
}

// sql spells an expression.
func (s *splitter) sql(expression *sqltree.Node) string {
	query := s.parse("SELECT 1")
	query.Set("select_list", sqltree.NewList(unaliased(expression)))
	return "(" + strings.TrimPrefix(s.render(query), "SELECT ") + ")"
}

// fromWhere spells a FROM clause and a condition, which may be nil.
func (s *splitter) fromWhere(from, condition *sqltree.Node) string {
	query := s.parse("SELECT 1")
	query.Set("from_table", from)
	query.Set("where_clause", condition)
	return strings.TrimPrefix(s.render(query), "SELECT 1")
}

// queryOf finds out what a query reads.
func (s *splitter) queryOf(sql string) stateful.Query {
	tree := s.parse(sql)
	return stateful.Query{SQL: sql, Reads: s.readsOf(tree), Streams: s.streamsIn(tree)}
}

func (s *splitter) readsOf(tree *sqltree.Node) []string {
	names := map[string]bool{}
	for n := range tree.Walk() {
		if n.Type() == "BASE_TABLE" && s.empty[n.Name()[0]] != "" {
			names[n.Name()[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (s *splitter) streamsIn(tree *sqltree.Node) []string {
	return slices.DeleteFunc(s.readsOf(tree), func(name string) bool { return s.relations[name].isStatic() })
}

// subquery makes a query a FROM item.
func (s *splitter) subquery(query *sqltree.Node, alias string) *sqltree.Node {
	item := s.parse("SELECT 1 FROM (SELECT 1) AS " + alias).Get("from_table")
	if item != nil {
		item.Get("subquery").Set("node", query)
	}
	return item
}

// replace changes a node in place, unless an error has left nothing to put there.
func (s *splitter) replace(n, with *sqltree.Node) {
	if s.err == nil {
		n.Replace(with)
	}
}

// replaceExpression changes an expression and keeps its alias.
func (s *splitter) replaceExpression(n *sqltree.Node, sql string) {
	with := s.expression(sql)
	with.Set("alias", sqltree.NewString(n.Text("alias")))
	s.replace(n, with)
}

func unaliased(expression *sqltree.Node) *sqltree.Node {
	bare := &sqltree.Node{Fields: slices.Clone(expression.Fields)}
	bare.Set("alias", sqltree.NewString(""))
	return bare
}

func sameExpression(a, b *sqltree.Node) bool {
	return a.Type() == b.Type() && unaliased(a).Equal(unaliased(b))
}

// conjuncts lists the conditions that a condition, which may be nil, joins by AND.
func conjuncts(condition *sqltree.Node) (all []*sqltree.Node) {
	if condition == nil {
		return nil
	}
	if condition.Type() != "CONJUNCTION_AND" {
		return []*sqltree.Node{condition}
	}
	for _, child := range condition.List("children") {
		all = append(all, conjuncts(child)...)
	}
	return all
}

// references lists the uses of columns within a node. A lambda's variables, having
// no table, are not among them.
func references(n *sqltree.Node) (all []*sqltree.Node) {
	for inner := range n.Walk() {
		if inner.Class() == "COLUMN_REF" && len(inner.Name()) > 1 {
			all = append(all, inner)
		}
	}
	return all
}

func hasClass(n *sqltree.Node, class string) bool {
	for inner := range n.Walk() {
		if inner.Class() == class {
			return true
		}
	}
	return false
}

// functionName is "" for a node that is no plain call.
func functionName(n *sqltree.Node) string {
	if name := n.Name(); n.Class() == "FUNCTION" {
		return strings.ToLower(name[len(name)-1])
	}
	return ""
}

var (
	randomFunctions = []string{"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}
	clockFunctions  = []string{"getvariable", "now", "today", "current_date", "get_current_time", "get_current_timestamp", "transaction_timestamp"}
)

func isVolatile(n *sqltree.Node, functions ...[]string) bool {
	return calls(n, slices.Concat(functions...)...)
}

func calls(n *sqltree.Node, functions ...string) bool {
	for inner := range n.Walk() {
		if slices.Contains(functions, functionName(inner)) {
			return true
		}
	}
	return false
}

// outputClauses are the parts of a SELECT that come after GROUP BY.
func outputClauses(query *sqltree.Node) *sqltree.Node {
	return sqltree.NewList(query.Get("select_list"), query.Get("having"), query.Get("qualify"), query.Get("modifiers"))
}

// find lists the outermost expressions of a query's own that match, leaving out
// those of its subqueries.
func find(n *sqltree.Node, match func(*sqltree.Node) bool) (found []*sqltree.Node) {
	if n.Class() != "" && match(n) {
		return []*sqltree.Node{n}
	}
	for child := range n.Children() {
		if child != n.Get("subquery") {
			found = append(found, find(child, match)...)
		}
	}
	return found
}

func hasModifier(query *sqltree.Node, kind string) bool {
	return slices.ContainsFunc(query.List("modifiers"), func(m *sqltree.Node) bool { return m.Type() == kind })
}

// prune drops the columns that a subquery only passes on and its reader does not use.
func prune(item, reader *sqltree.Node) {
	query := item.Get("subquery", "node")
	if query.Type() != "SELECT_NODE" || len(query.List("modifiers")) > 0 {
		return
	}
	used := map[string]bool{}
	for _, reference := range references(reader) {
		used[reference.Name()[0]+"."+reference.Name()[1]] = true
	}
	kept := slices.DeleteFunc(slices.Clone(query.List("select_list")), func(column *sqltree.Node) bool {
		name := column.Text("alias")
		return column.Class() == "COLUMN_REF" && !used[item.Text("alias")+"."+name] && !strings.HasPrefix(name, schema.InternalPrefix)
	})
	if len(kept) > 0 {
		query.Set("select_list", sqltree.NewList(kept...))
	}
}
