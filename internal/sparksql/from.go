package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

// relation is a translated FROM clause, or a part of one.
type relation struct {
	sql     string // empty without FROM
	alias   string // empty for a join
	columns []column
	broken  bool
}

func (r relation) clause() string {
	if r.sql == "" {
		return ""
	}
	return " FROM " + r.sql
}

func (r relation) values() []builtin.Value {
	values := make([]builtin.Value, len(r.columns))
	for i, c := range r.columns {
		values[i] = c.Value
	}
	return values
}

// derive reads a query's columns from a table, a CTE or a subquery that has them.
func (s *scope) derive(r result, table string) relation {
	derived := relation{alias: s.newName("t"), broken: r.broken}
	derived.sql = table + " AS " + derived.alias
	for i, name := range storedNames(r.columns) {
		c := r.columns[i]
		v := builtin.Value{SQL: derived.alias + "." + schema.QuoteName(name), Type: c.Type, Atom: true, Clock: c.Clock}
		derived.columns = append(derived.columns, column{Value: v.As(c.Name)})
	}
	return derived
}

// extend wraps a relation, under a WHERE clause, in a subquery with more columns.
func (s *scope) extend(r relation, where string, added ...column) relation {
	all := relation{columns: slices.Concat(r.columns, added)}
	wrapped := s.selecting("SELECT", all.values(), r.clause()+where)
	extended := s.derive(wrapped, "("+wrapped.sql+")")
	for i := range extended.columns {
		v := extended.columns[i].Value
		extended.columns[i] = all.columns[i]
		extended.columns[i].Value = v
	}
	extended.broken = extended.broken || r.broken
	return extended
}

func (s *scope) from(n *sqltree.Node) relation {
	var r relation
	switch n.Type() {
	case "EMPTY":
		return r
	case "JOIN":
		return s.join(n)
	case "TABLE_FUNCTION":
		return s.generated(relation{}, n)
	case "BASE_TABLE":
		r = s.table(n)
	case "SUBQUERY":
		inner := s.query(n.Get("subquery", "node"))
		r = s.derive(inner, "("+inner.sql+")")
	case "EXPRESSION_LIST":
		return s.inlineTable(n)
	case "PIVOT":
		r = s.pivot(n)
	default:
		s.fail(s.position(n), "this is not a relation that Spark SQL has")
		return relation{broken: true}
	}
	return s.aliased(r, n.Text("alias"), n.Texts("column_name_alias"), s.position(n))
}

// aliased renames a relation and, if names are given, its visible columns.
func (s *scope) aliased(r relation, alias string, names []string, at fault.Position) relation {
	visible := 0
	for i := range r.columns {
		c := &r.columns[i]
		if alias != "" {
			c.table = []string{alias}
		}
		if !c.hidden {
			if visible < len(names) {
				c.Name = names[visible]
			}
			visible++
		}
	}
	if len(names) > 0 && len(names) != visible && !r.broken {
		s.fail(at, "%s has %d columns, but is given %d names", alias, visible, len(names))
		r.broken = true
	}
	return r
}

func (s *scope) table(n *sqltree.Node) relation {
	offset, _ := n.Offset()
	if i := slices.Index(s.source.offsets, offset); i >= 0 {
		return s.input(i)
	}
	for _, c := range slices.Backward(s.ctes) {
		if sqltree.Fold(c.name) == sqltree.Fold(n.Name()[0]) {
			return s.aliased(s.derive(c.result, c.stored), c.name, c.aliases, s.position(n))
		}
	}
	s.fail(s.position(n), "there is no table %s", strings.Join(n.Name(), "."))
	return relation{broken: true}
}

func (s *scope) input(i int) relation {
	input, written := s.inputs[i], s.source.Relations[i]
	var columns []builtin.Value
	for j, c := range slices.Concat(input.Columns, input.Hidden) {
		if j < len(input.Columns) || input.Columns.Index(c.Name) < 0 {
			columns = append(columns, builtin.Value{Name: c.Name, Type: c.Type})
		}
	}
	r := s.derive(result{columns: columns}, respell.QuotePath(input.Table))
	for j := range r.columns {
		r.columns[j].table, r.columns[j].hidden = written.Name, j >= len(input.Columns)
	}
	if written.Watermark == nil {
		return r
	}
	if p, computed := s.source.eventTimes[i]; computed {
		if input.Columns.Index(written.Watermark.Column) >= 0 {
			s.fail(written.Watermark.Position, "the stream already has a column %s: give the watermark's expression another name", written.Watermark.Column)
			return r
		}
		inside := &scope{translation: s.translation, parsed: p, columns: r.columns}
		r = s.extend(r, "", column{Value: inside.rowValue(p.tree, "in WATERMARK").As(written.Watermark.Column), table: written.Name})
	}
	eventTime := s.beside(r).resolve([]string{written.Watermark.Column}, written.Watermark.Position)
	if eventTime.Valid() && eventTime.Type.Kind != schema.Timestamp {
		s.fail(written.Watermark.Position, "a watermark needs a TIMESTAMP, but %s is %s: write WATERMARK to_timestamp(...) AS name", eventTime.Name, eventTime.Type)
	}
	return r
}

// generated adds to a relation the columns of a generator, for each of its rows.
func (s *scope) generated(left relation, n *sqltree.Node) relation {
	function, inside := n.Get("function"), s.beside(left)
	call := s.call(function)
	if !isGenerator(call) {
		name := strings.Join(call.Name, ".")
		s.fail(call.Position, "%s does not give rows%s", name, fault.Suggest(name, []string{"read_files", "read_kafka", "explode", "posexplode", "inline", "range"}))
		left.broken = true
		return left
	}
	var added relation
	for _, it := range inside.generator(function, call) {
		s.forbid(it.uses, "in FROM", aggregateUse, windowUse)
		added.columns = append(added.columns, column{Value: it.Value})
	}
	added.broken = inside.broken
	added = s.aliased(added, n.Text("alias"), n.Texts("column_name_alias"), call.Position)
	left.broken = added.broken
	return s.extend(left, "", added.columns...)
}

func (s *scope) inlineTable(n *sqltree.Node) relation {
	at := s.position(n)
	var rows []result
	for _, row := range n.List("values") {
		var cells []builtin.Value
		for i, cell := range row.List() {
			cells = append(cells, s.rowValue(cell, "in VALUES").As("col"+strconv.Itoa(i+1)))
		}
		rows = append(rows, result{columns: cells})
	}
	types, ok := s.commonTypes("VALUES", at, rows...)
	if !ok {
		return relation{broken: true}
	}
	spelled := make([]string, len(rows))
	for i, row := range rows {
		for j, cell := range row.columns {
			row.columns[j] = s.cast(cell, types[j], at)
		}
		spelled[i] = "(" + builtin.Join(row.columns) + ")"
	}
	r := s.derive(rows[0], "(VALUES "+strings.Join(spelled, ", ")+")")
	r.sql += "(" + strings.Join(storedNames(rows[0].columns), ", ") + ")"
	return r
}
