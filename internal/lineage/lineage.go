// Package lineage finds the input columns from which each column of a query is
// computed.
//
// It reads the trees that package sparksql writes, where every relation has an
// alias and no name is ambiguous. A column comes from every column that its
// expression names, the conditions of CASE and the keys of a window among them.
// Columns that only choose rows, in WHERE, ON, GROUP BY or EXISTS, are no origins.
// A field counts as its whole column.
package lineage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/internal/sqltree"
)

// Origin is a column of an input.
type Origin struct{ Input, Column string }

// Column is a column of a relation, with its origins in order.
type Column struct {
	Name    string
	Origins []Origin
}

// Relation is the columns of a table or query.
type Relation []Column

// Input returns a relation whose columns are their own origins.
func Input(name string, columns []string) Relation {
	r := make(Relation, len(columns))
	for i, column := range columns {
		r[i] = Column{column, []Origin{{name, column}}}
	}
	return r
}

// From maps each column that has origins in the input to the columns there.
func (r Relation) From(input string) map[string][]string {
	columns := map[string][]string{}
	for _, column := range r {
		for _, origin := range column.Origins {
			if origin.Input == input {
				columns[column.Name] = append(columns[column.Name], origin.Column)
			}
		}
	}
	return columns
}

// Trace returns a query's columns, given the tables that it reads by their
// lower-case, dotted names.
func Trace(query *sqltree.Node, tables map[string]Relation) Relation {
	return scope{tables: tables}.query(query)
}

// scope is what names mean at one place in a query.
type scope struct {
	tables map[string]Relation
	// items are those of FROM, the innermost query's last.
	items []item
	// parameters are those of the enclosing lambdas.
	parameters []string
}

type item struct {
	alias   string
	columns Relation
}

func (s scope) query(n *sqltree.Node) Relation {
	if ctes := n.List("cte_map", "map"); len(ctes) > 0 {
		s.tables = maps.Clone(s.tables)
		for _, cte := range ctes {
			s.tables[sqltree.Fold(cte.Text("key"))] = s.query(cte.Get("value", "query_node"))
		}
	}
	if n.Type() == "SET_OPERATION_NODE" {
		return s.setOperation(n)
	}
	outer := len(s.items)
	s = s.from(n.Get("from_table"))
	var columns Relation
	for _, selected := range n.List("select_list") {
		if selected.Class() != "STAR" {
			columns = append(columns, Column{selected.Text("alias"), s.origins(selected)})
			continue
		}
		for _, it := range s.items[outer:] {
			columns = append(columns, it.columns...)
		}
	}
	return columns
}

func (s scope) setOperation(n *sqltree.Node) Relation {
	sides := n.List("children")
	columns := s.query(sides[0])
	if n.Text("setop_type") == "EXCEPT" { // the other sides only take rows away
		return columns
	}
	for _, side := range sides[1:] {
		for i, column := range s.query(side) {
			columns[i].Origins = union(columns[i].Origins, column.Origins)
		}
	}
	return columns
}

// from adds the items of a FROM clause. Each sees those before it, as a lateral one may.
func (s scope) from(n *sqltree.Node) scope {
	var columns Relation
	switch n.Type() {
	case "JOIN":
		return s.from(n.Get("left")).from(n.Get("right"))
	case "BASE_TABLE":
		columns = slices.Clone(s.tables[sqltree.Fold(strings.Join(n.Name(), "."))])
	case "SUBQUERY":
		columns = s.query(n.Get("subquery", "node"))
	case "EXPRESSION_LIST":
		rows := n.List("values")
		columns = make(Relation, len(rows[0].List()))
		for _, row := range rows {
			for i, cell := range row.List() {
				columns[i].Origins = union(columns[i].Origins, s.origins(cell))
			}
		}
	}
	aliases := n.Texts("column_name_alias")
	for i := range min(len(aliases), len(columns)) {
		columns[i].Name = aliases[i]
	}
	s.items = append(slices.Clip(s.items), item{n.Text("alias"), columns})
	return s
}

func (s scope) origins(expression *sqltree.Node) []Origin {
	return union(s.collect(expression, nil))
}

func (s scope) collect(n *sqltree.Node, found []Origin) []Origin {
	switch n.Class() {
	case "COLUMN_REF":
		return append(found, s.column(n.Name())...)
	case "LAMBDA":
		for parameter := range n.Get("lhs").Walk() {
			if parameter.Class() == "COLUMN_REF" {
				s.parameters = append(slices.Clip(s.parameters), parameter.Name()[0])
			}
		}
	case "SUBQUERY":
		if n.Text("subquery_type") != "EXISTS" {
			for _, column := range s.query(n.Get("subquery", "node")) {
				found = append(found, column.Origins...)
			}
		}
		return s.collect(n.Get("child"), found)
	}
	for child := range n.Children() {
		found = s.collect(child, found)
	}
	return found
}

// column resolves alias.column or a bare column, either of which fields may follow.
func (s scope) column(name []string) []Origin {
	if slices.Contains(s.parameters, name[0]) {
		return nil
	}
	for _, it := range slices.Backward(s.items) {
		if len(name) > 1 && it.alias == name[0] {
			return it.columns.origins(name[1])
		}
	}
	for _, it := range slices.Backward(s.items) {
		if origins := it.columns.origins(name[0]); origins != nil {
			return origins
		}
	}
	return nil
}

func (r Relation) origins(name string) []Origin {
	for _, column := range r {
		if strings.EqualFold(column.Name, name) {
			return column.Origins
		}
	}
	return nil
}

func union(lists ...[]Origin) []Origin {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Origin) int { return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Column, b.Column)) })
	return slices.Compact(all)
}
