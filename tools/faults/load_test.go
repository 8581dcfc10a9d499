//go:build conformance && linux

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"sluice/catalog/api"
	"sluice/examples"
	"sluice/internal/store"
	"sluice/tools/sluice/traffic"
)

const (
	topic = "credit_card_transactions"

	tick            = 250 * time.Millisecond
	paymentsPerTick = 50
	// Event time runs fast, so that a window closes every few seconds.
	eventTimePerTick = 5 * time.Second
	// A card is used for this many ticks. That bounds the alerts of a listing.
	cardLife        = 100
	ticksPerListing = 20

	exportInterval       = 4 * time.Second
	tripsPerExport       = 200
	correctionsPerExport = 20

	// Frequent publications give compaction and vacuum work. With no idle input no
	// row is late, however long an outage lasts.
	pipelineSettings = "publish_interval: 2s\nidle_timeout: 1h\nparallelism: %d\n"
)

var (
	firstDay = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	// excusedFailure is how docs/workflows.md lets a triggered run end in an outage.
	excusedFailure = regexp.MustCompile(`^gave up after|Temporal no longer knows|start the workflow in Temporal|is already running`)
)

// load feeds the examples, and remembers with what.
type load struct {
	*rig
	input
	cards, cabs *rand.Rand
	producer    *kgo.Client
	ticks       int
	parallelism int
	// refreshWanted makes GoodCabs' runs full refreshes.
	refreshWanted atomic.Bool
}

func newLoad(r *rig, seed uint64) *load {
	l := &load{rig: r, cards: rand.New(rand.NewPCG(seed, 1)), cabs: rand.New(rand.NewPCG(seed, 2))}
	var err error
	l.producer, err = kgo.NewClient(kgo.SeedBrokers(r.kafka.Brokers), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(time.Second))
	must(r.T, err)
	r.Cleanup(l.producer.Close)
	ctx := r.Context()
	l.loadCustomers(seed)
	list := "city_id,city_name\n"
	for city, name := range cities {
		list += cityID(city) + "," + name + "\n"
	}
	must(r.T, errors.Join(l.land(ctx, "goodcabs/city/city.csv", list), l.landExport(ctx), l.sendPayments(ctx)))
	l.deploy()
	return l
}

func (l *load) loadCustomers(seed uint64) {
	db, err := pgx.Connect(l.Context(), l.postgres.URL("customers"))
	must(l.T, err)
	defer db.Close(l.Context())
	must(l.T, traffic.FinGuard{Seed: seed}.LoadCustomers(l.Context(), db))
	rows, _ := db.Query(l.Context(), `SELECT customer_id, email, (transaction_limit * 100)::bigint FROM customers ORDER BY 1`)
	l.customers, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (c customer, err error) {
		err = row.Scan(&c.id, &c.email, &c.limitCents)
		return c, err
	})
	must(l.T, err)
}

func (l *load) deploy() {
	ctx := l.Context()
	must(l.T, os.CopyFS(l.path("examples"), examples.Files))
	must(l.T, l.configure(2))
	must(l.T, l.api.PutSecret(ctx, "finguard", "smtp", "smtp://"+l.mail.address))
	must(l.T, l.api.PutSecret(ctx, "finguard", "postgres", l.postgres.URL("customers")))
	must(l.T, l.api.AddMembers(ctx, "fraud_team", "admin")) // the files hold what the masks hide
	for _, args := range [][]string{
		{"deploy", "examples/finguard/customers/ingest"},
		{"deploy", "examples/finguard/customers/silver"},
		{"run", "examples/finguard/customers"},
		l.finGuard("start"),
		{"deploy", "examples/goodcabs", "--set", "landing=s3://sluice/landing/goodcabs"},
	} {
		must(l.T, l.sluice(ctx, args...))
	}
}

func (l *load) finGuard(command string) []string {
	return []string{command, "examples/finguard", "--set", "brokers=" + l.kafka.Brokers, "--set", "watchlist=s3://sluice/landing/watchlist"}
}

// configure gives FinGuard's pipeline.yml more settings than it comes with.
func (l *load) configure(parallelism int) error {
	l.parallelism = parallelism
	text, err := examples.Files.ReadFile("finguard/pipeline.yml")
	return errors.Join(err, os.WriteFile(l.path("examples", "finguard", "pipeline.yml"), fmt.Appendf(text, pipelineSettings, parallelism), 0o600))
}

// start feeds both examples until stop is called, which waits for GoodCabs' last run.
func (l *load) start(ctx context.Context, fail func(error)) (stop func() error) {
	wanted, enough := context.WithCancel(ctx)
	var feeders errgroup.Group
	repeat := func(interval time.Duration, step func(context.Context) error) {
		feeders.Go(func() (err error) {
			for ; wanted.Err() == nil && err == nil; pause(wanted, interval) {
				if err = step(ctx); err != nil {
					fail(err)
				}
			}
			return err
		})
	}
	repeat(tick, l.sendPayments)
	repeat(exportInterval, func(ctx context.Context) error { return errors.Join(l.landExport(ctx), l.runGoodCabs(ctx)) })
	return func() error {
		enough()
		return feeders.Wait()
	}
}

