package split

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// query splits a query node that reads a stream.
func (s *splitter) query(n *sqltree.Node) (r relation) {
	if s.err != nil {
		return r
	}
	distinct := hasModifier(n, "DISTINCT_MODIFIER")
	if n.Type() == "SELECT_NODE" {
		r = s.selection(n)
	} else {
		r, distinct = s.union(n), !n.Bool("setop_all")
	}
	switch {
	case r.complete:
	case hasModifier(n, "ORDER_MODIFIER"):
		s.refuse("ORDER", "ORDER BY", "sort when you read the table, or "+useView)
	case hasModifier(n, "LIMIT_MODIFIER"):
		s.refuse("LIMIT", "LIMIT or OFFSET", "limit when you read the table, or "+useView)
	case distinct:
		return s.distinct(n, r)
	}
	return r
}

func (s *splitter) union(n *sqltree.Node) (r relation) {
	operator := n.Text("setop_type")
	for i, child := range n.List("children") {
		var branch relation
		if len(s.streamsIn(child)) > 0 {
			branch = s.query(child)
		}
		if i == 0 {
			r = branch
			r.columns, r.keyed = slices.Clone(r.columns), nil
			continue
		}
		switch complete := r.complete || branch.complete; {
		case complete && (!r.complete && !r.isStatic() || !branch.complete && !branch.isStatic()):
			s.refuseMixing(operator)
		case complete:
			r.complete = true
		case operator != "UNION":
			s.refuse(operator, operator, "use a LEFT ANTI or LEFT SEMI JOIN to a table, or "+useView)
		case r.isStatic() || branch.isStatic():
			s.refuse(operator, "a UNION with rows that are not a stream", "add those once, with CREATE FLOW ... INSERT INTO ONCE")
		}
		for j := range min(len(r.columns), len(branch.columns)) {
			r.columns[j].time = either(r.columns[j].time, branch.columns[j].time)
		}
		r.streams, r.afterState = slices.Concat(r.streams, branch.streams), r.afterState || branch.afterState
	}
	if len(r.columns) == 0 {
		r.columns = plainRelation(outputNames(n)).columns
	}
	return r
}

func (s *splitter) refuseMixing(keyword string) {
	s.refuse(keyword, "a "+keyword+" with an aggregate that keeps changing", "group by a window of a column with a WATERMARK, or "+useView)
}

func outputNames(query *sqltree.Node) (names []string) {
	for len(query.List("children")) > 0 {
		query = query.List("children")[0]
	}
	for _, item := range query.List("select_list") {
		names = append(names, item.Text("alias"))
	}
	return names
}

func (s *splitter) selection(n *sqltree.Node) relation {
	in := s.from(n.Get("from_table"), n, conjuncts(n.Get("where_clause")))
	items := n.List("select_list")
	if s.err != nil || items[0].Class() == "STAR" {
		return in.as("")
	}
	columns := make([]column, len(items))
	for i, item := range items {
		columns[i] = column{name: item.Text("alias"), label: s.label(item, in)}
	}
	carried := stateful.GroupColumn
	switch grouped := len(n.List("group_sets")) > 0 || n.Get("having") != nil || len(find(outputClauses(n), isAggregate)) > 0; {
	case grouped && in.complete:
		in.keyed = nil
	case grouped && !in.sessions:
		if in = s.group(n, in); in.keyed != nil {
			carried = in.keyed.aggregate.GroupID()
		}
	}
	for i, item := range items {
		columns[i].time = in.timeOf(item)
	}
	s.watchComputed(n, columns)
	if len(find(outputClauses(n), isWindowFunction)) > 0 && !in.complete {
		s.refuse("OVER", "a window function", "group by window(), keep the latest row of each key with AUTO CDC, or "+useView)
	}
	out := relation{columns: columns, streams: in.streams, afterState: in.afterState, complete: in.complete}
	if in.keyed != nil && keepsRowsApart(n) {
		out.keyed = in.keyed.then(func() {
			item := s.expression(carried)
			item.Set("alias", sqltree.NewString(stateful.GroupColumn))
			n.Set("select_list", sqltree.NewList(append(slices.Clip(items), item)...))
		})
	}
	return out
}

func isWindowFunction(n *sqltree.Node) bool { return n.Class() == "WINDOW" }

