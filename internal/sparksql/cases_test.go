package sparksql_test

import (
	"cmp"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/duck"
	"sluice/internal/lakeflow"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
)

// A case is one line of a file in testdata, with its answer on the next line
// after "= ". testdata/README.md describes the format.
type testCase struct {
	line   int // from 0
	text   string
	zone   string
	answer string
}

type caseFile struct {
	path  string
	lines []string
	cases []testCase
}

func readCases(t testing.TB, pattern string) []caseFile {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	var files []caseFile
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		file, zone := caseFile{path: path, lines: strings.Split(string(content), "\n")}, "UTC"
		for i, line := range file.lines {
			if name, ok := strings.CutPrefix(line, "zone "); ok {
				zone = name
			} else if answer, ok := strings.CutPrefix(line, "= "); ok {
				file.cases[len(file.cases)-1].answer = answer
			} else if line != "" && line[0] != '#' {
				file.cases = append(file.cases, testCase{line: i, text: line, zone: zone})
			}
		}
		files = append(files, file)
	}
	return files
}

var (
	wholeQuery = regexp.MustCompile(`^(\(*SELECT|WITH|VALUES|FROM) `)
	overTable  = regexp.MustCompile(`^(\w+): (.*)`)
	ordered    = regexp.MustCompile(`ORDER BY [^()]*(\([^()]*\)[^()]*)*$`)
)

// query returns the case as a query. Unless it was one, its column has no name to compare.
func (c testCase) query() (query string, named, sorted bool) {
	if wholeQuery.MatchString(c.text) {
		return c.text, true, !ordered.MatchString(c.text)
	}
	if parts := overTable.FindStringSubmatch(c.text); parts != nil {
		return "SELECT " + parts[2] + " AS v FROM " + parts[1], false, false
	}
	return "SELECT " + c.text + " AS v", false, false
}

var errNoTable = errors.New("no such table in tables.sql")

// bench is a DuckDB that holds the tables. Its settings are odd on purpose,
// since a translation must not depend on them.
type bench struct {
	db        *sql.DB
	tables    map[string]schema.Columns
	functions []*lakeflow.Function
}

func newBench(t testing.TB) *bench {
	t.Helper()
	db, err := duck.Open(t.Context(), duck.Config{Threads: 1, TimeZone: "Pacific/Chatham"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	content, err := os.ReadFile("testdata/tables.sql")
	if err != nil {
		t.Fatal(err)
	}
	script, err := lakeflow.Parse([]project.File{{Path: "tables.sql", Text: string(content)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{db: db, tables: map[string]schema.Columns{}, functions: script.Functions}
	setup := "SET GLOBAL default_null_order = 'nulls_first'; SET GLOBAL default_order = 'desc';"
	for _, table := range script.Datasets {
		name := table.Name.Parts[0]
		translation, err := b.translateTokens(t, table.Query, "UTC")
		if err != nil {
			t.Fatal(err)
		}
		b.tables[name], setup = translation.Columns, setup+"CREATE TABLE "+name+" AS "+translation.SQL+";"
	}
	if _, err := db.ExecContext(t.Context(), setup); err != nil {
		t.Fatal(err)
	}
	return b
}

func lex(t testing.TB, text string) sqltoken.Tokens {
	t.Helper()
	tokens, err := sqltoken.Lex("q.sql", text)
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

func (b *bench) translate(t testing.TB, query, zone string) (*sparksql.Translation, error) {
	tokens, err := sqltoken.Lex("q.sql", query)
	if err != nil {
		return nil, err
	}
	return b.translateTokens(t, tokens, zone)
}

// translateTokens reads each relation from the table that its name ends with.
func (b *bench) translateTokens(t testing.TB, tokens sqltoken.Tokens, zone string) (*sparksql.Translation, error) {
	q, err := sparksql.Parse(t.Context(), b.db, tokens)
	if err != nil {
		return nil, err
	}
	var inputs []sparksql.Input
	for _, relation := range q.Relations {
		name := relation.Function
		if name == "" {
			name = relation.Name[len(relation.Name)-1]
		}
		if b.tables[name] == nil {
			return nil, fmt.Errorf("%s: %w", name, errNoTable)
		}
		input := sparksql.Input{Table: []string{name}, Columns: b.tables[name]}
		if i := input.Columns.Index("_metadata"); i >= 0 {
			input.Columns, input.Hidden = input.Columns[:i], input.Columns[i:]
		}
		inputs = append(inputs, input)
	}
	return sparksql.Translator{DB: b.db, TimeZone: zone, Functions: b.functions}.Query(t.Context(), q, inputs)
}

// run spells a translation's result as spark.py spells Spark's.
func (b *bench) run(t testing.TB, translation *sparksql.Translation, named, sorted bool) (string, error) {
	rows, err := b.db.QueryContext(t.Context(), translation.SQL)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		values := make([]any, len(translation.Columns))
		pointers := make([]any, len(values))
		for i := range values {
			pointers[i] = &values[i]
		}
		if err := rows.Scan(pointers...); err != nil {
			return "", err
		}
		cells := make([]string, len(values))
		for i, value := range values {
			cells[i] = show(value, translation.Columns[i].Type)
		}
		lines = append(lines, strings.Join(cells, ", "))
	}
	if sorted {
		slices.Sort(lines)
	}
	header := translation.Columns.Join(func(c schema.Column) string {
		if named {
			return c.Name + " " + c.Type.String()
		}
		return c.Type.String()
	})
	return strings.TrimSpace(header + " => " + strings.Join(lines, " | ")), rows.Err()
}

func show(value any, t schema.Type) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`).Replace(value) + "'"
	case []byte:
		return "0x" + hex.EncodeToString(value)
	case float32:
		return showFloat(float64(value), 7)
	case float64:
		return showFloat(value, 14)
	case duckdb.Decimal:
		return new(big.Rat).SetFrac(value.Value, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(value.Scale)), nil)).FloatString(int(value.Scale))
	case duckdb.Interval:
		return fmt.Sprint(value.Micros, "us")
	case time.Time:
		if t.Kind == schema.Date {
			return value.Format(time.DateOnly)
		}
		return value.UTC().Format("2006-01-02 15:04:05.999999")
	case []any:
		for _, element := range value {
			parts = append(parts, show(element, *t.Element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, field := range t.Fields {
			parts = append(parts, show(value[field.Name], field.Type))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case duckdb.OrderedMap:
		for i, key := range value.Keys() {
			parts = append(parts, show(key, *t.Key)+": "+show(value.Values()[i], *t.Element))
		}
		return "{" + strings.Join(slices.Sorted(slices.Values(parts)), ", ") + "}"
	}
	return fmt.Sprint(value)
}

// showFloat leaves out the last digits, in which libraries of math may differ.
func showFloat(x float64, digits int) string {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return fmt.Sprint(x)
	}
	return strconv.FormatFloat(cmp.Or(x, 0), 'g', digits, 64)
}
