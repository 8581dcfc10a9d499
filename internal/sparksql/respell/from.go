package respell

import (
	"slices"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// joins gives DuckDB's spelling of each kind of join.
var joins = [][2]string{
	{"JOIN", "JOIN"}, {"INNER JOIN", "JOIN"}, {"CROSS JOIN", "JOIN"},
	{"LEFT JOIN", "LEFT JOIN"}, {"LEFT OUTER JOIN", "LEFT JOIN"}, {"RIGHT JOIN", "RIGHT JOIN"}, {"RIGHT OUTER JOIN", "RIGHT JOIN"},
	{"FULL JOIN", "FULL JOIN"}, {"FULL OUTER JOIN", "FULL JOIN"},
	{"SEMI JOIN", "SEMI JOIN"}, {"LEFT SEMI JOIN", "SEMI JOIN"}, {"ANTI JOIN", "ANTI JOIN"}, {"LEFT ANTI JOIN", "ANTI JOIN"},
}

// afterRelation lists what can follow a relation, and so is not its alias.
var afterRelation = slices.Concat(setOperations, []string{
	",", "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "NATURAL", "LATERAL", "ON", "USING", "PIVOT (", "UNPIVOT",
	"WHERE", "GROUP BY", "HAVING", "WINDOW", "QUALIFY", "ORDER BY", "SORT BY", "LIMIT", "OFFSET", "SELECT", "WATERMARK",
})

// from respells a FROM clause. As in Spark, a comma binds as tightly as JOIN.
func (r *respeller) from() {
	r.relation()
	for n := 0; r.join(); n++ {
		if n == MaxChain {
			r.Failf(r.Peek().Position, "a query can have at most %d joins", MaxChain)
		}
	}
}

func (r *respeller) join() bool {
	switch {
	case r.replace(",", "CROSS JOIN"):
		r.relation()
		return true
	case r.replace("LATERAL VIEW", "CROSS JOIN"):
		r.lateralView()
		return true
	case r.At("PIVOT (", "UNPIVOT"):
		r.pivot()
		return true
	}
	natural := r.pass("NATURAL")
	if !slices.ContainsFunc(joins, func(join [2]string) bool { return r.replace(join[0], join[1]) }) {
		return false
	}
	switch r.relation(); {
	case natural:
	case r.pass("ON"):
		r.run(afterRelation...)
	case r.pass("USING"):
		r.names("a column's name")
	default:
		r.emit("ON true")
	}
	return true
}

func (r *respeller) relation() {
	r.refuseUnsupported()
	if r.At("LATERAL") && (r.ahead(1).Is("(") || r.ahead(2).Is("(")) {
		r.Next() // DuckDB needs no keyword for it
	}
	switch {
	case r.At("(") && startsQuery(r.Rest()):
		r.bracketed()
	case r.pass("("):
		r.nested(r.from)
		r.require(")")
	case r.At("VALUES") && (r.ahead(1).Is("(") || r.ahead(1).Kind != sqltoken.Symbol && !isName(r.ahead(1))):
		r.values()
	case r.ahead(1).Is("(") && !r.At("STREAM") && !isSourceFunction(r.Peek().Text) && !isLogFunction(r.Peek().Text):
		r.named()
	default:
		r.source()
		return
	}
	if r.relationAlias(); r.At("WATERMARK") {
		r.Failf(r.Peek().Position, "WATERMARK goes directly after the STREAM that it describes, also inside a subquery")
	}
}

func (r *respeller) relationAlias() bool {
	r.refuseUnsupported()
	if !r.Accept("AS") && (!isName(r.Peek()) || r.At(afterRelation...)) {
		return false
	}
	if r.alias(); r.At("(") {
		r.names("a column's name")
	}
	return true
}

func (r *respeller) values() {
	r.replace("VALUES", "(VALUES")
	for more := true; more; more = r.pass(",") {
		if r.At("(") {
			r.bracketed()
			continue
		}
		r.emit("(")
		r.operand()
		r.emit(")")
	}
	r.emit(")")
}

// lateralView respells [OUTER] generator(...) [table] [[AS] columns] as a relation.
func (r *respeller) lateralView() {
	outer := !r.ahead(1).Is("(") && r.Accept("OUTER")
	at := r.Name("a generator such as explode")
	name := strings.ToLower(at.Text)
	if outer && slices.Contains([]string{"explode", "posexplode", "inline"}, name) {
		name += "_outer"
	}
	r.call(at, []string{name})
	atName := func() bool { return isName(r.Peek()) && !r.At(afterRelation...) }
	if atName() && !r.At("AS") {
		r.alias()
	} else {
		r.emit("AS " + schema.QuoteName(name))
	}
	if r.Accept("AS") || atName() {
		r.emit("(")
		for r.name("a column's name"); r.pass(","); {
			r.name("a column's name")
		}
		r.emit(")")
	}
}

func (r *respeller) pivot() {
	if r.pass("PIVOT", "UNPIVOT"); !r.At("(") {
		r.pass("INCLUDE NULLS", "EXCLUDE NULLS")
	}
	r.require("(")
	r.run("FOR")
	r.require("FOR")
	r.run("IN")
	r.require("IN")
	r.bracketed()
	r.require(")")
	r.relationAlias()
}
