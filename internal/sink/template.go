package sink

import (
	"bytes"
	"encoding/json"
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

// Fields is a row as templates see it: NULL is empty text, a boolean is one,
// an array is a list, a struct or map is a map, and all else is exact text.
type Fields struct {
	columns schema.Columns
	values  map[string]any
}

// Fields prepares the row for templates. Every text passes through escape,
// unless that is nil.
func (r Row) Fields(escape func(string) string) (Fields, error) {
	decoder := json.NewDecoder(bytes.NewReader(r.Cells))
	decoder.UseNumber()
	fields := Fields{r.Columns, make(map[string]any, len(r.Columns))}
	for _, column := range r.Columns {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return Fields{}, fmt.Errorf("read column %s: %w", column.Name, err)
		}
		fields.values[column.Name] = present(value, column.Type, escape)
	}
	return fields, nil
}

func present(value any, of schema.Type, escape func(string) string) any {
	switch v := value.(type) {
	case bool:
		return v
	case []any:
		for i := range v {
			v[i] = present(v[i], *of.Element, escape)
		}
		return v
	case map[string]any:
		presented := make(map[string]any, len(v))
		for name, member := range v {
			if of.Kind == schema.Struct {
				presented[name] = present(member, of.Fields[of.Fields.Index(name)].Type, escape)
			} else {
				presented[presentText(name, escape)] = present(member, *of.Element, escape)
			}
		}
		return presented
	case nil:
		return absent(of)
	default:
		return presentText(fmt.Sprint(v), escape)
	}
}

func presentText(text string, escape func(string) string) string {
	if escape == nil {
		return text
	}
	return escape(text)
}

// absent stands for NULL in a form that range and field access still take.
func absent(of schema.Type) any {
	switch of.Kind {
	case schema.Array, schema.Map:
		return nothing{}
	case schema.Struct:
		members := nullStruct{}
		for _, field := range of.Fields {
			members[field.Name] = absent(field.Type)
		}
		return members
	default:
		return ""
	}
}

type (
	nothing    map[string]string
	nullStruct map[string]any
)

func (nothing) String() string    { return "" }
func (nullStruct) String() string { return "" }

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
