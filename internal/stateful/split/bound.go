package split

import (
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// bound is a condition that a row's partners have an event time no later than some
// value of the row's own. Once the watermark has passed that, no more can come.
type bound struct {
	// expiry is an expression over the row.
	expiry string
	// partner is an expression over the other side.
	partner     string
	partnerTime *eventTime
	// column is the event time, if any, from which the row's value comes, and holds
	// how much longer than that promises the row may be held.
	column string
	holds  int64
}

// comparison says how a partner's time relates to a row's value.
type comparison int

const (
	before comparison = iota
	upTo
	equal
)

// findBounds gives the sides the bounds in a condition, and reports whether it has any.
func (s *splitter) findBounds(condition *sqltree.Node, sides [2]*joinSide) bool {
	try := func(early, late *sqltree.Node, how comparison) bool {
		return s.bind(sides[0], sides[1], late, early, how) || s.bind(sides[1], sides[0], late, early, how)
	}
	left, right := condition.Get("left"), condition.Get("right")
	switch condition.Type() {
	case "COMPARE_LESSTHAN":
		return try(left, right, before)
	case "COMPARE_LESSTHANOREQUALTO":
		return try(left, right, upTo)
	case "COMPARE_GREATERTHAN":
		return try(right, left, before)
	case "COMPARE_GREATERTHANOREQUALTO":
		return try(right, left, upTo)
	case "COMPARE_EQUAL":
		forwards := try(left, right, equal)
		return try(right, left, equal) || forwards
	case "COMPARE_BETWEEN":
		lower := try(condition.Get("lower"), condition.Get("input"), upTo)
		return try(condition.Get("input"), condition.Get("upper"), upTo) || lower
	}
	return false
}

// bind bounds a side by a value of its own and a partner's time, if that is what they are.
func (s *splitter) bind(side, other *joinSide, value, partner *sqltree.Node, how comparison) bool {
	if !side.isReadBy(value) || other.isReadBy(value) || !other.isReadBy(partner) || side.isReadBy(partner) || isVolatile(value, randomFunctions, clockFunctions) {
		return false
	}
	own, t := side.timeOf(value), other.timeOf(partner)
	if t == nil && own != nil && how == equal { // one watermark serves both sides
		borrowed := *own
		borrowed.unwatched, t = true, &borrowed
	}
	if t == nil || t.window && how != equal {
		return false
	}
	// As in Spark, a row stays until the watermark is past an inclusive bound.
	expires := t
	if how == upTo {
		expires = t.delayed(1)
	}
	b := &bound{expiry: expires.lateAt(s.sql(value)), partner: s.sql(partner), partnerTime: t, holds: stateful.Forever}
	if own != nil {
		b.column, b.holds = side.find(references(value)[0]).sql(), max(0, expires.lag-own.lag)
	}
	if side.bound == nil || b.holds < side.bound.holds {
		side.bound = b
	}
	return true
}
