package lakeflow

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

func (p *parser) dataset(d *Dataset) {
	p.made.Datasets = append(p.made.Datasets, d)
	d.Name = p.createdName()
	if p.At("(") {
		p.parenthesized(func() { p.item(d) })
	}
	for seen := map[string]fault.Position{}; p.clause(d, seen); {
	}
	switch at := p.Peek().Position; {
	case p.Accept("AS"):
		d.Query = p.until("a query")
	case p.Accept("FLOW"):
		if d.Kind != StreamingTable {
			p.Failf(at, "only a streaming table can have a FLOW")
		}
		p.flowBody(&d.Name).Name = d.Name
	case p.At("CONSTRAINT"):
		p.Failf(at, "constraints go in parentheses after the name: name (CONSTRAINT ...) AS query")
	case d.Kind != StreamingTable || !p.Done():
		p.Unexpected("AS and a query")
	}
}

// clause reads one clause, if one comes next. Those about layout and refreshing
// have no effect.
func (p *parser) clause(d *Dataset, seen map[string]fault.Position) bool {
	p.Accept("USING DELTA")
	p.refuse(clauseRefusals)
	at := p.Peek().Position
	clause := p.acceptOne("COMMENT", "TBLPROPERTIES", "PARTITIONED BY", "CLUSTER BY", "WITH ROW FILTER", "REFRESH POLICY")
	switch clause {
	case "":
		return false
	case "COMMENT":
		d.Comment = p.Text("a comment")
	case "TBLPROPERTIES":
		d.Properties = p.properties()
	case "PARTITIONED BY", "CLUSTER BY":
		if !p.Accept("AUTO", "NONE") {
			p.group("columns")
		}
	case "WITH ROW FILTER":
		p.requireTable(d, at, "a row filter")
		d.RowFilter = &Policy{Function: p.name("a function's name")}
		p.Expect("ON")
		d.RowFilter.Columns = p.policyColumns()
	case "REFRESH POLICY":
		if !p.Accept("AUTO", "INCREMENTAL") {
			p.Unexpected("AUTO or INCREMENTAL")
		}
	}
	p.once(seen, clause, at)
	return true
}

func (p *parser) requireTable(d *Dataset, at fault.Position, what string) {
	if d.Kind == View || d.Kind == TemporaryView {
		p.Failf(at, "a %s cannot have %s; put it on the table, or write it into the view's query", d.Kind, what)
	}
}

func (p *parser) properties() map[string]string {
	properties := map[string]string{}
	seen := map[string]fault.Position{}
	p.parenthesized(func() {
		at := p.Peek().Position
		key := p.key("a property's name")
		p.Accept("=")
		properties[key] = p.constant("a value")
		p.once(seen, "property "+key, at)
	})
	return properties
}

func (p *parser) policyColumns() []string {
	var columns []string
	p.parenthesized(func() { columns = append(columns, p.Name("a column's name").Text) })
	return columns
}

// item reads a column or a constraint.
func (p *parser) item(d *Dataset) {
	if p.At("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "EXPECT (", "CHECK (", "UNIQUE (") {
		p.constraint(d)
	} else {
		p.column(d)
	}
	for p.At("CONSTRAINT") {
		p.constraint(d)
	}
}

func (p *parser) column(d *Dataset) {
	name := p.Name("a column or a CONSTRAINT")
	if d.Columns.Index(name.Text) >= 0 {
		p.Failf(name.Position, "column %s is declared twice", name.Text)
	}
	column := schema.Column{Name: name.Text}
	if !p.At(",", ")", "NOT NULL", "COMMENT", "MASK", "GENERATED", "CONSTRAINT", "PRIMARY KEY") {
		column.Type = schema.ReadType(p.Cursor)
	}
	for more := true; more; {
		p.refuse(columnRefusals)
		switch {
		case p.At("GENERATED"):
			p.generated(d, column)
		case p.At("MASK"):
			p.mask(d, column.Name)
		case p.At("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "REFERENCES", "CHECK", "UNIQUE"):
			p.constraint(d)
		default:
			more = column.ReadAttribute(p.Cursor)
		}
	}
	d.Columns = append(d.Columns, column)
}

func (p *parser) generated(d *Dataset, column schema.Column) {
	at := p.Peek().Position
	p.requireTable(d, at, "a generated column")
	if column.Type.Kind == "" || d.Generated[column.Name] != nil {
		p.Failf(at, "a generated column is written: name TYPE GENERATED ALWAYS AS (expression)")
	}
	p.Expect("GENERATED ALWAYS AS")
	if d.Generated == nil {
		d.Generated = map[string]sqltoken.Tokens{}
	}
	d.Generated[column.Name] = p.group("an expression")
	if at, found := findSubquery(d.Generated[column.Name]); found {
		p.Failf(at, "a generated column cannot hold a subquery; compute it in the query")
	}
}

func (p *parser) mask(d *Dataset, column string) {
	at := p.Next().Position
	p.requireTable(d, at, "a mask")
	if _, masked := d.Masks[column]; masked {
		p.Failf(at, "column %s has two masks", column)
	}
	mask := Policy{Function: p.name("a function's name")}
	if p.Accept("USING COLUMNS") {
		mask.Columns = p.policyColumns()
	}
	if d.Masks == nil {
		d.Masks = map[string]Policy{}
	}
	d.Masks[column] = mask
}

// constraint reads an expectation, or a key, which is not enforced.
func (p *parser) constraint(d *Dataset) {
	at := p.Peek().Position
	var name string
	if p.Accept("CONSTRAINT") && !p.At("EXPECT (") {
		name = p.Name("the constraint's name").Text
	}
	p.refuse(constraintRefusals)
	switch {
	case p.Accept("EXPECT"):
		p.expectation(d, Expectation{Name: name, Action: Warn, Position: at})
	case p.At("PRIMARY KEY", "FOREIGN KEY", "REFERENCES"):
		p.until("a key", ",", "CONSTRAINT", "MASK", "COMMENT", "NOT NULL", "GENERATED", "DEFAULT")
	default:
		p.Unexpected("EXPECT (condition)")
	}
}

func (p *parser) expectation(d *Dataset, e Expectation) {
	switch {
	case d.Kind == View:
		p.Failf(e.Position, "a view cannot have expectations; make it a MATERIALIZED VIEW or a TEMPORARY VIEW")
	case e.Name == "":
		p.Failf(e.Position, "an expectation needs a name: CONSTRAINT name EXPECT (condition)")
	case slices.ContainsFunc(d.Expectations, func(other Expectation) bool { return strings.EqualFold(other.Name, e.Name) }):
		p.Failf(e.Position, "there are two expectations named %s", e.Name)
	}
	e.Condition = p.group("a condition")
	if at, found := findSubquery(e.Condition); found {
		p.Failf(at, "an expectation cannot hold a subquery; join the other table in the query, and test its column")
	}
	if p.Accept("ON VIOLATION") {
		switch {
		case p.Accept("DROP ROW"):
			e.Action = Drop
		case p.Accept("FAIL UPDATE"):
			e.Action = Fail
		default:
			p.Unexpected("DROP ROW or FAIL UPDATE")
		}
	}
	d.Expectations = append(d.Expectations, e)
}

func findSubquery(expression sqltoken.Tokens) (fault.Position, bool) {
	for i, token := range expression {
		if token.Is("SELECT") && (i == 0 || expression[i-1].Is("(") || expression[i-1].Is(")")) {
			return token.Position, true
		}
	}
	return fault.Position{}, false
}
