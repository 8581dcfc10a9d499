package project

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

// TestFolder holds a pipeline's own tests, which are no part of its bundle.
const TestFolder = "tests"

// Test is one file of a pipeline's tests.
type Test struct {
	Configuration map[string]string
	Steps         []TestStep
}

// TestStep is some input, one triggered run, and what must then be true.
type TestStep struct {
	Given []TestInput
	// Expect has all the rows of tables, views and sinks; Quarantine those of tables'
	// quarantines.
	Expect, Quarantine []TestRows
	Fails              []TestFailure
}

// TestRows is rows, each a Mapping, of something that the pipeline has or reads.
type TestRows struct {
	Name     string
	Position fault.Position
	Rows     []Value
}

// TestInput is one batch for a source or a table.
type TestInput struct {
	TestRows
	// Columns have the types that are not to be inferred.
	Columns schema.Columns
	// Files land as they are. Copies are paths from the test's folder.
	Files  []File
	Copies []string
}

// TestFailure says that a flow into a table fails, with Text in its message.
type TestFailure struct {
	Name, Text string
	Position   fault.Position
}

// TestFiles lists a pipeline's tests, as paths from its folder.
func TestFiles(dir string) (paths []string, err error) {
	entries, err := fs.Glob(os.DirFS(dir), TestFolder+"/[^.]*")
	return slices.DeleteFunc(entries, func(name string) bool { return path.Ext(name) != ".yml" && path.Ext(name) != ".yaml" }), err
}

// LoadTest reads one of TestFiles.
func LoadTest(dir, name string) (test Test, err error) {
	var text string
	if _, err = size(os.DirFS(dir), name); err == nil {
		text, err = readText(os.DirFS(dir), name)
	}
	if err != nil {
		return test, fault.At(fault.Position{File: name}, "%v", err)
	}
	d, root, err := Bundle{Files: []File{{name, text}}}.document(name)
	if err != nil {
		return test, err
	}
	r := &testReader{document: d}
	var only TestStep
	keys := r.stepFields(&only)
	keys["configuration"] = func(node *yaml.Node) {
		test.Configuration = map[string]string{}
		r.entries(node, func(key, value *yaml.Node) { test.Configuration[key.Value] = r.text(value, nil) })
	}
	keys["steps"] = func(node *yaml.Node) {
		test.Steps = make([]TestStep, len(items(node)))
		for i, item := range items(node) {
			r.mapping(item, "a step", r.stepFields(&test.Steps[i]))
		}
	}
	r.mapping(root, "a test", keys)
	if test.Steps == nil {
		test.Steps = []TestStep{only}
	} else if len(only.Given) > 0 || only.asserts() {
		r.failf(root, "a test with steps has all its input and expectations in them")
	}
	if len(r.findings) == 0 && !slices.ContainsFunc(test.Steps, TestStep.asserts) {
		r.failf(root, "this test cannot fail: add expect, quarantine or fails")
	}
	return test, r.findings.Err()
}

func (s TestStep) asserts() bool { return len(s.Expect)+len(s.Quarantine)+len(s.Fails) > 0 }

type testReader struct {
	*document
	values int
}

func (r *testReader) stepFields(step *TestStep) fields {
	each := func(visit func(key, value *yaml.Node)) func(*yaml.Node) {
		return func(node *yaml.Node) { r.entries(node, visit) }
	}
	return fields{
		"given":      each(func(key, value *yaml.Node) { step.Given = append(step.Given, r.input(key, value)) }),
		"expect":     each(func(key, value *yaml.Node) { step.Expect = append(step.Expect, r.rows(key, value)) }),
		"quarantine": each(func(key, value *yaml.Node) { step.Quarantine = append(step.Quarantine, r.rows(key, value)) }),
		"fails": each(func(key, value *yaml.Node) {
			step.Fails = append(step.Fails, TestFailure{key.Value, r.text(value, nil), r.at(key)})
		}),
	}
}

func (r *testReader) entries(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if !r.pairs(node, visit) {
		r.failf(node, "expected a mapping, with a name and a colon before each entry")
	}
}

func (r *testReader) rows(key, node *yaml.Node) TestRows {
	rows := TestRows{Name: key.Value, Position: r.at(key), Rows: r.value(node, 0).Items}
	if node.Kind != yaml.SequenceNode || slices.ContainsFunc(rows.Rows, func(row Value) bool { return row.Form != Mapping || len(row.Names) == 0 }) {
		r.failf(key, "%s needs a list of rows such as [{id: 1}, {id: 2}], or [] for none", key.Value)
	}
	return rows
}

func (r *testReader) input(key, node *yaml.Node) TestInput {
	if node.Kind != yaml.MappingNode {
		return TestInput{TestRows: r.rows(key, node)}
	}
	input := TestInput{TestRows: TestRows{Name: key.Value, Position: r.at(key)}}
	local := func(name string) error {
		if !fs.ValidPath(name) || name == "." {
			return fault.Userf("%q must be a relative path with no . or .. in it", name)
		}
		return nil
	}
	r.mapping(node, "an input that is not a list of rows", fields{
		"rows": func(value *yaml.Node) { input.TestRows = r.rows(key, value) },
		"columns": func(value *yaml.Node) {
			var err error
			if input.Columns, err = schema.ParseColumns(r.text(value, nil)); err != nil {
				r.failf(value, "%v", err)
			}
		},
		"files": func(value *yaml.Node) {
			r.entries(value, func(name, text *yaml.Node) {
				input.Files = append(input.Files, File{r.text(name, local), r.text(text, nil)})
			})
		},
		"copy": func(value *yaml.Node) {
			for _, item := range items(value) {
				input.Copies = append(input.Copies, r.text(item, local))
			}
		},
	})
	return input
}
