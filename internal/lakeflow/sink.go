package lakeflow

import (
	"strings"

	"sluice/internal/option"
)

func (p *parser) sink() {
	sink := &Sink{Name: p.createdName()}
	p.made.Sinks = append(p.made.Sinks, sink)
	if !p.Accept("USING") {
		p.Expect("TYPE")
	}
	if p.At("OPTIONS (") {
		p.Unexpected("the sink's type")
	}
	sink.Type = strings.ToLower(p.key("the sink's type"))
	if p.Accept("OPTIONS") {
		p.parenthesized(func() { sink.Options = append(sink.Options, p.option()) })
	}
}

func (p *parser) option() option.Given {
	given := option.Given{Position: p.Peek().Position}
	given.Name = p.key("an option's name")
	p.Accept("=>", "=")
	if p.At("secret (") {
		given.Secret = new(option.ReadSecret(p.Cursor))
	} else {
		given.Value = p.constant("secret('scope', 'key') or a value")
	}
	return given
}
