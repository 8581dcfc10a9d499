package project

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

var (
	yamlError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)
	plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`)
)

// document reads one YAML file node by node, which keeps scalars as written and
// gives every mistake its line and column.
type document struct {
	file     string
	findings fault.Findings
}

// fields says how to read the value of each key that a mapping may have.
type fields map[string]func(value *yaml.Node)

func (b Bundle) document(name string) (*document, *yaml.Node, error) {
	at := fault.Position{File: name}
	file, ok := b.File(name)
	if !ok {
		return nil, nil, fault.At(at, "the folder has no such file")
	}
	var root yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(file.Text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, nil, fault.At(at, "the file is empty")
	} else if err != nil {
		message := err.Error()
		if match := yamlError.FindStringSubmatch(message); match != nil {
			at.Line, _ = strconv.Atoi(match[1]) // digits, by the pattern
			at.Column, message = 1, match[2]
		}
		return nil, nil, fault.At(at, "this is not valid YAML: %s", message)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, nil, fault.At(at, "the file holds more than one YAML document; remove the --- between them")
	}
	return &document{file: name}, root.Content[0], nil
}

func (d *document) at(node *yaml.Node) fault.Position {
	return fault.Position{File: d.file, Line: node.Line, Column: node.Column}
}

func (d *document) failf(node *yaml.Node, format string, args ...any) {
	d.findings.Addf(d.at(node), format, args...)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isBlank(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Value == "" }

// pairs visits a mapping's entries and reports whether the node is a mapping.
func (d *document) pairs(node *yaml.Node, visit func(key, value *yaml.Node)) bool {
	if node.Kind != yaml.MappingNode && !isBlank(node) {
		return false
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := resolve(pair[0])
		if seen[key.Value] {
			d.failf(key, "%s is given twice", key.Value)
		}
		seen[key.Value] = true
		visit(key, resolve(pair[1]))
	}
	return true
}

// mapping reads a mapping, which messages call what, with a fixed set of keys.
func (d *document) mapping(node *yaml.Node, what string, known fields, required ...string) {
	names := slices.Sorted(maps.Keys(known))
	given := map[string]bool{}
	isMapping := d.pairs(node, func(key, value *yaml.Node) {
		given[key.Value] = true
		if read, ok := known[key.Value]; ok {
			read(value)
		} else if suggestion := fault.Suggest(key.Value, names); suggestion != "" {
			d.failf(key, "%s has no key %s%s", what, key.Value, suggestion)
		} else {
			d.failf(key, "%s has no key %s; its keys are %s", what, key.Value, strings.Join(names, ", "))
		}
	})
	if !isMapping {
		d.failf(node, "%s must be a mapping with the keys %s", what, strings.Join(names, ", "))
		return
	}
	for _, name := range required {
		if !given[name] {
			d.failf(node, "%s needs the key %s", what, name)
		}
	}
}

// items returns a list's items. A single value is a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode && !isBlank(node) {
		return []*yaml.Node{node}
	}
	list := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		list[i] = resolve(item)
	}
	return list
}

// text returns a scalar as written, and reports what check finds wrong with it.
func (d *document) text(node *yaml.Node, check func(string) error) string {
	if node.Kind != yaml.ScalarNode {
		d.failf(node, "expected a single value; put text that starts with [ or { in quotes")
	} else if check != nil {
		d.findings.Add(d.at(node), check(node.Value))
	}
	return node.Value
}

func (d *document) name(node *yaml.Node) string {
	return d.text(node, func(name string) error {
		if !plainName.MatchString(name) || utf8.RuneCountInString(name) > 128 {
			return fault.Userf("%q cannot be a name: use up to 128 letters, digits, _ and -", name)
		}
		return nil
	})
}

func (d *document) duration(node *yaml.Node) (duration time.Duration) {
	d.text(node, func(text string) (err error) {
		if duration, err = time.ParseDuration(text); err != nil || duration <= 0 {
			return fault.Userf("%q is not a length of time above zero, such as 500ms, 30s, 5m or 1h", text)
		}
		return nil
	})
	return duration
}
