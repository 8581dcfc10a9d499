package guard

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// maxPushedValues bounds the values that one query hands to Postgres.
const maxPushedValues = 1000

// logScan is a SELECT whose whole FROM clause is a log.
//
// The query still runs in full over the rows that are copied for it. So a filter
// may leave more rows than the query needs but never fewer, and whatever is not
// understood here is simply left out of it.
type logScan struct {
	query   *sqltree.Node
	columns schema.Columns
	// utc means that we know what a time without an offset stands for.
	utc bool
}

// logFilter finds which of a log's rows a query needs at one of its references.
func logFilter(request Request, table *sqltree.Node, columns schema.Columns) store.LogFilter {
	for n := range request.Query.Walk() {
		if n.Get("from_table") == table && table.Get("sample") == nil && n.Get("sample") == nil && len(table.List("column_name_alias")) == 0 {
			return logScan{n, columns, request.TimeZone == "" || request.TimeZone == "UTC"}.filter()
		}
	}
	return store.LogFilter{}
}

func (s logScan) filter() (filter store.LogFilter) {
	exact, values := true, 0
	for _, term := range conjuncts(s.query.Get("where_clause")) {
		condition, ok := s.condition(term)
		if !ok {
			exact = false
			condition, ok = s.recent(term)
		}
		if values += len(condition.Values); values > maxPushedValues {
			return filter
		} else if ok {
			filter.Conditions = append(filter.Conditions, condition)
		}
	}
	if exact && s.keepsRows() {
		filter.Order, filter.Limit = s.first()
	}
	return filter
}

func conjuncts(n *sqltree.Node) (terms []*sqltree.Node) {
	compare := func(kind, bound string) *sqltree.Node {
		return node("COMPARISON", kind, sqltree.Field{Name: "left", Value: n.Get("input")}, sqltree.Field{Name: "right", Value: n.Get(bound)})
	}
	switch n.Type() {
	case "":
	case "CONJUNCTION_AND":
		for _, child := range n.List("children") {
			terms = append(terms, conjuncts(child)...)
		}
	case "COMPARE_BETWEEN":
		terms = append(terms, compare("COMPARE_GREATERTHANOREQUALTO", "lower"), compare("COMPARE_LESSTHANOREQUALTO", "upper"))
	default:
		terms = append(terms, n)
	}
	return terms
}

// column returns the log's column that an expression is, or one with no name.
func (s logScan) column(n *sqltree.Node) schema.Column {
	name := n.Name()
	if len(name) == 2 && sqltree.Fold(name[0]) == sqltree.Fold(s.query.Text("from_table", "alias")) {
		name = name[1:]
	}
	for _, column := range s.columns {
		if n.Class() == "COLUMN_REF" && len(name) == 1 && sqltree.Fold(name[0]) == column.Name {
			return column
		}
	}
	return schema.Column{}
}

var comparisons = map[string]store.Comparison{
	"COMPARE_EQUAL": store.Equal, "COMPARE_IN": store.Equal, "COMPARE_NOTEQUAL": store.Unequal,
	"COMPARE_LESSTHAN": store.Below, "COMPARE_LESSTHANOREQUALTO": store.AtMost,
	"COMPARE_GREATERTHAN": store.Above, "COMPARE_GREATERTHANOREQUALTO": store.AtLeast,
}

// condition translates a term that Postgres decides exactly as DuckDB does.
func (s logScan) condition(term *sqltree.Node) (store.LogCondition, bool) {
	operands := term.List("children")
	if flag := s.column(term); flag.Type.Kind == schema.Boolean {
		return store.LogCondition{Column: flag.Name, Operator: store.Equal, Values: []any{true}}, true
	}
	if term.Type() == "OPERATOR_NOT" {
		flag := s.column(operands[0])
		return store.LogCondition{Column: flag.Name, Operator: store.Equal, Values: []any{false}}, flag.Type.Kind == schema.Boolean
	}
	if term.Class() == "COMPARISON" {
		operands = []*sqltree.Node{term.Get("left"), term.Get("right")}
	}
	operator, known := comparisons[term.Type()]
	if !known || len(operands) < 2 {
		return store.LogCondition{}, false
	}
	column := s.column(operands[0])
	condition := store.LogCondition{Column: column.Name, Operator: operator}
	for _, operand := range operands[1:] {
		value, ok := s.literal(column.Type.Kind, operand)
		if !ok {
			return store.LogCondition{}, false
		}
		condition.Values = append(condition.Values, value)
	}
	// The two sort text differently.
	return condition, column.Type.Kind != schema.String || operator == store.Equal || operator == store.Unequal
}

func (s logScan) literal(kind schema.Kind, n *sqltree.Node) (value any, ok bool) {
	literal := n.Text("literal", "text")
	switch kind {
	case schema.String:
		return literal, n.Text("literal", "kind") == "STRING"
	case schema.Boolean:
		return literal == "true", n.Text("literal", "kind") == "BOOLEAN"
	case schema.Long:
		return whole(n)
	case schema.Timestamp:
		return s.instant(n)
	default:
		return nil, false
	}
}

func whole(n *sqltree.Node) (int64, bool) {
	number, err := strconv.ParseInt(n.Text("literal", "text"), 10, 64)
	return number, err == nil && slices.Contains([]string{"INTEGER", "STRING"}, n.Text("literal", "kind"))
}

