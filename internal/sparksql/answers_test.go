package sparksql_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
)

// TestAnswers checks every case against its answer. Those in testdata/spark were
// recorded from Spark.
func TestAnswers(t *testing.T) {
	b := newBench(t)
	for _, file := range readCases(t, "*/*.txt") {
		t.Run(strings.TrimSuffix(filepath.Base(file.path), ".txt"), func(t *testing.T) {
			t.Parallel()
			for _, c := range file.cases {
				if got, ok := b.check(t, c); !ok {
					t.Errorf("%s:%d: %s\n got %.700s\nwant %s", file.path, c.line+1, c.text, got, c.answer)
				}
			}
		})
	}
}

func (b *bench) check(t *testing.T, c testCase) (got string, ok bool) {
	query, named, sorted := c.query()
	translation, err := b.translate(t, query, c.zone)
	if findings, refused := errors.AsType[fault.Findings](err); refused {
		got = "refused: " + strings.ReplaceAll(strings.ReplaceAll(findings.Error(), "q.sql:", ""), "\n", " | ")
		return got, c.answer == "refused" || c.answer == got
	} else if err != nil {
		return err.Error(), false
	}
	if err := guard.Check(translation.Tree); err != nil {
		return err.Error(), false
	}
	// Callers edit the tree, so what runs is the tree's rendering.
	if translation.SQL, err = sqltree.Render(t.Context(), b.db, translation.Tree); err != nil {
		return err.Error(), false
	}
	got, err = b.run(t, translation, named, sorted)
	if failure, failed := errors.AsType[*duckdb.Error](err); failed {
		byData := slices.Contains([]duckdb.ErrorType{duckdb.ErrorTypeConversion, duckdb.ErrorTypeInvalidInput, duckdb.ErrorTypeOutOfRange}, failure.Type)
		return err.Error(), byData && c.answer == "fails"
	} else if err != nil {
		return err.Error(), false
	}
	described, err := duck.Describe(t.Context(), b.db, translation.SQL)
	if err != nil || !strings.EqualFold(described.Definitions(), translation.Columns.Definitions()) {
		return "DuckDB's columns are " + described.Definitions() + ", not " + translation.Columns.Definitions(), false
	}
	return got, got == c.answer
}
