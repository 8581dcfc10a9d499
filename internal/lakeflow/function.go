package lakeflow

import "sluice/internal/schema"

func (p *parser) function() {
	f := &Function{Name: p.createdName()}
	p.made.Functions = append(p.made.Functions, f)
	p.refuse(functionRefusals)
	p.parenthesized(func() {
		name := p.Name("a parameter's name")
		if f.Parameters.Index(name.Text) >= 0 {
			p.Failf(name.Position, "parameter %s is declared twice", name.Text)
		}
		parameter := schema.Column{Name: name.Text, Type: schema.ReadType(p.Cursor)}
		if p.Accept("COMMENT") {
			parameter.Comment = p.Text("a comment")
		}
		p.refuse(functionRefusals)
		f.Parameters = append(f.Parameters, parameter)
	})
	p.refuse(functionRefusals)
	if p.Accept("RETURNS") {
		f.Returns = schema.ReadType(p.Cursor)
	}
	for more := true; more; {
		if more = p.Accept("COMMENT"); more {
			p.Text("a comment")
		} else {
			more = p.Accept("LANGUAGE SQL", "DETERMINISTIC", "NOT DETERMINISTIC", "CONTAINS SQL", "READS SQL DATA")
		}
	}
	p.refuse(functionRefusals)
	p.Expect("RETURN")
	f.Body = p.until("an expression")
}
