package sink

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

// MaxRenderedBytes bounds what a template makes of one row.
const MaxRenderedBytes = 10 << 20

// Template makes text from a row, in the syntax of Go's text/template.
type Template struct {
	name    string
	execute func(io.Writer, any) error
	// fields are the names that it reads from the row itself.
	fields []string
}

const strictKeys = "missingkey=error"

// ParseText parses a template that inserts values as they are. Its name is for
// messages.
func ParseText(name, text string) (*Template, error) {
	parsed, err := template.New(name).Option(strictKeys).Parse(text)
	if err != nil {
		return nil, fault.As(fault.User, err)
	}
	t := &Template{name: name, execute: parsed.Execute}
	if parsed.Tree != nil {
		t.collect(parsed.Root, true)
	}
	return t, nil
}

// ParseHTML parses a template that escapes each value to suit its place in the page.
func ParseHTML(name, text string) (*Template, error) {
	t, err := ParseText(name, text)
	if err != nil {
		return nil, err
	}
	parsed, err := htmltemplate.New(name).Option(strictKeys).Parse(text)
	if err != nil {
		return nil, fault.As(fault.User, err)
	}
	// Only the first execution finds a page whose values cannot be escaped.
	if unsafe, ok := errors.AsType[*htmltemplate.Error](parsed.Execute(&boundedBuffer{}, nil)); ok {
		return nil, fault.As(fault.User, unsafe)
	}
	t.execute = parsed.Execute
	return t, nil
}

// collect finds the fields under node. Inside range and with, the dot is no
// longer the row.
func (t *Template) collect(node parse.Node, dotIsRow bool) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				t.collect(child, dotIsRow)
			}
		}
	case *parse.PipeNode:
		if n != nil {
			for _, command := range n.Cmds {
				t.collectCommand(command.Args, dotIsRow)
			}
		}
	case *parse.ActionNode:
		t.collect(n.Pipe, dotIsRow)
	case *parse.TemplateNode:
		t.collect(n.Pipe, dotIsRow)
	case *parse.ChainNode:
		t.collect(n.Node, dotIsRow)
	case *parse.IfNode:
		t.collectBranch(n.BranchNode, dotIsRow, dotIsRow)
	case *parse.RangeNode:
		t.collectBranch(n.BranchNode, dotIsRow, false)
	case *parse.WithNode:
		t.collectBranch(n.BranchNode, dotIsRow, false)
	case *parse.FieldNode:
		if dotIsRow {
			t.fields = append(t.fields, n.Ident[0])
		}
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			t.fields = append(t.fields, n.Ident[1])
		}
	}
}

func (t *Template) collectBranch(branch parse.BranchNode, dotIsRow, dotIsRowInBody bool) {
	t.collect(branch.Pipe, dotIsRow)
	t.collect(branch.List, dotIsRowInBody)
	t.collect(branch.ElseList, dotIsRow)
}

func (t *Template) collectCommand(words []parse.Node, dotIsRow bool) {
	// {{index . "a name"}} reads a column whose name is no identifier.
	if len(words) > 2 && words[0].String() == "index" && (words[1].String() == "$" || words[1].String() == "." && dotIsRow) {
		if name, ok := words[2].(*parse.StringNode); ok {
			t.fields = append(t.fields, name.Text)
		}
	}
	for _, word := range words {
		t.collect(word, dotIsRow)
	}
}

// Check refuses each field that is none of the columns, unless they are nil.
func (t *Template) Check(columns schema.Columns) error {
	var mistakes []error
	for _, field := range slices.Compact(slices.Sorted(slices.Values(t.fields))) {
		mistakes = append(mistakes, CheckColumn(t.name, field, columns))
	}
	return errors.Join(mistakes...)
}

// Render fills the template in. Fields match columns ignoring case.
func (t *Template) Render(row Fields) (string, error) {
	for _, field := range t.fields {
		if i := row.columns.Index(field); i >= 0 {
			row.values[field] = row.values[row.columns[i].Name]
		}
	}
	var text boundedBuffer
	if err := t.execute(&text, row.values); err != nil {
		return "", err
	}
	return text.built.String(), nil
}

type boundedBuffer struct{ built strings.Builder }

func (b *boundedBuffer) Write(text []byte) (int, error) {
	if b.built.Len()+len(text) > MaxRenderedBytes {
		return 0, fmt.Errorf("the template makes more than %d MiB of this row", MaxRenderedBytes>>20)
	}
	return b.built.Write(text)
}
