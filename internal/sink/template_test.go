package sink

import (
	"strings"
	"testing"

	"sluice/internal/schema"
)

func exampleRow(t *testing.T) Row {
	columns, err := schema.ParseColumns("Name STRING, `a b` INT, paid BOOLEAN, items ARRAY<STRUCT<sku: STRING>>, home STRUCT<city: STRING>")
	if err != nil {
		t.Fatal(err)
	}
	return Row{Layout: NewLayout("out", "origin", columns), Cells: []byte("\"<i>\"\t7\tfalse\t[{\"sku\":\"x\"},{\"sku\":null}]\tnull")}
}

func TestTemplate(t *testing.T) {
	row := exampleRow(t)
	for text, want := range map[string]string{
		`{{.name}} {{index . "A b"}}`:                      "&lt;i&gt; 7",
		`<a href="/?q={{.Name}}">`:                         `<a href="/?q=%3ci%3e">`,
		`{{if .paid}}yes{{else}}no{{end}}`:                 "no",
		`{{range .items}}[{{.sku}} {{$.paid}}]{{end}}`:     "[x false][ false]",
		`({{.home.city}})`:                                 "()",
		`{{.namex}}`:                                       "page names namex, which is not a column of the sink; did you mean Name?",
		`{{if .paid}}{{.gone}}{{end}}`:                     "names gone,",
		`{{range .items}}{{$.gone}}{{end}}`:                "names gone,",
		`{{with .home}}{{else}}{{len (.gone)}}{{end}}`:     "names gone,",
		`{{index . "gone"}}`:                               "names gone,",
		`{{.home.gone}}`:                                   `no entry for key "gone"`,
		`<a href="{{.name}}`:                               "ends in a non-text context",
		`{{range 11000}}{{printf "%1000s" $.name}}{{end}}`: "more than 10 MiB",
	} {
		got, err := renderHTML(text, row)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got != want {
			t.Errorf("%s: got %.100q, %v; want %q", text, got, err, want)
		}
	}
}

func renderHTML(text string, row Row) (string, error) {
	template, err := ParseHTML("page", text)
	if err != nil {
		return "", err
	}
	if err := template.Check(row.Columns); err != nil {
		return "", err
	}
	fields, err := row.Fields(nil)
	if err != nil {
		return "", err
	}
	return template.Render(fields)
}

func TestRow_Identity(t *testing.T) {
	row, later, otherSink := exampleRow(t), exampleRow(t), exampleRow(t)
	later.Number, otherSink.Sink = 1, "other"
	switch {
	case row.Identity("name") != later.Identity("name"):
		t.Error("one key gives two identities")
	case row.Identity("name") == otherSink.Identity("name"):
		t.Error("two sinks share an identity")
	case row.Identity("") == later.Identity(""), row.Identity("home") == later.Identity("home"):
		t.Error("rows without a key share an identity")
	}
}
