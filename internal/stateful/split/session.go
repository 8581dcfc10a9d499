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

// sessions puts an operator under the subqueries that work out sessions, so that they
// see each session once, and whole.
func (s *splitter) sessions(n, owner *sqltree.Node, w sparksql.TimeWindow) relation {
	const reads = "from_table"
	spreading := n.Get("subquery", "node")
	marking := spreading.Get(reads, "subquery", "node")
	prune(n, owner)
	prune(spreading.Get(reads), spreading)
	base := marking.Get(reads)
	in := s.from(base, marking, nil)
	moment := in.index(sparksql.TimeColumn)
	switch {
	case s.err != nil || in.complete:
		in.keyed = nil
		return in.as(w.Table)
	case in.columns[moment].time == nil:
		s.refuse("session_window", "session_window without a watermark", "put WATERMARK on its time column")
		return in
	}
	operator, keyLabels := s.sessionOperator(in, marking, w)
	window := windowOf(w, in.columns[moment])
	signature := "sessions of " + listed(append(keyLabels, window.label()))
	item, out := s.addOperator(operator, signature, relation{columns: slices.Clone(in.columns), streams: in.streams}, operator.Columns)
	if s.err == nil {
		item.Set("alias", base.Get("alias"))
	}
	s.replace(base, item)
	out = out.as(w.Table)
	for i := range out.columns {
		out.columns[i].time = nil
	}
	out.columns, out.sessions = append(out.columns, window), true
	return out
}

func (s *splitter) sessionOperator(in relation, reader *sqltree.Node, w sparksql.TimeWindow) (operator *stateful.Sessions, keyLabels []string) {
	moment, base := in.columns[in.index(sparksql.TimeColumn)], reader.Get("from_table")
	isKey := func(name string) bool { return strings.HasPrefix(name, schema.InternalPrefix+"key") }
	var kept []string
	for i, c := range in.columns {
		if slices.ContainsFunc(references(reader), func(n *sqltree.Node) bool { return in.find(n) == &in.columns[i] }) {
			kept = append(kept, c.sql())
		}
		if isKey(c.name) {
			keyLabels = append(keyLabels, c.label())
		}
	}
	expiry := windowOf(w, moment).time
	lateAt := fmt.Sprintf("(epoch_us(%s) + %d)", moment.sql(), w.Gap.Microseconds()+expiry.lag)
	from := s.fromWhere(base, reader.Get("where_clause"))
	operator = &stateful.Sessions{Gap: w.Gap, Grouping: stateful.Grouping{
		Name:  s.name("sessions"),
		Input: s.queryOf(fmt.Sprintf("SELECT %s, %s AS %s%s", strings.Join(kept, ", "), lateAt, stateful.ExpiryColumn, from)),
		Late:  s.lateness(expiry, lateAt, in, from),
	}}
	operator.Columns = s.describe(operator.Input)
	operator.Keys = slices.DeleteFunc(slices.Clone(operator.Columns), func(c schema.Column) bool { return !isKey(c.Name) })
	return operator, keyLabels
}
