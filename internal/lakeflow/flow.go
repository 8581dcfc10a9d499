package lakeflow

import (
	"slices"

	"sluice/internal/fault"
	"sluice/internal/sqltoken"
)

// cdcClauses start the clauses of AUTO CDC, and so end the expression before them.
var cdcClauses = []string{
	"KEYS", "WHERE", "IGNORE NULL UPDATES", "APPLY AS DELETE WHEN", "APPLY AS TRUNCATE WHEN", "APPLY AS",
	"SYSTEM SEQUENCE BY", "SEQUENCE BY", "COLUMNS", "STORED AS", "TRACK HISTORY ON",
}

func (p *parser) flow() {
	name := p.name("the flow's name")
	if p.Accept("COMMENT") {
		p.Text("a comment")
	}
	p.Expect("AS")
	p.flowBody(nil).Name = name
}

// flowBody reads from INSERT or AUTO CDC on. An inline flow has its target already.
func (p *parser) flowBody(target *Name) *Flow {
	flow := &Flow{}
	p.made.Flows = append(p.made.Flows, flow)
	at := p.Peek().Position
	verb := p.acceptOne("INSERT", "AUTO CDC", "APPLY CHANGES")
	if verb == "" {
		p.Unexpected("INSERT or AUTO CDC")
	}
	p.refuse(appendRefusals)
	flow.Once = p.Accept("ONCE")
	if target != nil {
		flow.Target = *target
	} else {
		p.refuse(cdcRefusals)
		p.Expect("INTO")
		if !p.At("ONCE BY NAME", "ONCE FROM", "ONCE .") { // a table may be named once
			flow.Once = p.Accept("ONCE") || flow.Once
		}
		flow.Target = p.createdName()
		flow.Once = p.Accept("ONCE") || flow.Once
	}
	if verb == "INSERT" {
		p.appendFlow(flow)
	} else {
		p.cdcFlow(flow, at)
	}
	return flow
}

func (p *parser) appendFlow(flow *Flow) {
	p.refuse(appendRefusals)
	if !p.Accept("BY NAME") {
		p.Unexpected("BY NAME, since a flow matches columns by name,")
	}
	flow.Once = p.Accept("ONCE") || flow.Once
	p.refuse(appendRefusals)
	flow.Query = p.until("a query")
}

func (p *parser) cdcFlow(flow *Flow, at fault.Position) {
	flow.CDC = &CDC{Position: at}
	p.refuse(cdcRefusals)
	from := p.Peek().Position
	p.Expect("FROM")
	if p.At("KEYS (") {
		p.Unexpected("a source")
	}
	flow.Query = append(spell(from, "SELECT * FROM"), p.until("a source", "KEYS (", "SEQUENCE BY", "APPLY AS", "WHERE")...)
	seen := map[string]fault.Position{}
	for !p.Done() {
		p.refuse(cdcRefusals)
		start := p.Peek()
		clause := p.acceptOne(cdcClauses...)
		p.once(seen, clause, start.Position)
		if clause == "WHERE" {
			flow.Query = slices.Concat(flow.Query, sqltoken.Tokens{start}, p.cdcExpression())
		} else {
			p.cdcClause(flow.CDC, clause)
		}
	}
	switch cdc := flow.CDC; {
	case cdc.Keys == nil:
		p.Failf(at, "AUTO CDC needs KEYS (columns), which identify a row")
	case cdc.Sequence == nil:
		p.Failf(at, "AUTO CDC needs SEQUENCE BY, which orders the changes to a row")
	case cdc.History && cdc.TruncateWhen != nil:
		p.Failf(seen["APPLY AS TRUNCATE WHEN"], "APPLY AS TRUNCATE works only with SCD TYPE 1")
	case !cdc.History && seen["TRACK HISTORY ON"].Line > 0:
		p.Failf(seen["TRACK HISTORY ON"], "TRACK HISTORY needs STORED AS SCD TYPE 2")
	}
}

func (p *parser) cdcClause(cdc *CDC, clause string) {
	switch clause {
	case "KEYS":
		cdc.Keys = p.columnNames()
	case "IGNORE NULL UPDATES":
		cdc.IgnoreNulls = &Selection{}
		if p.Accept("ON") {
			*cdc.IgnoreNulls = p.selection()
		}
	case "APPLY AS DELETE WHEN":
		cdc.DeleteWhen = p.cdcExpression()
	case "APPLY AS TRUNCATE WHEN":
		cdc.TruncateWhen = p.cdcExpression()
	case "APPLY AS":
		p.Unexpected("DELETE WHEN or TRUNCATE WHEN")
	case "SEQUENCE BY":
		cdc.Sequence = p.cdcExpression()
		if p.At(",") {
			p.Failf(p.Peek().Position, "to order by several columns, write SEQUENCE BY STRUCT(a, b)")
		}
	case "COLUMNS":
		cdc.Columns = p.selection()
	case "STORED AS":
		p.Expect("SCD TYPE")
		if text := p.Peek().Text; text != "1" && text != "2" {
			p.Unexpected("1 or 2")
		}
		cdc.History = p.Next().Text == "2"
	case "TRACK HISTORY ON":
		cdc.Tracked = p.selection()
	default:
		p.Unexpected("a clause of AUTO CDC, such as SEQUENCE BY or STORED AS,")
	}
}

func (p *parser) cdcExpression() sqltoken.Tokens {
	if p.At("SEQUENCE BY", "APPLY AS", "STORED AS", "COLUMNS *") {
		p.Unexpected("an expression")
	}
	return p.until("an expression", append([]string{","}, cdcClauses...)...)
}

func (p *parser) selection() Selection {
	switch {
	case p.Accept("* EXCEPT"):
		return Selection{Except: p.columnNames()}
	case p.Accept("*"):
		return Selection{}
	default:
		return Selection{Only: p.columnNames()}
	}
}
