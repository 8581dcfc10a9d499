package sparksql_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltoken"
	"sluice/internal/sqltree"
)

var mutations = flag.Int("mutations", 2000, "how many damaged queries to try")

// translateSafely checks that a text is either refused with findings, or becomes
// SQL that passes the guard and reads only its inputs. It returns nil if refused.
func (b *bench) translateSafely(t *testing.T, query string) *string {
	translation, err := b.translate(t, query, "America/New_York")
	if _, refused := errors.AsType[fault.Findings](err); refused || errors.Is(err, errNoTable) {
		return nil
	} else if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	if err := guard.Check(translation.Tree, guard.IdentityFunctions...); err != nil && !strings.Contains(strings.ToLower(query), "duckdb") {
		t.Errorf("%s: %v", query, err)
	}
	for _, table := range sqltree.Tables(translation.Tree) {
		if b.tables[strings.Join(table.Name(), ".")] == nil {
			t.Errorf("%s reads %s", query, table.JSON())
		}
	}
	return &translation.SQL
}

func allQueries(t testing.TB) []string {
	var queries []string
	for _, file := range readCases(t, "*/*.txt") {
		for _, c := range file.cases {
			query, _, _ := c.query()
			queries = append(queries, query)
		}
	}
	return queries
}

func FuzzQuery(f *testing.F) {
	b := newBench(f)
	for some := range slices.Chunk(allQueries(f), 8) {
		f.Add(some[0])
	}
	f.Fuzz(func(t *testing.T, query string) { b.translateSafely(t, query) })
}

// Damage to whole tokens reaches much further into the translator than damage to bytes.
func TestQuery_RefusesADamagedQueryOrGivesSQLThatBinds(t *testing.T) {
	b, random := newBench(t), rand.New(rand.NewPCG(1, 2))
	var queries []sqltoken.Tokens
	for _, query := range allQueries(t) {
		queries = append(queries, lex(t, query))
	}
	for range *mutations {
		tokens, donor := slices.Clone(queries[random.IntN(len(queries))]), queries[random.IntN(len(queries))]
		if random.IntN(2) == 0 {
			donor = tokens
		}
		at, from := random.IntN(len(tokens)), random.IntN(len(donor))
		query := slices.Replace(tokens, at, min(at+random.IntN(3), len(tokens)), slices.Clone(donor[from:min(from+random.IntN(4), len(donor))])...).String()
		if sql := b.translateSafely(t, query); sql != nil {
			if _, err := b.db.ExecContext(t.Context(), "DESCRIBE "+*sql); err != nil {
				t.Errorf("%s: %.200v", query, err)
			}
		}
	}
}
