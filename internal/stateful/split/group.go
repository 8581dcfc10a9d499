package split

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/sparksql"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// grouper turns a SELECT with GROUP BY or aggregates into an operator, and a SELECT
// that merges what the operator has gathered.
type grouper struct {
	*splitter
	in relation
	// keys are the GROUP BY's. The state is also grouped by, or else just has, values.
	keys, values []stored
	partials     []partial
	taken        map[string]bool
	// computed names the columns that are not just an input's.
	computed []string
	// clock is the key that is an event time, or nil.
	clock *stored
}

// stored is an expression whose values are a column of the state.
type stored struct {
	node             *sqltree.Node
	sql, name, label string
	time             *eventTime
}

// group rewrites the SELECT n, and returns what it then reads.
func (s *splitter) group(n *sqltree.Node, in relation) relation {
	g := &grouper{splitter: s, in: in, taken: map[string]bool{}}
	for _, key := range n.List("group_expressions") {
		g.store(&g.keys, key)
	}
	plain := len(n.List("group_sets")) <= 1 && (len(g.keys) == 0 || len(n.List("group_sets")[0].Items) == len(g.keys))
	if plain {
		g.chooseClock()
	}
	aggregates := find(outputClauses(n), isAggregate)
	signature := g.signature(aggregates)
	from := s.fromWhere(n.Get("from_table"), n.Get("where_clause"))
	var operator stateful.Operator
	var grouping stateful.Grouping
	out := relation{streams: in.streams}
	if len(aggregates) == 0 && plain && len(g.keys) > 0 {
		grouping = g.deduplicate(from)
		operator = &stateful.Distinct{Grouping: grouping}
	} else {
		aggregate := g.aggregate(aggregates, n.Get("from_table"), from)
		operator, grouping, out.complete = aggregate, aggregate.Grouping, g.clock == nil
		if out.complete && plain {
			out.keyed = &keying{aggregate: aggregate}
		}
	}
	for _, key := range g.keys {
		c := column{name: key.name, label: fixed(key.label)}
		if _, immediate := operator.(*stateful.Distinct); immediate || g.clock != nil && key.name == g.clock.name {
			c.time = key.time
		}
		out.columns = append(out.columns, c)
	}
	item, out := s.addOperator(operator, signature, out, grouping.Columns)
	g.readKeys(sqltree.NewList(outputClauses(n), n.Get("group_expressions")), item.Text("alias"))
	n.Set("from_table", item)
	n.Set("where_clause", nil)
	return out
}

// store adds an expression to a list, unless it is there, and returns its column.
func (g *grouper) store(list *[]stored, n *sqltree.Node) string {
	if i := slices.IndexFunc(*list, func(other stored) bool { return sameExpression(other.node, n) }); i >= 0 {
		return (*list)[i].name
	}
	label := g.label(n, g.in)()
	*list = append(*list, stored{node: n.Clone(), sql: g.sql(n), name: g.nameFor(label), label: label, time: g.in.timeOf(n)})
	return (*list)[len(*list)-1].name
}

// nameFor names a column by its meaning, so that the order of a select list is free.
func (g *grouper) nameFor(label string) string {
	name := unique("c_"+digest(label), g.taken)
	if !slices.ContainsFunc(g.Inputs, func(in Input) bool { return in.Columns.Index(label) >= 0 }) {
		g.computed = append(g.computed, name)
	}
	return name
}

// chooseClock picks the key by which groups expire, whatever the order of the keys.
func (g *grouper) chooseClock() {
	for i, key := range g.keys {
		if key.time != nil && (g.clock == nil || key.time.window && !g.clock.time.window || key.time.window == g.clock.time.window && key.label < g.clock.label) {
			g.clock = &g.keys[i]
		}
	}
}

func (g *grouper) signature(aggregates []*sqltree.Node) string {
	var keys, results []string
	for _, key := range g.keys {
		keys = append(keys, key.label)
	}
	for _, call := range aggregates {
		if label := g.label(call, g.in)(); !slices.Contains(results, label) {
			results = append(results, label)
		}
	}
	signature := listed(results)
	switch {
	case len(results) == 0:
		signature = "distinct " + listed(keys)
	case len(keys) > 0:
		signature += " by " + listed(keys)
	}
	if g.clock != nil {
		return signature + " within a watermark"
	}
	return signature
}

// readKeys makes the expressions that are keys read the operator's columns.
func (g *grouper) readKeys(n *sqltree.Node, alias string) {
	if i := slices.IndexFunc(g.keys, func(key stored) bool { return n.Class() != "" && sameExpression(key.node, n) }); i >= 0 {
		g.replaceExpression(n, alias+"."+g.keys[i].name)
		return
	}
	for child := range n.Children() {
		g.readKeys(child, alias)
	}
}

