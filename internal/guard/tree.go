package guard

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sqltree"
)

// node builds an object of the given type, and class if it is an expression.
func node(class, kind string, fields ...sqltree.Field) *sqltree.Node {
	n := &sqltree.Node{}
	if class != "" {
		n.Set("class", sqltree.NewString(class))
	}
	n.Set("type", sqltree.NewString(kind))
	n.Fields = append(n.Fields, fields...)
	return n
}

// baseTable refers to a view in the place of another reference.
func baseTable(view string, old *sqltree.Node) *sqltree.Node {
	table := node("", "BASE_TABLE")
	for _, kept := range []string{"alias", "sample", "column_name_alias"} {
		table.Set(kept, old.Get(kept))
	}
	table.SetName(view)
	return table
}

func text(value string) *sqltree.Node {
	literal := &sqltree.Node{}
	literal.Set("kind", sqltree.NewString("STRING"))
	literal.Set("text", sqltree.NewString(value))
	return node("CONSTANT", "VALUE_CONSTANT", sqltree.Field{Name: "literal", Value: literal})
}

// callLike builds a call from another, whose remaining fields it keeps.
func callLike(model *sqltree.Node, name string, arguments ...*sqltree.Node) *sqltree.Node {
	list := sqltree.NewList()
	for _, argument := range arguments {
		list.Items = append(list.Items, &sqltree.Node{Fields: []sqltree.Field{{Name: "expression", Value: argument}}})
	}
	call := model.Clone()
	call.Set("alias", sqltree.NewString(""))
	call.Set("arguments", list)
	call.SetName(name)
	return call
}

// constant returns the text of a literal, such as 3, 'a' or TIMESTAMP '2024-01-01'.
func constant(n *sqltree.Node) (string, bool) {
	if n.Class() == "CAST" {
		n = n.Get("child")
	}
	return n.Text("literal", "text"), n.Class() == "CONSTANT"
}

func holds(n *sqltree.Node, class string) bool {
	for part := range n.Walk() {
		if part.Class() == class {
			return true
		}
	}
	return false
}

// nameTables gives each reference the alias that it had by default, and points
// columns written as schema.table.column at that alias.
func nameTables(query *sqltree.Node, tables []*sqltree.Node, path Path) {
	unaliased := map[string][]*sqltree.Node{} // by full name
	lastParts := map[string]int{}
	for _, table := range tables {
		name, _, _ := splitMoment(table) // binding reports the error
		if table.Type() == "TABLE_FUNCTION" {
			if function := functionName(table.Get("function")); !generators[function] {
				table.DefaultAlias(function)
			}
		} else if table.Text("alias") == "" && len(name) > 0 {
			last, full := name[len(name)-1], path.complete(name, 3)
			table.DefaultAlias(last)
			if unaliased[full] = append(unaliased[full], table); len(unaliased[full]) == 1 {
				lastParts[strings.ToLower(last)]++
			}
		}
	}
	for n := range query.Walk() {
		name := n.Name()
		for parts := min(3, len(name)-1); parts >= 2 && n.Class() == "COLUMN_REF"; parts-- {
			full, matches := endingIn(unaliased, name[:parts])
			if !matches {
				continue
			}
			alias := name[parts-1]
			if lastParts[strings.ToLower(alias)] > 1 {
				alias = full
				for _, table := range unaliased[full] {
					table.Set("alias", sqltree.NewString(alias))
				}
			}
			n.SetName(slices.Concat([]string{alias}, name[parts:])...)
			break
		}
	}
}

// endingIn finds the only full name that ends in the given parts.
func endingIn(tables map[string][]*sqltree.Node, parts []string) (full string, found bool) {
	suffix := "." + strings.ToLower(strings.Join(parts, "."))
	for name := range tables {
		if strings.HasSuffix("."+name, suffix) {
			if found {
				return "", false
			}
			full, found = name, true
		}
	}
	return full, found
}

// Substitute puts expressions in the place of a query's parameters $1, $2 and so on.
func Substitute(query *sqltree.Node, values []*sqltree.Node) error {
	highest := 0
	for _, n := range query.Parameters() {
		number, err := parameterNumber(n)
		if err != nil {
			return err
		}
		if highest = max(highest, number); number <= len(values) {
			n.Become(values[number-1].Clone())
		}
	}
	if highest != len(values) {
		return fault.Userf("the query takes %d parameters but was given %d", highest, len(values))
	}
	return nil
}
