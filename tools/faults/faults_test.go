//go:build conformance && linux

package faults

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	faultCount = flag.Int("faults", len(kinds), "how many faults to inject; every kind comes once before any comes again")
	seed       = flag.Uint64("seed", 1, "fixes the input and the faults")
)

const (
	faultsPerRound = 50
	meanGap        = 2 * time.Second
	// slowestTakeover allows for a starved machine. The aim is 10 s, and the summary has the times.
	slowestTakeover = time.Minute
)

// fault is one injection. It draws its variant from a source of its own, so that
// overlapping faults do not disturb each other's.
type fault struct {
	kind
	number       int
	gap          time.Duration
	random       *rand.Rand
	began, ended time.Time
}

// plan deals from shuffled decks: first one with each kind once, then weighted ones.
func plan(seed uint64, count int) (faults []*fault) {
	random := rand.New(rand.NewPCG(seed, 0))
	var weighted []kind
	for _, k := range kinds {
		weighted = append(weighted, slices.Repeat([]kind{k}, k.weight)...)
	}
	for deck := kinds; len(faults) < count; deck = weighted {
		for _, i := range random.Perm(len(deck)) {
			faults = append(faults, &fault{kind: deck[i], number: len(faults) + 1,
				gap: between(random, 0, 2*meanGap), random: rand.New(rand.NewPCG(seed, random.Uint64()))})
		}
	}
	return faults[:count]
}

func TestConformanceFaults(t *testing.T) {
	l := newLoad(newRig(t), *seed)
	faults, began := plan(*seed, *faultCount), time.Now()
	var takeovers []time.Duration
	for round := range slices.Chunk(faults, faultsPerRound) {
		takeover, err := l.round(round)
		struck := time.Now()
		if err == nil {
			err = l.check(t.Context())
		}
		if err != nil {
			t.Fatalf("seed %d: %v\n\nFaults since the last good check:\n%s\nThe latest trouble in the event log:\n%s", *seed, err, list(round), l.troubles())
		}
		takeovers = append(takeovers, takeover)
		t.Logf("%s: all is exact after fault %d; the check took %s", time.Since(began).Round(time.Second), round[len(round)-1].number, time.Since(struck).Round(time.Second))
	}
	l.summarize(faults, takeovers, time.Since(began))
	if slowest := slices.Max(takeovers); slowest > slowestTakeover {
		t.Errorf("it took %s for another worker to carry on", slowest)
	}
	l.proveTheCheckCanFail()
}

// round times one takeover, and then injects the faults, all under load.
func (l *load) round(faults []*fault) (takeover time.Duration, err error) {
	ctx, fail := context.WithCancelCause(l.Context())
	defer fail(nil)
	stopLoad := l.start(ctx, fail)
	pause(ctx, faults[0].gap)
	if takeover, err = l.timeTakeover(ctx); err != nil {
		fail(err)
	}
	turns := map[string]*sync.Mutex{}
	var injecting sync.WaitGroup
	for _, f := range faults {
		if pause(ctx, f.gap); ctx.Err() != nil {
			break
		}
		turn := cmp.Or(turns[f.part], new(sync.Mutex))
		turns[f.part] = turn
		injecting.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			bounded, cancel := context.WithTimeoutCause(ctx, patience, errors.New("nothing came for it to strike"))
			defer cancel()
			f.began = time.Now()
			if err := f.inject(l, bounded, f.random); err != nil {
				fail(fmt.Errorf("fault %d, %s: %w", f.number, f.name, err))
			}
			f.ended = time.Now()
		})
	}
	injecting.Wait()
	err = stopLoad()
	return takeover, cmp.Or(context.Cause(ctx), err)
}

func list(faults []*fault) string {
	var text strings.Builder
	for _, f := range faults {
		if !f.began.IsZero() {
			fmt.Fprintf(&text, "%4d  %s to %s  %s\n", f.number, f.began.Format(time.TimeOnly), f.ended.Format(time.TimeOnly), f.name)
		}
	}
	return text.String()
}

func (r *rig) troubles() (text string) {
	err := r.db.QueryRow(r.Context(), `
		SELECT coalesce(string_agg(concat_ws(' ', at::time(0), flow, left(message, 400)), E'\n' ORDER BY id), '')
		FROM (SELECT * FROM events WHERE level <> 'INFO' ORDER BY id DESC LIMIT 25) latest`).Scan(&text)
	if err != nil {
		return err.Error()
	}
	return text
}

