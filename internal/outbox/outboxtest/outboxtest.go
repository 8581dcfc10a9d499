// Package outboxtest gives a test one deployed sink, fed through a real catalog
// as the engine feeds it. The package's TestMain must call stacktest.Main.
package outboxtest

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/outbox"
	"sluice/internal/secret"
	"sluice/internal/sink"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

const patience = 30 * time.Second

// Rig is the pipeline "shop" with the sink "shop.main.out".
type Rig struct {
	Store    *store.Store
	Sink     store.Dataset
	Redactor secret.Redactor
	Files    map[string]string

	t        *testing.T
	kind     sink.Kind
	options  option.Checked
	duck     *sql.DB
	pipeline store.Pipeline
	lease    *store.Lease

	mutex    sync.Mutex
	warnings []string
}

// Options checks values as if they were written in SQL.
func Options(t *testing.T, kind sink.Kind, values option.Values) option.Checked {
	t.Helper()
	var given []option.Given
	for name, value := range values {
		given = append(given, option.Given{Name: name, Value: value})
	}
	checked, err := option.Check(kind.Name, fault.Position{}, kind.Options, given)
	must(t, err)
	return checked
}

// New deploys a sink and takes its pipeline's lease.
func New(t *testing.T, kind sink.Kind, values option.Values) *Rig {
	t.Helper()
	r := &Rig{t: t, kind: kind, options: Options(t, kind, values)}
	var err error
	r.Store, err = store.Open(t.Context(), stacktest.Postgres(t))
	must(t, err)
	t.Cleanup(r.Store.Close)
	r.duck, err = duck.Open(t.Context(), duck.Config{TimeZone: "Asia/Kolkata"})
	must(t, err)
	t.Cleanup(func() { r.duck.Close() })
	r.pipeline, err = r.Store.Deploy(t.Context(), store.Deployment{Name: "shop", OwnerID: store.AdminID, Bundle: json.RawMessage("{}"),
		Datasets: []store.DeclaredDataset{{Name: "shop.main.out", Kind: store.Sink}}})
	must(t, err)
	r.Sink, err = r.Store.Dataset(t.Context(), "shop.main.out")
	must(t, err)
	r.TakeOver()
	t.Cleanup(func() { r.lease.Release() })
	return r
}

// TakeOver takes the lease anew, as the next attempt does after a crash.
func (r *Rig) TakeOver() {
	r.t.Helper()
	if r.lease != nil {
		r.lease.Release()
	}
	var err error
	r.lease, err = r.Store.AcquireLease(r.t.Context(), r.pipeline, "test")
	must(r.t, err)
}

func (r *Rig) file(path string) (string, bool) {
	text, found := r.Files[path]
	return text, found
}

// Commit queues the rows of a DuckDB query.
func (r *Rig) Commit(query string) {
	r.t.Helper()
	ctx := r.t.Context()
	columns, err := duck.Describe(ctx, r.duck, query)
	must(r.t, err)
	must(r.t, r.kind.Check(r.options, r.file, columns))
	batches, _, err := outbox.Stage(ctx, r.duck, r.Sink.ID, query, columns)
	must(r.t, err)
	must(r.t, r.Store.Commit(ctx, r.lease, store.Commit{Deployment: r.pipeline.Version, Outbox: batches}))
}

// Dispatcher returns a new one, with a new sender, under the current lease.
func (r *Rig) Dispatcher() *outbox.Dispatcher {
	r.t.Helper()
	sender, err := r.kind.Open(r.options.Values, r.file)
	must(r.t, err)
	r.t.Cleanup(sender.Close)
	return outbox.NewDispatcher(outbox.Config{Store: r.Store, Lease: r.lease, Sink: r.Sink, Sender: sender, Redactor: r.Redactor,
		Warn: func(message string) {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			r.warnings = append(r.warnings, message)
		}})
}

// Drain drains a dispatcher and checks what it leaves.
func (r *Rig) Drain(d *outbox.Dispatcher, want store.DeliveryCounts) outbox.Report {
	r.t.Helper()
	report, err := d.Drain(r.t.Context())
	must(r.t, err)
	if report.DeliveryCounts != want {
		r.t.Fatalf("drain left %+v, want %+v", report, want)
	}
	return report
}

// Run runs a dispatcher until the test ends or calls stop, which returns Run's error.
func (r *Rig) Run(d *outbox.Dispatcher) (stop func() error) {
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- d.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	r.t.Cleanup(func() { _ = stop() }) // a test that cares has called it
	return stop
}

// Await waits until the outbox holds just these rows.
func (r *Rig) Await(want store.DeliveryCounts) {
	r.t.Helper()
	r.Until(func() bool {
		counts, err := r.Store.CountDeliveries(r.t.Context(), r.Sink.ID)
		must(r.t, err)
		return counts == want
	})
}

// Until waits for a condition.
func (r *Rig) Until(holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting; deliveries: %+v; warnings: %q", r.List(""), r.Warnings())
		}
	}
}

// List lists the deliveries in a state, or all for "".
func (r *Rig) List(state store.DeliveryState) []outbox.Delivery {
	r.t.Helper()
	deliveries, err := outbox.List(r.t.Context(), r.Store.Queries, []store.Dataset{r.Sink}, state, 100)
	must(r.t, err)
	return deliveries
}

// All selects the sink's deliveries in a state.
func (r *Rig) All(state store.DeliveryState) store.DeliveryFilter {
	return store.DeliveryFilter{SinkIDs: []int64{r.Sink.ID}, State: state}
}

// Warnings returns what the dispatchers have said for the event log.
func (r *Rig) Warnings() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.warnings)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