var (
	plainLayouts = []string{time.DateOnly, "2006-01-02 15:04", time.DateTime}
	zonedLayouts = slices.Concat(plainLayouts, []string{time.DateTime + "Z07:00", time.DateTime + "Z07"})
	// timeLayouts are by the type that a literal is cast to.
	timeLayouts = map[string][]string{
		"": zonedLayouts, "timestamptz": zonedLayouts, "timestamp with time zone": zonedLayouts,
		"timestamp": plainLayouts, "date": {time.DateOnly},
	}
)

func (s logScan) instant(n *sqltree.Node) (time.Time, bool) {
	literal, _ := constant(n)
	for _, layout := range timeLayouts[sqltree.Fold(n.Text("type_expr", "type_name"))] {
		if t, err := time.Parse(layout, strings.Replace(literal, "T", " ", 1)); err == nil && (s.utc || !slices.Contains(plainLayouts, layout)) {
			return t, t.Nanosecond()%1000 == 0 && len(n.List("type_expr", "children")) == 0
		}
	}
	return time.Time{}, false
}

// clockSlack covers a clock that is set back between planning and running.
const clockSlack = time.Minute

// recent translates `time > now() - interval` into a bound that is no later.
func (s logScan) recent(term *sqltree.Node) (store.LogCondition, bool) {
	column, clock, operator := s.column(term.Get("left")), term.Get("right"), comparisons[term.Type()]
	if column.Type.Kind != schema.Timestamp || operator != store.Above && operator != store.AtLeast {
		return store.LogCondition{}, false
	}
	since, ago, ok := time.Now().Add(-clockSlack), time.Duration(0), true
	if arguments := clock.Arguments(); functionName(clock) == "-" && len(arguments) == 2 {
		clock = arguments[0]
		ago, ok = longest(arguments[1])
	}
	if !s.utc { // a day may then start earlier, and last longer
		ago += 2 * day
	}
	switch sqltree.Fold(strings.Join(clock.Name(), ".")) {
	case "now", "current_timestamp":
		// A bare now would be a column.
		ok = ok && (clock.Class() == "FUNCTION" || !strings.EqualFold(clock.Name()[0], "now"))
	case "current_date":
		since = since.Truncate(day)
	default:
		ok = false
	}
	return store.LogCondition{Column: column.Name, Operator: store.AtLeast, Values: []any{since.Add(-ago)}}, ok
}

const day = 24 * time.Hour

var (
	interval = regexp.MustCompile(`^(\d{1,3}) ([a-z]+?)s?$`)
	units    = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 31 * day}
)

// longest returns the most that INTERVAL '2 days' or INTERVAL 2 DAY can last.
func longest(n *sqltree.Node) (time.Duration, bool) {
	spelled, _ := constant(n)
	if unit, ok := strings.CutPrefix(functionName(n), "to_"); ok {
		for n.Class() == "CAST" || len(n.Arguments()) == 1 && slices.Contains([]string{"to_" + unit, "trunc"}, functionName(n)) {
			n = append(n.Arguments(), n.Get("child"))[0]
		}
		spelled = n.Text("literal", "text") + " " + unit
	}
	parts := interval.FindStringSubmatch(sqltree.Fold(spelled))
	if parts == nil {
		return 0, false
	}
	count, _ := strconv.Atoi(parts[1]) // at most three digits
	return time.Duration(count) * units[parts[2]], units[parts[2]] > 0
}

// keepsRows reports whether the query gives one row for each that passes WHERE,
// and leaves the names of id and the time as they are.
func (s logScan) keepsRows() bool {
	if len(s.query.List("group_sets")) > 0 || s.query.Get("having") != nil || s.query.Get("qualify") != nil {
		return false
	}
	return s.query.Text("aggregate_handling") == "STANDARD_HANDLING" && !slices.ContainsFunc(s.query.List("select_list"), func(item *sqltree.Node) bool {
		if item.Class() == "STAR" {
			return item.Bool("columns") || len(item.List("replace_list"))+len(item.List("rename_list")) > 0
		}
		return item.Class() != "COLUMN_REF" || len(item.Name()) > 1 && s.column(item).Name == "" || s.columns.Index(item.Text("alias")) >= 0
	})
}

// first translates ORDER BY and LIMIT.
func (s logScan) first() (order []store.LogOrder, limit int64) {
	for _, modifier := range s.query.List("modifiers") {
		switch modifier.Type() {
		case "ORDER_MODIFIER":
			for _, key := range modifier.List("orders") {
				column := s.column(key.Get("expression"))
				if column.Type.Kind != schema.Long && column.Type.Kind != schema.Timestamp {
					return nil, 0
				}
				order = append(order, store.LogOrder{Column: column.Name, Descending: key.Type() == "DESCENDING"})
			}
		case "LIMIT_MODIFIER":
			rows, limited := whole(modifier.Get("limit"))
			skipped, known := whole(modifier.Get("offset"))
			if limited && (known || modifier.Get("offset") == nil) && min(rows, skipped, rows+skipped) >= 0 && modifier.Text("limit_type") == "ROW_COUNT" {
				return order, max(1, rows+skipped)
			}
		default:
			return nil, 0
		}
	}
	return nil, 0
}
