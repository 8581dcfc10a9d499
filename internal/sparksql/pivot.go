package sparksql

import (
	"cmp"
	"slices"

	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltree"
)

// pivot translates PIVOT into filtered aggregates, and UNPIVOT into a generator.
func (s *scope) pivot(n *sqltree.Node) relation {
	source := s.from(n.Get("source"))
	inside := s.beside(source)
	clause := n.List("pivots")[0]
	if len(n.List("unpivot_names")) > 0 {
		return inside.unpivot(n, clause, source)
	}
	if len(clause.List("pivot_expressions")) != 1 {
		s.fail(s.position(n), "PIVOT takes one column after FOR: join several with concat_ws")
		return relation{broken: true}
	}
	var pivoted []builtin.Value
	uses := inside.record(func() {
		subject := inside.expression(clause.List("pivot_expressions")[0])
		for _, entry := range clause.List("entries") {
			pivoted = append(pivoted, inside.pivotEntry(subject, entry, n.List("aggregates"))...)
		}
		// The aggregates take in their columns, so those are looked up again to leave them out of the keys.
		for node := range n.Get("aggregates").Walk() {
			if node.Class() == "COLUMN_REF" {
				inside.expression(node)
			}
		}
	})
	keys := unused(source, uses)
	group := ""
	if len(keys.columns) > 0 {
		group = " GROUP BY " + builtin.Join(keys.values())
	}
	r := s.selecting("SELECT", append(keys.values(), pivoted...), source.clause()+group)
	r.broken = r.broken || source.broken
	return s.derive(r, "("+r.sql+")")
}

// unused returns a relation's visible columns that are not among the uses.
func unused(r relation, uses []use) relation {
	r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool {
		return c.hidden || c.merged || slices.ContainsFunc(uses, func(u use) bool { return u.kind == columnUse && u.within[0] == c.SQL })
	})
	return r
}

// entryValue translates an entry of an IN list. DuckDB keeps a bare name as text.
func (s *scope) entryValue(entry *sqltree.Node) builtin.Value {
	if entry.Get("star_expr") == nil {
		return s.fail(s.position(entry), "each entry after IN must be one value or column")
	}
	v := s.expression(entry.Get("star_expr"))
	return v.As(cmp.Or(entry.Text("alias"), v.Name))
}

// pivotEntry returns the aggregates over the rows that have one value, or NULL if none has.
func (s *scope) pivotEntry(subject builtin.Value, entry *sqltree.Node, aggregates []*sqltree.Node) []builtin.Value {
	value, at := s.entryValue(entry), s.position(entry)
	matches := s.builtin(at, "<=>", []builtin.Value{subject, s.cast(value, subject.Type, at)}, builtin.Modifiers{})
	rows := s.builtin(at, "count", nil, builtin.Modifiers{Filter: matches.SQL})
	rows.SQL = "(" + rows.SQL + " > 0)"
	rows.Type = matches.Type
	s.pivotFilter = matches.SQL
	var columns []builtin.Value
	for _, node := range aggregates {
		it := s.item(node)
		if it.Valid() && (!hasUse(it.uses, aggregateUse) || hasUse(it.uses, columnUse)) {
			s.fail(s.position(node), "PIVOT needs aggregates before FOR")
		}
		name := value.Name
		if len(aggregates) > 1 {
			name += "_" + cmp.Or(node.Text("alias"), it.Name)
		}
		columns = append(columns, s.builtin(at, "case", []builtin.Value{rows, it.Value}, builtin.Modifiers{}).As(name))
	}
	return columns
}

func (s *scope) unpivot(n, clause *sqltree.Node, source relation) relation {
	at, valueNames := s.position(n), n.Texts("unpivot_names")
	if len(valueNames) != 1 || len(clause.List("unpivot_names")) != 1 {
		s.fail(at, "UNPIVOT takes one column for the values and one for their names: for more, use stack")
		return relation{broken: true}
	}
	var names, values []builtin.Value
	uses := s.record(func() {
		for _, entry := range clause.List("entries") {
			v := s.entryValue(entry)
			names, values = append(names, builtin.Text(v.Name)), append(values, v)
		}
	})
	exploded := func(cells []builtin.Value, name string) column {
		rows := s.builtin(at, "explode", []builtin.Value{s.builtin(at, "array", cells, builtin.Modifiers{})}, builtin.Modifiers{})
		if !rows.Valid() {
			return column{Value: rows.As(name)}
		}
		return column{Value: rows.Parts[0].As(name)}
	}
	r := s.extend(unused(source, uses), "", exploded(names, clause.Texts("unpivot_names")[0]), exploded(values, valueNames[0]))
	if n.Bool("include_nulls") || r.broken {
		return r
	}
	return s.extend(r, " WHERE "+r.columns[len(r.columns)-1].SQL+" IS NOT NULL")
}
