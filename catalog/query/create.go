package query

import (
	"context"
	"errors"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// create reads what follows CREATE.
func (p parser) create() *command {
	replace := p.Accept("OR REPLACE")
	class, phrase := p.class()
	if class == store.DatasetClass || class == store.PipelineClass || class == store.MetastoreClass {
		p.Failf(fault.Position{}, "CREATE makes a CATALOG, SCHEMA, FUNCTION, LOCATION or SECRET SCOPE here: "+
			"tables and views come from pipelines")
	}
	ifMissing := p.Accept("IF NOT EXISTS")
	ref := p.objectOf(class)
	c := &command{tag: "CREATE " + phrase}
	var function store.Function
	if class == store.FunctionClass {
		function = p.function()
		c.trial = guard.TrialQuery(ref.Name, function)
	}
	c.change = func(ctx context.Context, judge *access.Judge) error {
		if err := judge.RequireCreate(ctx, ref); err != nil {
			return err
		}
		switch _, err := judge.Catalog.Object(ctx, ref.Class, ref.Name); {
		case err == nil && ifMissing:
			return nil
		case err == nil && !replace:
			return fault.Userf("%s exists already", ref)
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		}
		judge.Record(ctx, c.tag, ref, "")
		object, err := judge.Catalog.EnsureObject(ctx, ref, judge.ID)
		if err != nil || class != store.FunctionClass {
			return err
		}
		// The body reads with its owner's rights, so whoever writes it must be that owner.
		if err := judge.Catalog.SetOwner(ctx, object, judge.ID); err != nil {
			return err
		}
		return judge.Catalog.PutFunction(ctx, object.ID, function)
	}
	return c
}

// function reads (name type, ...) RETURNS type RETURN expression.
func (p parser) function() (f store.Function) {
	p.Expect("(")
	if !p.At(")") {
		p.List(func() {
			f.Parameters = append(f.Parameters, store.Parameter{Name: p.Name("a parameter").Text, Type: p.until("a type", ",")})
		})
	}
	p.Expect(")")
	p.Expect("RETURNS")
	f.Returns = p.until("a type", "RETURN")
	p.Expect("RETURN")
	f.Body = p.until("an expression")
	return f
}

// until returns the text up to one of some phrases, or to a parenthesis that
// closes one from before.
func (p parser) until(what string, phrases ...string) string {
	tokens := p.Rest()
	for depth := 0; !p.Done() && (depth > 0 || !p.At(")") && !p.At(phrases...)); {
		if token := p.Next(); token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
	}
	text := Source(p.text, tokens[:len(tokens)-len(p.Rest())])
	if text == "" {
		p.Unexpected(what)
	}
	return text
}