func (g *grouper) deduplicate(from string) stateful.Grouping {
	switch {
	case g.Exact:
		g.refuse("DISTINCT", "DISTINCT", "leave it out")
	case g.clock == nil:
		g.warn("DISTINCT", "this de-duplication keeps every distinct row for ever", "include a column that has a WATERMARK")
	}
	return g.grouping("distinct", "SELECT DISTINCT "+selected(g.keys)+from, from, orForever)
}

func selected(columns []stored) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = c.sql + " AS " + c.name
	}
	return strings.Join(items, ", ")
}

// grouping adds the expiry to a query that starts with the keys. Adjust says what a
// NULL event time means.
func (g *grouper) grouping(kind, rows, from string, adjust func(string) string) stateful.Grouping {
	grouping, expiry := stateful.Grouping{Name: g.name(kind), Computed: g.computed}, bigint(stateful.Forever)
	if clock := g.clock; clock != nil {
		expiry = adjust(clock.time.lateAt(clock.name))
		grouping.Late = g.lateness(clock.time, g.oncePerRow(adjust(clock.time.lateAt(clock.sql))), g.in, from)
	}
	grouping.Input = g.queryOf(fmt.Sprintf("SELECT *, %s AS %s FROM (%s)", expiry, stateful.ExpiryColumn, rows))
	if grouping.Columns = g.describe(grouping.Input); g.err == nil {
		grouping.Keys = grouping.Columns[:len(g.keys)]
	}
	return grouping
}

// oncePerRow makes a row of sliding windows late only in the first, which is the first
// to close.
func (g *grouper) oncePerRow(lateAt string) string {
	t, window, moment := g.clock.time, g.in.find(g.clock.node), g.in.index(sparksql.TimeColumn)
	if t.size <= t.period || window == nil || window.name != sparksql.WindowColumn || moment < 0 {
		return lateAt
	}
	return fmt.Sprintf("CASE WHEN epoch_us(struct_extract(%s, 'end')) - %d <= epoch_us(%s) THEN %s ELSE %d END",
		g.clock.sql, t.period, g.in.columns[moment].sql(), lateAt, stateful.Forever)
}

// aggregate rewrites each call to read the state. From spells the FROM item and the WHERE.
func (g *grouper) aggregate(aggregates []*sqltree.Node, item *sqltree.Node, from string) *stateful.Aggregate {
	keepsRows := slices.ContainsFunc(aggregates, func(call *sqltree.Node) bool { return !isMergeable(call) && !call.Bool("distinct") })
	for _, call := range aggregates {
		if g.Exact && (!isMergeable(call) && !call.Bool("distinct") || merges[functionName(call)].ordered) {
			g.refuse("", "an aggregate whose partial results cannot be merged", "use sum, count, min, max or avg")
		}
		if keepsRows || !isMergeable(call) {
			g.readValues(call)
		} else {
			g.readPartials(call)
		}
	}
	if keepsRows && g.clock == nil {
		g.warn("GROUP", "this aggregate keeps every row for ever", "group by a window of a column with a WATERMARK, or use only sum, count, min, max and avg")
	}
	columns, aggregate := slices.Concat(g.keys, g.values), &stateful.Aggregate{}
	var places, merged []string
	for i, c := range columns {
		places, merged = append(places, fmt.Sprint(i+1)), append(merged, c.name)
	}
	for _, p := range g.partials {
		columns, merged = append(columns, p.stored), append(merged, p.merged+" AS "+p.name)
	}
	if len(columns) == 0 {
		columns, keepsRows = []stored{{sql: "true", name: "c"}}, true
	}
	rows := "SELECT " + selected(columns) + from
	switch {
	case keepsRows:
	case len(places) > 0:
		groupBy := " GROUP BY " + strings.Join(places, ", ")
		rows, aggregate.Merged = cmp.Or(g.byPanes(item, columns, groupBy), rows+groupBy), strings.Join(merged, ", ")
	default:
		rows, aggregate.Merged = rows+" HAVING count(*) > 0", strings.Join(merged, ", ")
	}
	aggregate.Grouping = g.grouping("groups", rows, from, func(sql string) string { return sql })
	if g.clock != nil {
		aggregate.Period, aggregate.Phase = g.clock.time.period, g.clock.time.phase
	}
	return aggregate
}

// readValues stores whatever a call reads from each row.
func (g *grouper) readValues(call *sqltree.Node) {
	for _, operand := range find(call, func(n *sqltree.Node) bool { return n != call }) {
		if len(references(operand)) > 0 || hasClass(operand, "SUBQUERY") || isVolatile(operand, randomFunctions, clockFunctions) {
			g.replaceExpression(operand, g.store(&g.values, operand))
		}
	}
}
