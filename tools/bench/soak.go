package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"sluice/tools/sluice/traffic"
)

var soakLength = flag.Duration("soak-length", 30*time.Minute, "how long the benchmark soak runs")

const (
	soakReportInterval = 5 * time.Minute
	soakSendsPerSecond = 200
	// soakPollPause adds half of itself to the latency. A shorter one would fill
	// the audit table faster than the stream fills the rest of the catalog.
	soakPollPause = 50 * time.Millisecond
	soakDrain     = 2 * time.Minute
)

// soaking is one long stretch of FinGuard at a steady rate.
type soaking struct {
	*stack
	start time.Time // a whole second

	mu        sync.Mutex
	latencies times // since the last report
	alerts    int
}

// soak shows whether anything grows with time that should not.
func soak(ctx context.Context, s settings) error {
	if err := s.arena.startServices(ctx, s); err != nil {
		return err
	}
	return withStack(ctx, s, func(st *stack) error {
		st.KafkaBrokers = s.arena.brokers // the stack's own would keep every message in its memory
		if err := prepareFinGuard(ctx, st, time.Now()); err != nil {
			return err
		}
		producer, err := traffic.NewProducer(st.KafkaBrokers)
		if err != nil {
			return err
		}
		defer producer.Close()
		first := finGuard.Transactions(time.Now().Add(-time.Second), 1) // for a run that makes the tables
		if err := errors.Join(producer.Send(ctx, topic, first), st.do(ctx, "run", "finguard"), st.do(ctx, "start", "finguard")); err != nil {
			return err
		}
		k := &soaking{stack: st, start: time.Now().Add(3 * time.Second).Truncate(time.Second)}
		seconds := int(soakLength.Seconds())
		group, running := errgroup.WithContext(ctx)
		drained := make(chan struct{})
		group.Go(func() error { return k.watch(running, drained) })
		group.Go(func() error { return k.reportRegularly(running) })
		group.Go(func() error {
			defer close(drained)
			if err := k.produce(running, producer, seconds); err != nil {
				return err
			}
			return k.awaitRows(running, len(first)+seconds*perSecond)
		})
		if err := group.Wait(); err != nil {
			return err
		}
		const alerts = `SELECT count(*), count(DISTINCT transaction_id) FROM finguard.gold.high_value_transactions_alert`
		if err := st.expect(ctx, alerts, fmt.Sprintf("%d,%[1]d", k.alerts)); err != nil {
			return err
		}
		report("Soak, at the end", fmt.Sprintf("%d transactions and %d alerts, each once", len(first)+seconds*perSecond, k.alerts))
		return nil
	})
}

// dueAt is when a second's nth transaction is sent. A late send counts against us.
func dueAt(second time.Time, n int) time.Time {
	return second.Add(time.Duration(n/(perSecond/soakSendsPerSecond)) * time.Second / soakSendsPerSecond)
}

func (k *soaking) produce(ctx context.Context, producer traffic.Producer, seconds int) error {
	const each = perSecond / soakSendsPerSecond
	sends, ctx := errgroup.WithContext(ctx)
	made := make(chan []traffic.Message, 1)
	secondAt := func(i int) time.Time { return k.start.Add(time.Duration(i) * time.Second) }
	made <- finGuard.Transactions(k.start, perSecond)
	for i := 0; i < seconds && ctx.Err() == nil; i++ {
		messages := <-made
		go func() { made <- finGuard.Transactions(secondAt(i+1), perSecond) }()
		for n := 0; n < perSecond; n += each {
			time.Sleep(time.Until(dueAt(secondAt(i), n)))
			sends.Go(func() error { return producer.Send(ctx, topic, messages[n:n+each]) })
		}
	}
	return sends.Wait()
}

// watch times each alert from its transaction's id, which has its second and number.
func (k *soaking) watch(ctx context.Context, drained <-chan struct{}) error {
	reader, err := k.connect(ctx, "admin", k.AdminToken, "finguard")
	if err != nil {
		return err
	}
	defer reader.Close(ctx)
	var newest time.Time
	for last := false; !last; {
		select {
		case <-drained:
			last = true
		case <-time.After(soakPollPause):
		}
		rows, _ := reader.Query(ctx, `SELECT transaction_id, alert_timestamp FROM gold.high_value_transactions_alert
			WHERE alert_timestamp > $1 ORDER BY alert_timestamp`, newest) // the error comes again from the rows
		var transaction string
		_, err := pgx.ForEachRow(rows, []any{&transaction, &newest}, func() error {
			var second, n int
			_, err := fmt.Sscanf(transaction, "TXN%10d%4d", &second, &n)
			k.mu.Lock()
			defer k.mu.Unlock()
			k.latencies = append(k.latencies, time.Since(dueAt(time.Unix(int64(second), 0), n)))
			k.alerts++
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitRows waits until every transaction is in bronze, and in silver or its quarantine.
func (k *soaking) awaitRows(ctx context.Context, sent int) error {
	const counts = `SELECT (SELECT count(*) FROM finguard.bronze.transactions),
		(SELECT count(*) FROM finguard.silver.transactions) + (SELECT count(*) FROM quarantine('finguard.silver.transactions'))`
	for deadline := time.Now().Add(soakDrain); ; time.Sleep(time.Second) {
		if err := k.expect(ctx, counts, fmt.Sprintf("%d,%[1]d", sent)); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (k *soaking) reportRegularly(ctx context.Context) error {
	for elapsed := time.Duration(0); elapsed < *soakLength; {
		elapsed = min(elapsed+soakReportInterval, *soakLength)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(k.start.Add(elapsed))):
		}
		state, err := k.describe(ctx)
		if err != nil {
			return err
		}
		report(fmt.Sprintf("Soak at %d a second, after %s", perSecond, elapsed), state)
	}
	return nil
}

func (k *soaking) describe(ctx context.Context) (string, error) {
	k.mu.Lock()
	latencies := k.latencies
	k.latencies = nil
	k.mu.Unlock()
	if len(latencies) == 0 {
		return "", errors.New("no alert has come since the last report")
	}
	catalog, err := pgx.Connect(ctx, k.PostgresURL)
	if err != nil {
		return "", err
	}
	defer catalog.Close(ctx)
	var files, bytes, auditBytes int64
	var workflowID string
	err = catalog.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM files WHERE removed_at IS NULL), pg_database_size(current_database()), pg_total_relation_size('audit'), workflow_id
		FROM runs WHERE continuous AND finished_at IS NULL`).Scan(&files, &bytes, &auditBytes, &workflowID)
	if err != nil {
		return "", fmt.Errorf("look at the running stream: %w", err)
	}
	temporal, err := client.DialContext(ctx, client.Options{HostPort: k.TemporalAddress, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return "", err
	}
	defer temporal.Close()
	workflow, err := temporal.DescribeWorkflow(ctx, workflowID, "")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("memory %s; alerts %s; %d live files; catalog %d MB, of which audit %d MB; %d events of Temporal history",
		measureTree(k.dev.Process.Pid), latencies.percentiles(), files, bytes/1e6, auditBytes/1e6, workflow.HistoryLength), nil
}
