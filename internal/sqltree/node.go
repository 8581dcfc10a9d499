// Package sqltree holds DuckDB's own parse tree of a query, so that callers
// check and rewrite what DuckDB will run instead of guessing from text.
//
// A tree is the JSON of json_serialize_sql, with field order and numbers kept
// exactly. Expressions have a "class" and a "type"; query nodes, table
// references and modifiers have only a "type". Every reading method accepts a
// nil node, so look-ups chain without checks.
package sqltree

import (
	"iter"
	"slices"
	"strconv"
)

// Kind is the JSON form of a node. JSON's null is a nil *Node.
type Kind int

// The forms of a node.
const (
	Object Kind = iota
	List
	String
	Number
	Bool
)

// Node is one value in the tree.
type Node struct {
	Kind   Kind
	Value  string  // of a String, Number or Bool
	Items  []*Node // of a List
	Fields []Field // of an Object
}

// Field is a named part of an object.
type Field struct {
	Name  string
	Value *Node
}

// NewString returns a string node.
func NewString(text string) *Node { return &Node{Kind: String, Value: text} }

// NewBool returns a boolean node.
func NewBool(value bool) *Node { return &Node{Kind: Bool, Value: strconv.FormatBool(value)} }

// NewList returns a list node.
func NewList(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

// NewStrings returns a list of string nodes.
func NewStrings(texts ...string) *Node {
	list := NewList()
	for _, text := range texts {
		list.Items = append(list.Items, NewString(text))
	}
	return list
}

// Get follows a path of field names. It returns nil if a field is missing or null.
func (n *Node) Get(path ...string) *Node {
	for _, name := range path {
		i := n.index(name)
		if i < 0 {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

func (n *Node) index(name string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Name == name })
}

// Text returns the string, number or boolean at the path as text, or "".
func (n *Node) Text(path ...string) string {
	if n = n.Get(path...); n == nil {
		return ""
	}
	return n.Value
}

// Bool reports whether the value at the path is true.
func (n *Node) Bool(path ...string) bool { return n.Text(path...) == "true" }

// List returns the items of the list at the path.
func (n *Node) List(path ...string) []*Node {
	if n = n.Get(path...); n == nil {
		return nil
	}
	return n.Items
}

// Texts returns the items of the list at the path as text.
func (n *Node) Texts(path ...string) []string {
	var texts []string
	for _, item := range n.List(path...) {
		texts = append(texts, item.Text())
	}
	return texts
}

// Set replaces or adds a field of an object.
func (n *Node) Set(name string, value *Node) {
	if i := n.index(name); i >= 0 {
		n.Fields[i].Value = value
		return
	}
	n.Fields = append(n.Fields, Field{name, value})
}

// Replace makes n the given node, wherever in a tree n is.
func (n *Node) Replace(with *Node) { *n = *with }

// Become is Replace for an expression, which keeps its alias.
func (n *Node) Become(with *Node) {
	alias := n.Text("alias")
	n.Replace(with)
	n.Set("alias", NewString(alias))
}

// DefaultAlias names an expression or a table reference, unless it has an alias.
func (n *Node) DefaultAlias(alias string) {
	if n.Text("alias") == "" {
		n.Set("alias", NewString(alias))
	}
}

// Clone returns a copy that shares nothing with n.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := &Node{Kind: n.Kind, Value: n.Value, Items: slices.Clone(n.Items), Fields: slices.Clone(n.Fields)}
	for i, item := range clone.Items {
		clone.Items[i] = item.Clone()
	}
	for i, field := range clone.Fields {
		clone.Fields[i].Value = field.Value.Clone()
	}
	return clone
}

// Children yields the objects and lists directly inside n.
func (n *Node) Children() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n == nil {
			return
		}
		for _, item := range n.Items {
			if item.nests() && !yield(item) {
				return
			}
		}
		for _, field := range n.Fields {
			if field.Value.nests() && !yield(field.Value) {
				return
			}
		}
	}
}

func (n *Node) nests() bool { return n != nil && (n.Kind == Object || n.Kind == List) }

// Walk yields every object in n at any depth, each before those inside it. It
// knows no field names, so a form that DuckDB adds cannot hide anything from it.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if n != nil && n.Kind == Object && !yield(n) {
		return false
	}
	for child := range n.Children() {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Parameters lists every $1 or $name in n.
func (n *Node) Parameters() (found []*Node) {
	for part := range n.Walk() {
		if part.Class() == "PARAMETER" {
			found = append(found, part)
		}
	}
	return found
}

// Class returns an expression's class, such as FUNCTION, or "" for other nodes.
func (n *Node) Class() string { return n.Text("class") }

// Type returns a node's type, such as SELECT_NODE, BASE_TABLE or COMPARE_EQUAL.
func (n *Node) Type() string { return n.Text("type") }

// Name returns the parts of a table's, function's, type's or column's name.
func (n *Node) Name() []string {
	if n.Class() == "COLUMN_REF" {
		return n.Texts("column_names")
	}
	return n.Texts("qualified_name", "path")
}

// SetName renames what Name reads. DuckDB ignores the older fields table_name
// and function_name, which keep their values.
func (n *Node) SetName(parts ...string) {
	if n.Class() == "COLUMN_REF" {
		n.Set("column_names", NewStrings(parts...))
		return
	}
	n.Set("qualified_name", &Node{Fields: []Field{{"path", NewStrings(parts...)}}})
}

// Arguments returns the expressions that a function or window function is given.
func (n *Node) Arguments() []*Node {
	var arguments []*Node
	for _, argument := range n.List("arguments") {
		arguments = append(arguments, argument.Get("expression"))
	}
	return arguments
}

// Offset returns the byte at which the node was written in the parsed text.
// DuckDB does not record it for every node.
func (n *Node) Offset() (offset int, known bool) {
	offset, err := strconv.Atoi(n.Text("query_location"))
	return offset, err == nil
}
