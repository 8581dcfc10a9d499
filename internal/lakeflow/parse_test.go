package lakeflow_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/project"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

var settings = map[string]string{
	"landing": "./landing", "catalog": "shop", "year": "2025", "condition": "a = 'b' -- why",
	"quote": `it's \ "x"`, "statements": "1; SELECT 2", "reference": "${year}",
}

func samples(t testing.TB) []project.File {
	paths, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	var files []project.File
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, project.File{Path: filepath.Base(path), Text: string(text)})
	}
	return files
}

// TestParse compares what each testdata/NAME.sql gives with testdata/NAME.out.
func TestParse(t *testing.T) {
	for _, file := range samples(t) {
		t.Run(file.Path, func(t *testing.T) {
			script, err := lakeflow.Parse([]project.File{file}, settings)
			got := printScript(script)
			if err != nil {
				got += err.Error() + "\n"
			}
			path := filepath.Join("testdata", strings.TrimSuffix(file.Path, ".sql")+".out")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("got:\n%s\nwant (%v):\n%s", got, err, want)
			}
		})
	}
}

func printScript(script *lakeflow.Script) string {
	var text strings.Builder
	for field, list := range reflect.ValueOf(*script).Fields() {
		for _, item := range list.Seq2() {
			fmt.Fprintf(&text, "%s %s\n", field.Name, printValue(item))
		}
	}
	return text.String()
}

// printValue leaves out positions and zero fields.
func printValue(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case lakeflow.Name:
		return strings.Join(value.Parts, ".")
	case lakeflow.ColumnName:
		return value.Name
	case fmt.Stringer:
		return "«" + value.String() + "»"
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return printValue(v.Elem())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, printValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Position" && !value.IsZero() {
				parts = append(parts, field.Name+"="+printValue(value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Map:
		if masks, ok := v.Interface().(map[string]lakeflow.Policy); ok && len(masks) == 1 {
			for column, mask := range masks {
				return column + ":" + printValue(reflect.ValueOf(mask))
			}
		}
	}
	return fmt.Sprint(v)
}

func TestParse_SetLastsForOneFile(t *testing.T) {
	script, err := lakeflow.Parse([]project.File{
		{Path: "a.sql", Text: "SET year = 1999; CREATE VIEW v_${year} AS SELECT 1"},
		{Path: "b.sql", Text: "CREATE VIEW v_${year} AS SELECT 1"},
	}, settings)
	if err != nil {
		t.Fatal(err)
	}
	if a, b := script.Datasets[0].Name.Parts[0], script.Datasets[1].Name.Parts[0]; a != "v_1999" || b != "v_2025" {
		t.Errorf("got %s and %s", a, b)
	}
}

// FuzzParse holds that any text gives a script, that every finding has a place,
// and that a row's value never changes how many views a loop makes.
func FuzzParse(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file.Text, "x'; CREATE VIEW y AS SELECT '1")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		script, err := lakeflow.Parse([]project.File{{Path: "f.sql", Text: text}}, settings)
		findings, ok := errors.AsType[fault.Findings](err)
		if err != nil && !ok {
			t.Fatalf("not findings: %v", err)
		}
		for _, finding := range findings {
			if finding.File != "f.sql" || finding.Line < 1 || finding.Column < 1 {
				t.Errorf("no place: %#v", finding)
			}
		}
		for _, loop := range script.Loops {
			plain, plainErr := loop.Views([]lakeflow.Value{stringValue("id", "a"), stringValue("name", "a")})
			views, err := loop.Views([]lakeflow.Value{stringValue("id", value), stringValue("name", "a")})
			if err == nil && plainErr == nil && len(views) != len(plain) {
				t.Errorf("%q made %d views, not %d", value, len(views), len(plain))
			}
		}
	})
}
