package split

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/sparksql"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// eventTime describes a column for which the watermark holds a promise: in every row
// that is still to come and is not late, the time plus lag is past the watermark.
// All lengths are microseconds.
type eventTime struct {
	lag int64
	// window means a STRUCT(start, end), whose time is its end. A session's size is 0.
	window bool
	size   int64
	// The time plus lag is phase plus a multiple of period, if that is not 0.
	period, phase int64
	// unwatched means that rows can break the promise though no input row does.
	unwatched bool
}

// lateAt is an expression for the watermark from which on a value is late.
func (t *eventTime) lateAt(value string) string {
	if t.window {
		value = "struct_extract(" + value + ", 'end')"
	}
	return fmt.Sprintf("(epoch_us(%s) + %d)", value, t.lag)
}

// delayed is the time of rows that an operator may hold back for that much longer.
func (t eventTime) delayed(by int64) *eventTime {
	t.lag, t.phase = t.lag+by, t.phase+by
	return &t
}

// either is the time of a column that has the values of two.
func either(a, b *eventTime) *eventTime {
	if a == nil || b == nil || a.window != b.window || a.size != b.size {
		return nil
	}
	if *a == *b {
		return a
	}
	return &eventTime{lag: max(a.lag, b.lag), window: a.window, size: a.size, unwatched: a.unwatched || b.unwatched}
}

// timeOf follows an event time through casts, fixed shifts and a window's fields.
func (r relation) timeOf(n *sqltree.Node) *eventTime {
	if c := r.find(n); c != nil {
		return c.time
	}
	if n.Class() == "CAST" && slices.Equal(n.Get("type_expr").Name(), []string{"TIMESTAMPTZ"}) {
		return r.timeOf(n.Get("child"))
	}
	name, arguments := functionName(n), n.Arguments()
	if len(arguments) != 2 {
		return nil
	}
	if _, first := fixedInterval(arguments[0]); first && name == "+" {
		slices.Reverse(arguments)
	}
	of := r.timeOf(arguments[0])
	if of == nil {
		return nil
	}
	t, field := *of, strings.ToLower(arguments[1].Text("literal", "text"))
	switch shift, isFixed := fixedInterval(arguments[1]); {
	case name == "+" && isFixed:
		t.lag -= shift
	case name == "-" && isFixed:
		t.lag += shift
	case name == "struct_extract" && field == "start" && t.size > 0:
		t.lag += t.size
	case name != "struct_extract" || field != "end":
		return nil
	}
	t.window, t.size = false, 0
	return &t
}

func fixedInterval(n *sqltree.Node) (micros int64, ok bool) {
	if functionName(n) != "to_microseconds" {
		return 0, false
	}
	for n = n.Arguments()[0]; n.Class() == "CAST"; {
		n = n.Get("child")
	}
	micros, err := strconv.ParseInt(n.Text("literal", "text"), 10, 64)
	return micros, err == nil
}

// windowOf describes the window that a subquery adds to a time, which may be nil.
func windowOf(w sparksql.TimeWindow, moment column) column {
	c := column{table: w.Table, name: sparksql.WindowColumn, label: func() string {
		switch {
		case w.Gap > 0:
			return fmt.Sprintf("session_window(%s, %s)", moment.label(), w.Gap)
		case w.Slide == w.Size && w.Offset == 0:
			return fmt.Sprintf("window(%s, %s)", moment.label(), w.Size)
		}
		return fmt.Sprintf("window(%s, %s, %s, %s)", moment.label(), w.Size, w.Slide, w.Offset)
	}}
	if t := moment.time; t != nil {
		// A window ends at least a microsecond after each of its times.
		c.time = &eventTime{lag: t.lag, window: true, size: w.Size.Microseconds(), period: w.Slide.Microseconds(), unwatched: t.unwatched}
		if t.lag > 0 {
			c.time.lag--
		}
		c.time.phase = (w.Offset + w.Size).Microseconds() + c.time.lag
	}
	return c
}

// watch makes a column an event time, given the query for its values.
func (s *splitter) watch(relationName string, c *column, times string) {
	w, r := s.Watermarks[relationName], s.relations[relationName]
	if r.afterState {
		s.refuse("WATERMARK", "a watermark after a join, an aggregate or DISTINCT", "put it on the streams that the view reads, or store the view as a streaming table")
	}
	c.time = &eventTime{}
	if !s.watched[relationName] {
		s.watched[relationName] = true
		s.result.Watermarks = append(s.result.Watermarks, stateful.Watermark{
			Inputs: r.streams, Column: strings.ToLower(w.Column), Delay: w.Delay, Times: s.queryOf(times),
		})
	}
}

// lateness describes the rows of a FROM clause for quarantine.
func (s *splitter) lateness(t *eventTime, lateAt string, rows relation, from string) *stateful.Lateness {
	s.usesTime = true
	return &stateful.Lateness{
		Rows:      s.queryOf(fmt.Sprintf("SELECT %s AS %s, %s AS %s%s", lateAt, stateful.LateColumn, rows.record(), stateful.RecordColumn, from)),
		Unwatched: t.unwatched,
	}
}

// orForever makes a NULL time one that is never late and never expires.
func orForever(sql string) string { return fmt.Sprintf("coalesce(%s, %d)", sql, stateful.Forever) }

func bigint(n int64) string { return fmt.Sprintf("CAST(%d AS BIGINT)", n) }
