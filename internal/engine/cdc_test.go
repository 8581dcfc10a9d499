package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/internal/store"
)

const cdcPipeline = `
CREATE OR REFRESH STREAMING TABLE feed AS SELECT * EXCEPT (_rescued_data) FROM STREAM read_files('in', format => 'csv',
  schema => 'k INT, a STRING, b STRING, op STRING, seq INT', rescuedDataColumn => '_rescued_data', maxFilesPerTrigger => 2);
CREATE TEMPORARY VIEW keyed AS SELECT * FROM STREAM feed WHERE op <> 'truncate';`

// cdcVariant is one way to apply changes, as SQL and as the oracle's settings.
type cdcVariant struct {
	table                string
	history, ignoreNulls bool
	trackOnlyA           bool
}

var cdcVariants = []cdcVariant{
	{table: "latest"},
	{table: "patched", ignoreNulls: true},
	{table: "history", history: true},
	{table: "patched_history_of_a", history: true, ignoreNulls: true, trackOnlyA: true},
}

func (v cdcVariant) sql() string {
	only := func(when bool, text string) string { return map[bool]string{true: text}[when] }
	return fmt.Sprintf(`CREATE OR REFRESH STREAMING TABLE %[1]s;
		CREATE FLOW to_%[1]s AS AUTO CDC INTO %[1]s FROM STREAM %[2]s KEYS (k) %[3]s APPLY AS DELETE WHEN op = 'delete' %[4]s
		SEQUENCE BY seq COLUMNS k, a, b %[5]s %[6]s;`,
		v.table, cmp.Or(only(v.history, "keyed"), "feed"), only(v.ignoreNulls, "IGNORE NULL UPDATES"),
		only(!v.history, "APPLY AS TRUNCATE WHEN op = 'truncate'"), only(v.history, "STORED AS SCD TYPE 2"), only(v.trackOnlyA, "TRACK HISTORY ON a"))
}

type change struct {
	k, a, b, op string
	seq         int
}

// want applies the changes one at a time in sequence order, as the docs describe it.
func (v cdcVariant) want(changes []change) string {
	type row struct{ a, b string }
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(x, y change) int { return x.seq - y.seq })
	live, shown, started := map[string]row{}, map[string]row{}, map[string]int{}
	var lines []string
	emit := func(k string, r row, span ...string) {
		lines = append(lines, strings.Join(append([]string{k, cmp.Or(r.a, "NULL"), cmp.Or(r.b, "NULL")}, span...), " | ")+"\n")
	}
	for i, c := range changes {
		switch before := live[c.k]; {
		case c.op == "truncate" && !v.history:
			clear(live)
		case c.op == "delete":
			delete(live, c.k)
		case c.op == "upsert" && v.ignoreNulls:
			live[c.k] = row{cmp.Or(c.a, before.a), cmp.Or(c.b, before.b)}
		case c.op == "upsert":
			live[c.k] = row{c.a, c.b}
		}
		if !v.history || c.op == "truncate" || slices.ContainsFunc(changes[i+1:], func(l change) bool { return l.k == c.k && l.seq == c.seq }) {
			continue
		}
		now, exists := live[c.k]
		before, existed := shown[c.k]
		starts := !existed || !exists || now.a != before.a || now.b != before.b && !v.trackOnlyA
		if existed && starts {
			emit(c.k, before, fmt.Sprint(started[c.k]), fmt.Sprint(c.seq))
		}
		if delete(shown, c.k); exists {
			shown[c.k] = now
		}
		if starts {
			started[c.k] = c.seq
		}
	}
	for k, r := range live {
		if v.history {
			emit(k, r, fmt.Sprint(started[k]), "NULL")
		} else {
			emit(k, r)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func randomChange(random *rand.Rand) change {
	value := func() string { return []string{"", "x", "y"}[random.IntN(3)] }
	c := change{k: fmt.Sprint(random.IntN(6)), a: value(), b: value(), op: "upsert", seq: random.IntN(12)}
	if n := random.IntN(40); n == 0 {
		c = change{op: "truncate", seq: random.IntN(6)}
	} else if n < 9 {
		c.op = "delete"
	}
	return c
}

func TestCDC_BatchesAndRestartsChangeNothing(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w, random, pipeline := newWorld(t), rand.New(rand.NewPCG(seed, 0)), cdcPipeline
			for _, variant := range cdcVariants {
				pipeline += variant.sql()
			}
			w.write("p.sql", pipeline)
			var changes []change
			for file := range 12 {
				text := "k,a,b,op,seq\n"
				for range 1 + random.IntN(8) {
					c := randomChange(random)
					changes, text = append(changes, c), text+fmt.Sprintf("%s,%s,%s,%s,%d\n", c.k, c.a, c.b, c.op, c.seq)
				}
				if w.write(fmt.Sprintf("in/%02d.csv", file), text); file < 11 && random.IntN(2) == 0 {
					continue
				}
				w.ok(w.run("", store.Run{}))
				for _, variant := range cdcVariants {
					if got, want := must(w.query("FROM "+variant.table))(t), variant.want(changes); got != want {
						t.Fatalf("%s after %v:\n%s--- want\n%s", variant.table, changes, got, want)
					}
				}
			}
		})
	}
}
