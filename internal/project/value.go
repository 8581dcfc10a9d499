package project

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

// Aliases can make a small file stand for any number of values, or hold itself.
const (
	maxTestValues = 1_000_000
	maxTestDepth  = 32
)

// Form is what a value looks like in YAML.
type Form int

// The forms. A number is one as JSON has them, so 007 is text.
const (
	Null Form = iota
	Text
	Boolean
	Number
	Moment
	List
	Mapping
)

// Value is a row of a test, or part of one. A scalar keeps its text as written.
type Value struct {
	Position fault.Position
	Form     Form
	Text     string
	// Items are a list's, or the values of a mapping's Names.
	Items []Value
	Names []string
}

// Field returns a mapping's value under a name in any case, or a Null.
func (v Value) Field(name string) Value {
	if i := slices.IndexFunc(v.Names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return v.Items[i]
	}
	return Value{}
}

// String is a scalar's text, or else the value in JSON.
func (v Value) String() string {
	if v.Form == List || v.Form == Mapping {
		return v.JSON()
	}
	return v.Text
}

// JSON keeps the order of names and the digits of numbers.
func (v Value) JSON() string {
	parts := make([]string, len(v.Items))
	for i, item := range v.Items {
		if parts[i] = item.JSON(); v.Form == Mapping {
			parts[i] = Value{Form: Text, Text: v.Names[i]}.JSON() + ":" + parts[i]
		}
	}
	switch v.Form {
	case Null:
		return "null"
	case Boolean, Number:
		return strings.ToLower(v.Text)
	case List:
		return "[" + strings.Join(parts, ",") + "]"
	case Mapping:
		return "{" + strings.Join(parts, ",") + "}"
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.Text) // a string always encodes
	return strings.TrimSpace(quoted.String())
}

func (r *testReader) value(node *yaml.Node, depth int) Value {
	v := Value{Position: r.at(node), Form: Text, Text: node.Value}
	if r.values > maxTestValues {
		return v
	}
	if r.values++; r.values > maxTestValues || depth > maxTestDepth {
		r.values = maxTestValues + 1
		r.failf(node, "a test can have at most %d values, nested at most %d deep", maxTestValues, maxTestDepth)
		return v
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.SequenceNode:
		v.Form = List
		for _, item := range items(node) {
			v.Items = append(v.Items, r.value(item, depth+1))
		}
	case node.Kind == yaml.MappingNode:
		v.Form = Mapping
		r.pairs(node, func(key, value *yaml.Node) { r.addField(&v, key, r.value(value, depth+1)) })
	case tag == "!!null":
		v.Form, v.Text = Null, ""
	case tag == "!!bool":
		v.Form = Boolean
	case tag == "!!timestamp":
		v.Form = Moment
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(v.Text)):
		v.Form = Number
	}
	return v
}

// addField follows YAML's merge key, as in {<<: *usual, amount: 5}.
func (r *testReader) addField(to *Value, key *yaml.Node, value Value) {
	switch i := slices.Index(to.Names, key.Value); {
	case key.ShortTag() != "!!merge" && i >= 0:
		to.Items[i] = value
	case key.ShortTag() != "!!merge":
		to.Names, to.Items = append(to.Names, key.Value), append(to.Items, value)
	case value.Form != Mapping:
		r.failf(key, "<< takes one mapping")
	default:
		for j, name := range value.Names {
			if !slices.Contains(to.Names, name) {
				to.Names, to.Items = append(to.Names, name), append(to.Items, value.Items[j])
			}
		}
	}
}
