package split

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

var sideNames = [2]string{"left", "right"}

func (s *splitter) join(n, owner *sqltree.Node, filters []*sqltree.Node) relation {
	kind, conditions := stateful.JoinKind(n.Text("join_type")), conjuncts(n.Get("condition"))
	if kind == stateful.Inner {
		filters = slices.Concat(conditions, filters)
	}
	var sides [2]relation
	for i, name := range sideNames {
		if kind.Tracks(1 - i) { // a filter must see the rows that stand in for this side's
			sides[i] = s.from(n.Get(name), owner, nil)
		} else {
			sides[i] = s.from(n.Get(name), owner, filters)
		}
	}
	joined := sides[0].beside(sides[1])
	grows := func(i int) bool { return !sides[i].isStatic() && !sides[i].complete }
	switch {
	case s.err != nil:
	case joined.complete && (grows(0) || grows(1)):
		s.refuseMixing("JOIN")
	case grows(0) && grows(1) && s.Exact:
		s.refuse("JOIN", "a join of a table to itself", "leave it out")
	case grows(0) && grows(1):
		if kind == stateful.Inner {
			conditions = slices.DeleteFunc(slices.Clone(filters), func(c *sqltree.Node) bool {
				return !slices.Contains(conditions, c) && !canMoveInto(joined, c)
			})
		}
		return s.joinStreams(n, owner, kind, sides, conditions)
	case grows(0) && kind.Tracks(1), grows(1) && kind.Tracks(0):
		s.refuse("JOIN", "a "+string(kind)+" JOIN that keeps or drops a table's rows by whether the stream matches them",
			"make it an inner join, put the stream on the side that is kept, or "+useView)
	}
	return joined
}

// canMoveInto reports whether a filter from further up can be a condition of a join.
func canMoveInto(joined relation, filter *sqltree.Node) bool {
	outside := slices.ContainsFunc(references(filter), func(n *sqltree.Node) bool { return joined.find(n) == nil })
	return !outside && len(references(filter)) > 0 && !hasClass(filter, "SUBQUERY") && !isVolatile(filter, randomFunctions)
}

// joinSide is one side of a join of streams, while that is planned.
type joinSide struct {
	relation
	from string
	// own are the conditions on this side alone.
	own []string
	// bound says when its rows expire. It is nil if they never do.
	bound *bound
	// kept are the stored columns, by name.
	kept map[string]column
}

func (j *joinSide) isReadBy(n *sqltree.Node) bool {
	return slices.ContainsFunc(references(n), func(reference *sqltree.Node) bool { return j.find(reference) != nil })
}

// joinStreams replaces the join n with an operator, which takes over the conditions.
func (s *splitter) joinStreams(n, owner *sqltree.Node, kind stateful.JoinKind, inputs [2]relation, conditions []*sqltree.Node) relation {
	var sides [2]*joinSide
	for i, name := range sideNames {
		sides[i] = &joinSide{relation: inputs[i], from: s.fromWhere(n.Get(name), nil), kept: map[string]column{}}
	}
	on, signature := s.divide(conditions, sides)
	s.checkBounds(kind, sides)
	operator := &stateful.Join{Name: s.name("join"), Kind: kind}
	alias := s.nextOperator()
	n.Replace(&sqltree.Node{})
	for i, side := range sides {
		side.keep(on, func(name string) []string { return []string{stateful.SideAliases[i], name} })
		side.keep(owner, func(name string) []string { return []string{alias, stateful.JoinedName(i, name)} })
	}
	condition := []string{"true"}
	for _, c := range on.Items {
		condition = append(condition, s.sql(c))
	}
	operator.On = stateful.Query{SQL: strings.Join(condition, " AND "), Reads: s.readsOf(on)}
	out := relation{streams: slices.Concat(inputs[0].streams, inputs[1].streams)}
	for i, side := range sides {
		operator.Sides[i] = s.sideOf(side, sides[1-i])
		out.columns = append(out.columns, side.output(i, kind)...)
	}
	item, out := s.addOperator(operator, strings.ToLower(string(kind))+" join on "+listed(signature), out, operator.Columns())
	s.replace(n, item)
	return out
}

