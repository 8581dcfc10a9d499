package sparksql

import (
	"fmt"
	"slices"
	"time"

	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltree"
)

// The columns that a time window adds; see the package comment.
const (
	TimeColumn   = schema.InternalPrefix + "time"
	WindowColumn = schema.InternalPrefix + "window"
)

// TimeWindow is one SELECT's window() or session_window().
type TimeWindow struct {
	// Table is the alias of the subquery that gives TimeColumn and WindowColumn.
	Table string
	// Size, Slide and Offset are zero for a session.
	Size, Slide, Offset time.Duration
	Gap                 time.Duration
}

func (s *scope) isTimeWindow(n *sqltree.Node) bool {
	call := s.call(n)
	return call != nil && !call.Star && len(call.Name) == 1 && (call.Name[0] == "window" || call.Name[0] == "session_window")
}

// timeWindowCalls finds the calls in the clauses of a SELECT that come after WHERE.
func (s *scope) timeWindowCalls(query *sqltree.Node) []*sqltree.Node {
	var calls []*sqltree.Node
	var search func(n *sqltree.Node)
	search = func(n *sqltree.Node) {
		if s.isTimeWindow(n) {
			calls = append(calls, n)
		} else if n.Class() != "SUBQUERY" {
			for child := range n.Children() {
				search(child)
			}
		}
	}
	for _, clause := range []string{"select_list", "group_expressions", "having", "qualify", "modifiers"} {
		search(query.Get(clause))
	}
	return calls
}

func (s *scope) timeWindowCall(n *sqltree.Node, name string) builtin.Value {
	v, found := s.timeWindow[n]
	if !found {
		return s.fail(s.position(n), "%s belongs in a select list or GROUP BY: select it in a subquery first", name)
	}
	return s.read(v.As(name), nil, s.position(n))
}

// addTimeWindow wraps a SELECT's FROM and WHERE in the subqueries that add its window.
func (s *scope) addTimeWindow(query *sqltree.Node, calls []*sqltree.Node, from relation, where string) relation {
	name := s.call(calls[0]).Name[0]
	parts := s.timeWindowParts(calls)
	window := builtin.Value{}
	if parts != nil {
		added := []column{{Value: parts[0].As(TimeColumn), hidden: true}}
		if name == "window" {
			described := TimeWindow{Size: parts[1].Duration(), Slide: parts[2].Duration(), Offset: parts[3].Duration()}
			from = s.slidingWindow(s.extend(from, where, added...), described)
		} else {
			keys := s.sessionKeys(query)
			from = s.sessionWindow(s.extend(from, where, append(keys, added...)...), len(keys), parts[1])
		}
		window = from.last()
	}
	// The new window takes the name from any that the input has.
	for i, c := range from.columns {
		from.columns[i].merged = c.merged || sqltree.Fold(c.Name) == name
	}
	s.columns, s.broken = append(from.columns, column{Value: window.As(name), hidden: true}), from.broken
	s.timeWindow = map[*sqltree.Node]builtin.Value{}
	for _, call := range calls {
		s.timeWindow[call] = window
	}
	return from
}

func (r relation) last() builtin.Value {
	if len(r.columns) == 0 {
		return builtin.Value{}
	}
	return r.columns[len(r.columns)-1].Value
}

// timeWindowParts returns the time and sizes on which all the calls agree, or nil.
func (s *scope) timeWindowParts(calls []*sqltree.Node) []builtin.Value {
	var first []builtin.Value
	for _, n := range calls {
		call := s.call(n)
		var window builtin.Value
		uses := s.record(func() {
			args, _ := s.callParts(n, call, n.Arguments(), builtin.Scalar)
			window = s.builtin(call.Position, call.Name[0], args, builtin.Modifiers{})
		})
		if s.forbid(uses, "in a time window", aggregateUse, windowUse); !window.Valid() {
			return nil
		}
		if first != nil && builtin.Join(first) != builtin.Join(window.Parts) {
			s.fail(call.Position, "a SELECT can have one time window, and this differs from its first")
			return nil
		}
		first = window.Parts
	}
	return first
}

// slidingWindow adds the window to a relation whose last column is the time.
func (s *scope) slidingWindow(from relation, w TimeWindow) relation {
	moment := from.last()
	window := s.env.Windows(moment, w.Size, w.Slide, w.Offset)
	from = s.extend(from, " WHERE "+moment.SQL+" IS NOT NULL", column{Value: window.As(WindowColumn), hidden: true})
	w.Table = from.alias
	s.windows = append(s.windows, w)
	return from
}

// sessionKeys returns the other grouping keys, within which sessions form.
func (s *scope) sessionKeys(query *sqltree.Node) []column {
	nodes := query.List("group_expressions")
	if !slices.ContainsFunc(nodes, s.isTimeWindow) || len(query.List("group_sets")) > 1 {
		s.fail(s.position(query), "session_window must be a key of a plain GROUP BY")
	}
	var keys []column
	for _, n := range nodes {
		if n.Class() == "PARAMETER" {
			s.fail(s.position(n), "beside session_window, write each key out instead of its place")
		} else if !s.isTimeWindow(n) {
			keys = append(keys, column{Value: s.rowValue(n, "in GROUP BY").As(schema.InternalPrefix + "key"), hidden: true})
		}
	}
	return keys
}

// sessionWindow adds the session to a relation that ends with the keys and the
// time. It marks the rows that open and close a session, then spreads the marks.
func (s *scope) sessionWindow(from relation, keys int, gap builtin.Value) relation {
	if from.broken {
		return from
	}
	timeAt := len(from.columns) - 1
	over := func(r relation, frame string) string {
		partition := ""
		if keys > 0 {
			partition = "PARTITION BY " + builtin.Join(r.values()[timeAt-keys:timeAt])
		}
		return " OVER (" + partition + " ORDER BY " + r.columns[timeAt].SQL + " ASC NULLS LAST" + frame + ")"
	}
	moment := from.last()
	mark := func(name, template string) column {
		sql := fmt.Sprintf(template, moment.SQL, gap.SQL, over(from, ""))
		return column{Value: builtin.Value{SQL: sql, Type: moment.Type}.As(schema.InternalPrefix + name), hidden: true}
	}
	from = s.extend(from, " WHERE "+moment.SQL+" IS NOT NULL",
		mark("opens", "CASE WHEN %[1]s <= lag(%[1]s)%[3]s + %[2]s THEN NULL ELSE %[1]s END"),
		mark("closes", "CASE WHEN lead(%[1]s)%[3]s <= %[1]s + %[2]s THEN NULL ELSE %[1]s + %[2]s END"))
	if from.broken {
		return from
	}
	window := s.builtin(s.text.Token(0).Position, "struct", []builtin.Value{
		builtin.Value{SQL: "max(" + from.columns[timeAt+1].SQL + ")" + over(from, ""), Type: moment.Type}.As("start"),
		builtin.Value{SQL: "min(" + from.last().SQL + ")" + over(from, " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"), Type: moment.Type}.As("end"),
	}, builtin.Modifiers{})
	from = s.extend(from, "", column{Value: window.As(WindowColumn), hidden: true})
	s.windows = append(s.windows, TimeWindow{Table: from.alias, Gap: gap.Duration()})
	return from
}
