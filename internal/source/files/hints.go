package files

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
	"sluice/internal/sqltoken"
)

// hint fixes the type of a column, or of something inside one.
type hint struct {
	path []string
	kind schema.Type
}

type hints []hint

func parseHints(text string) (hints, error) {
	tokens, lexErr := sqltoken.Lex("", text)
	c := sqltoken.NewCursor(tokens)
	var parsed hints
	var typeErr error
	c.List(func() {
		path := []string{c.Name("a column").Text}
		for c.Accept(".") {
			path = append(path, c.Name("a field").Text)
		}
		c.Accept(":")
		parsed = append(parsed, hint{path, schema.ReadType(c)})
	})
	if !c.Done() {
		c.Unexpected("a comma")
	}
	if findings, failed := errors.AsType[fault.Findings](errors.Join(lexErr, c.Err())); failed {
		return nil, errors.New(findings[0].Message)
	}
	for _, h := range parsed {
		typeErr = cmp.Or(typeErr, checkReadable(h.kind))
	}
	return parsed, typeErr
}

// fixes reports whether a hint gives a column's whole type.
func (hs hints) fixes(column string) bool {
	return slices.ContainsFunc(hs, func(h hint) bool { return len(h.path) == 1 && strings.EqualFold(h.path[0], column) })
}

func (hs hints) apply(column schema.Column) schema.Type {
	for _, h := range hs {
		if strings.EqualFold(h.path[0], column.Name) {
			column.Type = replaceAt(column.Type, h.path[1:], h.kind)
		}
	}
	return typing.Finish(column.Type)
}

// replaceAt follows Databricks' paths: field names, and element, key or value.
func replaceAt(t schema.Type, path []string, with schema.Type) schema.Type {
	if len(path) == 0 {
		return with
	}
	switch step := strings.ToLower(path[0]); {
	case t.Kind == schema.Array && step == "element", t.Kind == schema.Map && step == "value":
		t.Element = new(replaceAt(*t.Element, path[1:], with))
		return t
	case t.Kind == schema.Map && step == "key":
		t.Key = new(replaceAt(*t.Key, path[1:], with))
		return t
	case t.Kind == schema.Array:
		return schema.ArrayOf(replaceAt(*t.Element, path, with))
	}
	fields := slices.Clone(t.Fields)
	i := fields.Index(path[0])
	if i < 0 {
		i, fields = len(fields), append(fields, schema.Column{Name: path[0]})
	}
	fields[i].Type = replaceAt(fields[i].Type, path[1:], with)
	return schema.StructOf(fields...)
}
