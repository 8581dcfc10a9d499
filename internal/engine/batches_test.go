package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"sluice/internal/store"
)

// lastTime is past every other event time. A last row with it closes all windows.
const lastTime = 100_000

// batchQueries reads testdata/batches.sql. It returns a pipeline that has each query
// as a streaming table, a materialized view and a plain view, and the queries' names.
// A join of two streams keeps memoryRows of each side in memory.
func batchQueries(t *testing.T, memoryRows int) (pipeline string, names []string) {
	text := regexp.MustCompile(`(?m)^--.*`).ReplaceAllString(string(must(os.ReadFile("testdata/batches.sql"))(t)), "")
	streams := strings.NewReplacer("{", "STREAM ", "}", " WATERMARK t DELAY OF INTERVAL 10 SECONDS")
	tables := strings.NewReplacer("{", "", "}", "")
	for entry := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(text), ";"), ";") {
		name, query, _ := strings.Cut(strings.TrimSpace(entry), ":")
		names = append(names, name)
		pipeline += fmt.Sprintf("CREATE OR REFRESH STREAMING TABLE %[1]s TBLPROPERTIES ('sluice.state.memoryRows' = '%[4]d') AS %[2]s;\nCREATE VIEW %[1]s_batch AS %[3]s;\n",
			name, streams.Replace(query), tables.Replace(query), memoryRows)
		if strings.HasPrefix(name, "both_") {
			pipeline += fmt.Sprintf("CREATE OR REFRESH MATERIALIZED VIEW %s_view AS %s;\n", name, tables.Replace(query))
		}
	}
	return pipeline, names
}

// randomRows are out of order by less than the watermarks' delay.
func randomRows(random *rand.Rand, clock *int) string {
	var rows []string
	for range 1 + random.IntN(8) {
		*clock += random.IntN(4)
		key := strings.TrimSuffix(fmt.Sprint(random.IntN(5)), "4") // or NULL
		row := fmt.Sprintf("%s:%d", key, *clock-random.IntN(10))
		if rows = append(rows, row); random.IntN(4) == 0 {
			rows = append(rows, row)
		}
	}
	return strings.Join(rows, ",")
}

// differences is a query that names each table that is not its batch query's result.
// Only the last rows' windows, which stay open, have a column open that is true.
func differences(names []string) string {
	var queries []string
	differ := func(table, name string) {
		got, want := "SELECT * FROM "+table+" WHERE NOT open", "SELECT * FROM "+name+"_batch WHERE NOT open"
		queries = append(queries, fmt.Sprintf(`SELECT '%[1]s' WHERE EXISTS (%[2]s EXCEPT ALL %[3]s) OR EXISTS (%[3]s EXCEPT ALL %[2]s) OR NOT EXISTS (%[2]s)`, table, got, want))
	}
	for _, name := range names {
		if differ(name, name); strings.HasPrefix(name, "both_") {
			differ(name+"_view", name)
		}
	}
	return strings.Join(queries, " UNION ALL ")
}

func TestStateful_BatchesAndRestartsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed, shape := range []struct {
		continuous bool
		memoryRows int
	}{{false, 10}, {true, 1000}, {true, 3}} {
		continuous := shape.continuous
		pipeline, names := batchQueries(t, shape.memoryRows)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w, random, clocks := newWorld(t), rand.New(rand.NewPCG(uint64(seed), 1)), map[string]*int{"a": new(100), "b": new(100)}
			w.makeStreams("a", "b")
			w.write("p.sql", pipeline+`CREATE OR REFRESH MATERIALIZED VIEW names AS SELECT * FROM VALUES (0, 'zero'), (1, 'one'), (1, 'uno') AS v(k, name);`)
			var stop func() error
			for round := range 4 {
				if continuous && round%2 == 0 {
					stop = w.stream("")
				}
				for range 1 + random.IntN(2) {
					w.land("a", randomRows(random, clocks["a"]))
					for *clocks["b"] < *clocks["a"]-8 {
						w.land("b", randomRows(random, clocks["b"]))
					}
				}
				if !continuous {
					w.ok(w.run("", store.Run{}))
					continue
				}
				w.land("a", fmt.Sprintf("%d:%d", 10+round, *clocks["a"]))
				w.eventually("1\n", func() (string, error) { return w.query(fmt.Sprint("SELECT count(*) FROM a WHERE k = ", 10+round)) })
				if round%2 == 1 {
					_ = stop() // with the error of its cancellation
				}
			}
			w.land("a", fmt.Sprint("0:", lastTime))
			w.land("b", fmt.Sprint("0:", lastTime))
			w.ok(w.run("", store.Run{}))
			for name := range strings.FieldsSeq(must(w.query(differences(names)))(t)) {
				t.Errorf("%s:\n%s--- want\n%s", name, must(w.query("FROM "+name))(t), must(w.query("FROM "+strings.TrimSuffix(name, "_view")+"_batch"))(t))
			}
		})
	}
}