// keepsRowsApart reports whether a SELECT makes at most one row of each that it
// reads or groups, and of nothing else.
func keepsRowsApart(n *sqltree.Node) bool {
	filters := sqltree.NewList(n.Get("where_clause"), n.Get("having"))
	clauses := sqltree.NewList(outputClauses(n), filters)
	return len(n.List("modifiers")) == 0 && !hasClass(clauses, "WINDOW") && !hasClass(clauses, "SUBQUERY") &&
		!calls(clauses, "unnest") && !isVolatile(filters, randomFunctions, clockFunctions)
}

// watchComputed finds a WATERMARK on an expression, which a SELECT adds to its table.
func (s *splitter) watchComputed(n *sqltree.Node, columns []column) {
	from := n.Get("from_table")
	if from.Type() != "BASE_TABLE" {
		return
	}
	name := from.Name()[0]
	w, watched := s.Watermarks[name]
	isTime := func(c column) bool { return watched && strings.EqualFold(c.name, w.Column) }
	if i := slices.IndexFunc(columns, isTime); i >= 0 && !slices.ContainsFunc(s.relations[name].columns, isTime) {
		s.watch(name, &columns[i], "SELECT "+s.sql(n.List("select_list")[i])+s.fromWhere(from, nil))
	}
}

// from splits a FROM item of the SELECT owner. Filters are conditions that all of
// its rows must pass in the end.
func (s *splitter) from(n, owner *sqltree.Node, filters []*sqltree.Node) relation {
	alias := n.Text("alias")
	switch {
	case s.err != nil:
		return relation{}
	case n.Type() == "JOIN":
		return s.join(n, owner, filters)
	case n.Type() == "BASE_TABLE":
		return s.table(n.Name()[0], alias)
	case len(s.streamsIn(n)) == 0:
		return plainRelation(slices.Concat(n.Texts("column_name_alias"), outputNames(n.Get("subquery", "node")))).as(alias)
	}
	i := slices.IndexFunc(s.stage.Windows, func(w sparksql.TimeWindow) bool { return w.Table == alias })
	if i >= 0 && s.stage.Windows[i].Gap > 0 {
		return s.sessions(n, owner, s.stage.Windows[i])
	}
	// Only a join stores whole rows, and a late row is worth more with all its columns.
	if s.joinsStreams(n) {
		prune(n, owner)
	}
	r := s.query(n.Get("subquery", "node")).as(alias)
	if i >= 0 {
		r.describeWindow(s.stage.Windows[i])
	}
	return r
}

func (s *splitter) joinsStreams(tree *sqltree.Node) bool {
	for n := range tree.Walk() {
		if n.Type() == "JOIN" && len(s.streamsIn(n.Get("left"))) > 0 && len(s.streamsIn(n.Get("right"))) > 0 {
			return true
		}
	}
	return false
}

func (r relation) describeWindow(w sparksql.TimeWindow) {
	if moment, window := r.index(sparksql.TimeColumn), r.index(sparksql.WindowColumn); moment >= 0 && window >= 0 {
		r.columns[window] = windowOf(w, r.columns[moment])
	}
}

func (s *splitter) table(name, alias string) relation {
	r := s.relations[name].as(alias)
	if w, watched := s.Watermarks[name]; watched && r.index(w.Column) >= 0 {
		c := &r.columns[r.index(w.Column)]
		s.watch(name, c, "SELECT "+schema.QuoteName(c.name)+" FROM "+name)
	}
	return r
}

// distinct turns SELECT DISTINCT or UNION into a GROUP BY over the same without it.
func (s *splitter) distinct(n *sqltree.Node, r relation) relation {
	all := *n
	all.Set("modifiers", sqltree.NewList())
	if all.Type() != "SELECT_NODE" {
		all.Set("setop_all", sqltree.NewBool(true))
	}
	in := r.as(schema.InternalPrefix + "all")
	var items, keys []string
	for _, c := range in.columns {
		items, keys = append(items, c.sql()+" AS "+schema.QuoteName(c.name)), append(keys, c.sql())
	}
	grouped := s.parse(fmt.Sprintf("SELECT %s FROM t GROUP BY %s", strings.Join(items, ", "), strings.Join(keys, ", ")))
	grouped.Set("from_table", s.subquery(&all, schema.InternalPrefix+"all"))
	if s.replace(n, grouped); s.err == nil {
		r.afterState = s.group(n, in).afterState
	}
	return r
}