func (l *load) summarize(faults []*fault, takeovers []time.Duration, took time.Duration) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Fault\tTimes\tLongest from set to over")
	for _, k := range kinds {
		var times int
		var longest time.Duration
		for _, f := range faults {
			if f.name == k.name {
				times, longest = times+1, max(longest, f.ended.Sub(f.began))
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%.1f s\n", k.name, times, longest.Seconds())
	}
	table.Flush()
	var attempts, completed, failed int
	must(l.T, l.db.QueryRow(l.Context(), `
		SELECT sum(attempt) FILTER (WHERE continuous), count(*) FILTER (WHERE state = 'completed'), count(*) FILTER (WHERE state = 'failed')
		FROM runs JOIN objects o ON o.id = pipeline_id WHERE o.name IN ('finguard', 'goodcabs')`).Scan(&attempts, &completed, &failed))
	var sharded int
	must(l.T, l.db.QueryRow(l.Context(), `
		SELECT coalesce(sum((shard->>'rows_read')::bigint), 0) FROM run_flows, jsonb_array_elements(progress->'shards') shard
		WHERE flow = 'bronze.transactions' AND shard->>'shard' <> '0'`).Scan(&sharded))
	want := l.expected()
	slices.Sort(takeovers)
	fmt.Printf("Seed %d: %d faults and %d checks in %s, with nothing lost or doubled.\n", *seed, len(faults), len(takeovers), took.Round(time.Second))
	fmt.Printf("FinGuard: %d payments, %d windows and %d alerts, in %d attempts at one stream. %d mails were repeats.\n",
		len(l.payments), len(want["finguard.gold.transaction_count_by_minute"]), len(want[mailbox]), attempts, l.mail.repeats)
	fmt.Printf("Shards other than the first read %d of the payments.\n", sharded)
	fmt.Printf("GoodCabs: %d trips and %d corrections, in %d runs. %d more runs failed in an outage.\n",
		len(l.exports)*tripsPerExport, (len(l.exports)-1)*correctionsPerExport, completed, failed)
	fmt.Printf("From SIGKILL to another worker's first commit, in %d more crashes: median %.1f s, longest %.1f s.\n",
		len(takeovers), takeovers[len(takeovers)/2].Seconds(), slices.Max(takeovers).Seconds())
}

// proveTheCheckCanFail does real damage of each sort, and sees each named.
func (l *load) proveTheCheckCanFail() {
	ctx, want := l.Context(), l.expected()
	alerted := l.payments[slices.IndexFunc(l.payments, func(p payment) bool { return !p.incomplete && p.cents > p.customer.limitCents })]
	must(l.T, l.producer.ProduceSync(ctx, alerted.record()).FirstErr())
	const doubled = "finguard.gold.high_value_transactions_alert"
	more := expectation{doubled: append(slices.Clone(want[doubled]), "")}
	must(l.T, eventually(ctx, "the payment is doubled", func(ctx context.Context) error { return l.caughtUp(ctx, more) }))

	l.exports = append(l.exports, export{{l.exports[0][tripsPerExport-1].id, firstDay, 0, 7}}) // a correction that never lands

	var file string
	var number int
	must(l.T, l.db.QueryRow(ctx, `
		SELECT path, number FROM files JOIN delta_logs USING (table_id) JOIN objects o ON o.id = dataset_id
		WHERE o.name = 'transportation.silver.city' AND published`).Scan(&file, &number))
	must(l.T, l.bucket.Overwrite(ctx, fmt.Sprintf("warehouse/%s/_delta_log/%020d.json", path.Dir(file), number+1),
		fmt.Appendf(nil, `{"remove": {"path": %q, "dataChange": true}}`+"\n", path.Base(file))))

	l.mail.mu.Lock()
	for id, alert := range l.mail.alerts {
		if strings.HasPrefix(alert, "FRAUD") {
			delete(l.mail.alerts, id)
			break
		}
	}
	l.mail.mu.Unlock()

	found := fmt.Sprint(l.compare(ctx, l.expected()))
	for _, damage := range []string{
		doubled + " in the catalog: 0 lost [], 1 too many",
		doubled + " in delta-rs: 0 lost [], 1 too many",
		"transportation.bronze.trips in the catalog: 1 lost",
		"transportation.silver.trips in the catalog: 1 lost",
		"transportation.silver.city in delta-rs: 3 lost",
		"mail in the inbox: 1 lost",
	} {
		if !strings.Contains(found, damage) {
			l.Errorf("the check missed %q, and found only:\n%s", damage, found)
		}
	}
}
