package sparksql

import (
	"slices"
	"strings"
	"unicode"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

// maxCallDepth bounds how deeply a pipeline's own functions may call one another.
const maxCallDepth = 50

// definedFunction writes out the body of one of the pipeline's own functions.
func (s *scope) definedFunction(n *sqltree.Node, call *respell.Call) builtin.Value {
	name, at := strings.Join(call.Name, "."), call.Position
	f := s.lookUpDefined(call.Name)
	if f == nil {
		return s.unknownFunction(n, call)
	}
	args, _ := s.callParts(n, call, n.Arguments(), builtin.Scalar)
	switch {
	case slices.Contains(s.calling, f) || len(s.calling) == maxCallDepth:
		return s.fail(at, "%s calls itself, or functions are nested more than %d deep", name, maxCallDepth)
	case len(args) != len(f.Parameters) || slices.ContainsFunc(args, func(v builtin.Value) bool { return v.Lambda != nil }):
		return s.fail(at, "%s takes (%s)", name, f.Parameters.Join(func(c schema.Column) string { return c.Name + " " + c.Type.String() }))
	}
	named := defaultName(name, args, builtin.Value{})
	for i, parameter := range f.Parameters {
		args[i] = s.cast(args[i], parameter.Type, at)
	}
	body, ok := s.body(f)
	if !ok || !allValid(args) {
		return builtin.Value{}
	}
	s.calling = append(s.calling, f)
	v := s.env.Share(args, func(args []builtin.Value) builtin.Value {
		inside := &scope{translation: s.translation, parsed: body}
		for i, parameter := range f.Parameters {
			inside.variables = append(inside.variables, args[i].As(parameter.Name))
		}
		return inside.rowValue(body.tree, "in a function")
	})
	if s.calling = s.calling[:len(s.calling)-1]; f.Returns.Kind != "" {
		v = s.cast(v, f.Returns, at)
	}
	v.Name, v.Named = named, false
	return v
}

// lookUpDefined finds the function with this name, or else one whose name ends the same.
func (s *scope) lookUpDefined(name []string) *lakeflow.Function {
	var found *lakeflow.Function
	for _, f := range s.Functions {
		parts := f.Name.Parts
		if slices.Equal(parts, name) {
			return f
		}
		if n := min(len(parts), len(name)); found == nil && slices.Equal(parts[len(parts)-n:], name[len(name)-n:]) {
			found = f
		}
	}
	return found
}

func (s *scope) body(f *lakeflow.Function) (parsed, bool) {
	body, known := s.bodies[f]
	if !known {
		var err error
		if body, err = parseExpression(s.ctx, s.DB, f.Body); err != nil {
			s.reportOutside(f.Name.Position, err)
		}
		s.bodies[f] = body
	}
	return body, body.tree != nil
}

func (s *scope) unknownFunction(n *sqltree.Node, call *respell.Call) builtin.Value {
	name := strings.Join(call.Name, ".")
	// It may be an aggregate, so its columns are looked up but not held against GROUP BY.
	s.record(func() { s.arguments(call, n.Arguments()) })
	if advice, ok := instead[name]; ok {
		return s.fail(call.Position, "%s is not supported: %s", name, advice)
	}
	known := slices.DeleteFunc(builtin.Names(), func(name string) bool { return !unicode.IsLetter(rune(name[0])) })
	for _, f := range s.Functions {
		known = append(known, strings.Join(f.Name.Parts, "."))
	}
	return s.fail(call.Position, "there is no function %s in Sluice%s", name, fault.Suggest(name, known))
}
