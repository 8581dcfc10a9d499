package sparksql

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

// item is a translated select item or grouping key.
type item struct {
	builtin.Value
	uses []use
}

func (s *scope) item(n *sqltree.Node) (it item) {
	it.uses = s.record(func() { it.Value = s.expression(n) })
	return it
}

func itemValues(items []item) []builtin.Value {
	values := make([]builtin.Value, len(items))
	for i, it := range items {
		values[i] = it.Value
	}
	return values
}

func (s *scope) selectQuery(n *sqltree.Node) result {
	from := s.from(n.Get("from_table"))
	s.columns, s.broken = from.columns, from.broken
	var where string
	if condition := n.Get("where_clause"); condition != nil {
		where = " WHERE " + s.rowFilter(condition, "WHERE")
	}
	if calls := s.timeWindowCalls(n); len(calls) > 0 {
		from, where = s.addTimeWindow(n, calls, from, where), ""
	}
	s.selectList(n.List("select_list"))
	keys, group := s.groupBy(n)
	s.aliasFirst = func(c builtin.Value) bool {
		return !slices.ContainsFunc(keys, func(key item) bool { return key.SQL == c.SQL })
	}
	having, havingUses := s.filterClause("HAVING", n.Get("having"))
	s.forbid(havingUses, "in HAVING; use QUALIFY", windowUse)
	s.aliasFirst = nil
	qualify, qualifyUses := s.filterClause("QUALIFY", n.Get("qualify"))
	order, orderUses := s.orderAndLimit(n)

	uses := slices.Concat(havingUses, qualifyUses, orderUses)
	for _, it := range s.items {
		uses = append(uses, it.uses...)
	}
	if qualify != "" && !hasUse(uses, windowUse) && len(s.findings) == 0 {
		s.fail(s.position(n.Get("qualify")), "QUALIFY needs a window function; without one, use WHERE")
	}
	if (group != "" || having != "" || hasUse(uses, aggregateUse)) && allValid(itemValues(keys)) {
		for _, u := range ungrouped(uses, keys) {
			s.fail(u.position, "%s must be in GROUP BY or inside an aggregate such as any_value", u.name)
		}
	}
	start := "SELECT"
	if isDistinct(n) {
		start += " DISTINCT"
	}
	r := s.selecting(start, itemValues(s.items), from.clause()+where+group+having+qualify+order)
	r.broken = r.broken || s.broken
	return r
}

func (s *scope) filterClause(clause string, n *sqltree.Node) (sql string, uses []use) {
	if n == nil {
		return "", nil
	}
	it := s.item(n)
	return " " + clause + " " + s.condition(it.Value, n, clause), it.uses
}

func (s *scope) selectList(nodes []*sqltree.Node) {
	generated := false
	for _, n := range nodes {
		at, call := s.position(n), s.call(n)
		var items []item
		switch {
		case n.Class() == "STAR":
			items = s.star(&respell.Call{Position: at})
		case call != nil && call.Star:
			items = s.star(call)
		case isGenerator(call):
			if generated {
				s.fail(at, "a select list can have one generator: put the others in LATERAL VIEW")
			}
			items, generated = s.generator(n, call), true
		default:
			reads := s.env.ClockReads
			if items = []item{s.item(n)}; items[0].Clock {
				s.env.ClockReads = reads
			}
		}
		s.items = append(s.items, s.rename(items, s.aliases(n), at)...)
	}
	if len(s.items) == 0 && !s.broken {
		s.fail(s.position(sqltree.NewList(nodes...)), "the select list has no column")
	}
}

// aliases returns the names in AS name or AS (names).
func (s *scope) aliases(n *sqltree.Node) []string {
	alias := n.Text("alias")
	if list := s.text.Call(alias); list != nil {
		return list.Name
	}
	if alias == "" {
		return nil
	}
	return []string{alias}
}

func (s *scope) rename(items []item, names []string, at fault.Position) []item {
	if len(names) != len(items) {
		if len(names) > 0 && !s.broken {
			s.fail(at, "this gives %d columns, so it needs as many names, as in AS (a, b), and not %d", len(items), len(names))
			s.broken = true
		}
		return items
	}
	for i, name := range names {
		items[i].Value = items[i].As(name)
	}
	return items
}

func isGenerator(call *respell.Call) bool {
	if call == nil || call.Star {
		return false
	}
	kind, _ := builtin.Lookup(strings.Join(call.Name, "."))
	return kind == builtin.Generator
}

// generator returns the columns of a call such as explode.
func (s *scope) generator(n *sqltree.Node, call *respell.Call) []item {
	var generated builtin.Value
	uses := s.record(func() {
		args, _ := s.callParts(n, call, n.Arguments(), builtin.Scalar)
		generated = s.builtin(call.Position, call.Name[0], args, builtin.Modifiers{})
	})
	s.broken = s.broken || !generated.Valid()
	items := make([]item, len(generated.Parts))
	for i, v := range generated.Parts {
		items[i] = item{v, uses}
	}
	return items
}

// star expands *, table.* or struct.*, less its EXCEPT list.
func (s *scope) star(star *respell.Call) []item {
	var columns []column
	for _, c := range s.columns {
		if !c.hidden && c.answersTo(star.Name) {
			columns = append(columns, c)
		}
	}
	if len(columns) == 0 && star.Name != nil {
		return s.structStar(star)
	}
	var items []item
	for _, c := range s.except(columns, star) {
		items = append(items, item{c.Value, []use{{kind: columnUse, name: c.Name, position: star.Position, within: []string{c.SQL}}}})
	}
	s.expressions += len(items)
	return items
}

func (s *scope) structStar(star *respell.Call) []item {
	var whole builtin.Value
	uses := s.record(func() { whole = s.resolve(star.Name, star.Position) })
	if whole.Valid() && len(whole.Type.Fields) == 0 {
		s.fail(star.Position, "%s.* needs a table or a struct, not %s", strings.Join(star.Name, "."), whole.Type)
	}
	s.broken = s.broken || len(whole.Type.Fields) == 0
	var columns []column
	for _, field := range builtin.Fields(whole) {
		columns = append(columns, column{Value: field, table: star.Name})
	}
	var items []item
	for _, c := range s.except(columns, star) {
		items = append(items, item{c.Value, uses})
	}
	return items
}

func (s *scope) except(columns []column, star *respell.Call) []column {
	for i := range columns {
		columns[i].merged = false
	}
	for _, path := range star.Except {
		among := &scope{columns: columns}
		matches, fields := among.find(path)
		if len(matches) != 1 {
			if name := strings.Join(path, "."); len(matches) > 1 {
				s.fail(star.Position, "%s in EXCEPT is ambiguous: it could be %s", name, strings.Join(qualifiedNames(matches), " or "))
			} else if !s.broken {
				s.fail(star.Position, "there is no column %s to leave out%s", name, fault.Suggest(name, among.visibleNames(len(path) > 1)))
			}
			continue
		}
		i := slices.IndexFunc(columns, func(c column) bool { return c.SQL == matches[0].SQL && c.Name == matches[0].Name })
		if len(fields) == 0 {
			columns = slices.Delete(columns, i, i+1)
		} else if columns[i].Valid() {
			var err error
			columns[i].Value, err = s.env.Without(columns[i].Value, fields)
			s.report(star.Position, err)
		}
	}
	return columns
}