func (l *load) land(ctx context.Context, name, content string) error {
	return eventually(ctx, name+" has landed", func(ctx context.Context) error { return l.bucket.Overwrite(ctx, "landing/"+name, []byte(content)) })
}

func (l *load) sendPayments(ctx context.Context) error {
	now := firstDay.Add(time.Duration(l.ticks) * eventTimePerTick)
	someCard := func() string { return strconv.Itoa(4e15 + l.ticks + l.cards.IntN(cardLife)) }
	if l.ticks%ticksPerListing == 0 {
		// Half a life back, so that some of its payments are past and some too long past.
		listed := listing{fmt.Sprintf("wl%06d", l.ticks), strconv.Itoa(4e15 + l.ticks + l.cards.IntN(cardLife/2)), now}
		line := fmt.Sprintf(`{"watchlist_id": %q, "entity_id": %q, "risk_level": "high", "effective_from": %q}`,
			listed.id, listed.card, now.Format("02-Jan-2006 15:04:05"))
		if err := l.land(ctx, "watchlist/"+listed.id+".json", line+"\n"); err != nil {
			return err
		}
		l.listings = append(l.listings, listed)
	}
	payments, records := make([]payment, paymentsPerTick), make([]*kgo.Record, paymentsPerTick)
	for i := range payments {
		p := payment{
			id: fmt.Sprintf("TXN%08d", l.ticks*paymentsPerTick+i), card: someCard(), customer: l.customers[l.cards.IntN(len(l.customers))],
			cents: 1 + l.cards.IntN(500_000), at: now.Add(-time.Duration(l.cards.IntN(90)) * time.Second), incomplete: l.cards.IntN(300) == 0,
		}
		if l.cards.IntN(100) == 0 {
			p.cents = p.customer.limitCents + l.cards.IntN(3) - 1
		}
		payments[i], records[i] = p, p.record()
	}
	if err := l.producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("send payments: %w", err)
	}
	for i, record := range records {
		payments[i].partition, payments[i].offset = record.Partition, record.Offset
	}
	l.payments = append(l.payments, payments...)
	l.ticks++
	return nil
}

func (p payment) record() *kgo.Record {
	fields := map[string]any{"transaction_id": p.id, "customer_id": p.customer.id, "card_number": p.card, "merchant_id": "MER1",
		"amount": json.Number(money(p.cents)), "currency": "INR", "transaction_timestamp": p.at.Format(time.RFC3339)}
	if p.incomplete {
		delete(fields, "merchant_id")
	}
	value, _ := json.Marshal(fields) // plain data always marshals
	return &kgo.Record{Topic: topic, Key: []byte(p.id), Value: value}
}

func (l *load) landExport(ctx context.Context) error {
	day := len(l.exports)
	var trips export
	for i := range tripsPerExport {
		trips = append(trips, trip{fmt.Sprintf("TRP%05d-%03d", day, i), firstDay.AddDate(0, 0, day%365), l.cabs.IntN(len(cities)), 50 + l.cabs.IntN(900)})
	}
	for i := 0; i < correctionsPerExport && day > 0; i++ { // few trips are open to it, so many are corrected again
		corrected := l.exports[l.cabs.IntN(day)][i]
		corrected.fare = 1000 + l.cabs.IntN(9000)
		trips = append(trips, corrected)
	}
	var text strings.Builder
	text.WriteString("trip_id,date,city_id,passenger_type,distance_travelled(km),fare_amount,passenger_rating,driver_rating\n")
	for _, t := range trips {
		fmt.Fprintf(&text, "%s,%s,%s,new,12,%d,8,9\n", t.id, t.date.Format(time.DateOnly), cityID(t.city), t.fare)
	}
	l.exports = append(l.exports, trips)
	return l.land(ctx, fmt.Sprintf("goodcabs/trips/export_%05d.csv", day), text.String())
}

// runGoodCabs starts runs until one completes.
func (l *load) runGoodCabs(ctx context.Context) error {
	for {
		var run store.Run
		err := eventually(ctx, "a run of goodcabs has started", func(ctx context.Context) error {
			var wanted api.NewRun
			if l.refreshWanted.Load() {
				wanted.Refresh = &store.Refresh{Full: true}
			}
			started, err := l.api.StartRun(ctx, "goodcabs", wanted)
			run = started.Run
			return err
		})
		if err != nil {
			return err
		}
		err = eventually(ctx, fmt.Sprintf("run %d of goodcabs has ended", run.ID), func(ctx context.Context) error {
			report, err := l.api.AwaitRun(ctx, "goodcabs", run.ID, time.Second, 0)
			if err != nil {
				return err
			} else if run = report.Run; !run.State.Final() {
				return fmt.Errorf("it is %s: %s", run.State, run.Error)
			}
			return nil
		})
		if err != nil || run.State == store.RunCompleted {
			return err
		} else if !excusedFailure.MatchString(run.Error) {
			return fmt.Errorf("run %d of goodcabs has %s: %s", run.ID, run.State, run.Error)
		}
	}
}