// divide takes the conditions out of the query. It gives each side its own and its
// bound, and returns those on both, with labels for the ones that shape the state.
func (s *splitter) divide(conditions []*sqltree.Node, sides [2]*joinSide) (on *sqltree.Node, labels []string) {
	on = sqltree.NewList()
	both := sides[0].beside(sides[1].relation)
	for _, original := range conditions {
		c := original.Clone()
		s.replaceExpression(original, "true")
		switch left, right := sides[0].isReadBy(c), sides[1].isReadBy(c); {
		case left && !right:
			sides[0].own = append(sides[0].own, s.sql(c))
		case right && !left:
			sides[1].own = append(sides[1].own, s.sql(c))
		default:
			on.Items = append(on.Items, c)
			if s.findBounds(c, sides) || c.Type() == "COMPARE_EQUAL" && left {
				labels = append(labels, strings.TrimSuffix(strings.TrimPrefix(s.label(c, both)(), "("), ")"))
			}
		}
	}
	if len(labels) == 0 {
		labels = []string{"no key"}
	}
	return on, labels
}

func (s *splitter) checkBounds(kind stateful.JoinKind, sides [2]*joinSide) {
	const advice = "give both streams a WATERMARK and bound their times, as in b.time BETWEEN a.time AND a.time + INTERVAL 1 HOUR"
	var growing []string
	for i, side := range sides {
		if side.bound != nil {
			continue
		}
		growing = append(growing, sideNames[i])
		if kind.Tracks(i) {
			s.refuse("JOIN", fmt.Sprintf("a %s JOIN of two streams with no limit on how long a %s row waits for a match", kind, sideNames[i]), advice)
		}
	}
	if len(growing) > 0 {
		s.warn("JOIN", "this join's state never shrinks, since it keeps every row of its "+strings.Join(growing, " and ")+" side", advice)
	}
}

// keep stores the side's columns that a tree uses, and gives the uses new names.
func (j *joinSide) keep(tree *sqltree.Node, rename func(stored string) []string) {
	for _, reference := range references(tree) {
		c := j.find(reference)
		if c == nil {
			continue
		}
		name := strings.ToLower(c.name)
		if place := slices.Index(j.tables(), c.table); place > 0 {
			name = fmt.Sprintf("%s of table %d", name, place+1)
		}
		j.kept[name] = *c
		reference.SetName(append(rename(name), reference.Name()[2:]...)...)
	}
}

func (s *splitter) sideOf(side, other *joinSide) stateful.JoinSide {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(side.kept)) {
		items = append(items, side.kept[name].sql()+" AS "+schema.QuoteName(name))
	}
	var operand stateful.JoinSide
	lateAt, expiry := bigint(stateful.Forever), bigint(stateful.Forever)
	if clock, value := side.clock(other); clock != nil {
		lateAt = orForever(clock.lateAt(value))
		operand.Late = s.lateness(clock, lateAt, side.relation, side.from)
	}
	if side.bound != nil {
		expiry = side.bound.expiry
	}
	passes := strings.Join(append([]string{"true"}, side.own...), " AND ")
	items = append(items, lateAt+" AS "+stateful.LateColumn,
		fmt.Sprintf("coalesce(CASE WHEN %s THEN %s END, %d) AS %s", passes, expiry, stateful.Never, stateful.ExpiryColumn))
	operand.Input = s.queryOf("SELECT " + strings.Join(items, ", ") + side.from)
	operand.Columns = s.describe(operand.Input)
	return operand
}

// clock is the event time by which the side's rows are late, if it has one.
func (j *joinSide) clock(other *joinSide) (t *eventTime, value string) {
	if other.bound != nil {
		return other.bound.partnerTime, other.bound.partner
	}
	if i := slices.IndexFunc(j.columns, func(c column) bool { return c.time != nil }); i >= 0 {
		return j.columns[i].time, j.columns[i].sql()
	}
	return nil, ""
}

// output describes the side's columns in the join's result. Only the time by which
// rows expire is still an event time there.
func (j *joinSide) output(side int, kind stateful.JoinKind) (columns []column) {
	for _, name := range slices.Sorted(maps.Keys(j.kept)) {
		c := j.kept[name]
		out := column{name: stateful.JoinedName(side, name), label: c.label}
		if side == 1 {
			out.label = func() string { return "right " + c.label() }
		}
		if b := j.bound; b != nil && b.column == c.sql() {
			out.time = c.time.delayed(b.holds)
			out.time.unwatched = out.time.unwatched || kind.Pads(0) || kind.Pads(1) // it may be NULL
		}
		columns = append(columns, out)
	}
	return columns
}
