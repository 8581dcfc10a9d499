package main

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"sluice/internal/localstack/mailcatcher"
	"sluice/tools/sluice/traffic"
)

const (
	warmUpSeconds   = 5
	measuredSeconds = 40
	sendsPerSecond  = 200
	// pollPause is between the queries that look for new alerts. It adds to the
	// latency, as does each query's own time.
	pollPause = 10 * time.Millisecond
)

var alertInSubject = regexp.MustCompile(`ALERT-(\w+)`)

// sendTimes says when each measured transaction was given to the producer.
type sendTimes struct {
	warmUpSeconds int
	mu            sync.Mutex
	at            map[string]time.Time
}

func newSendTimes(warmUpSeconds int) *sendTimes {
	return &sendTimes{warmUpSeconds: warmUpSeconds, at: map[string]time.Time{}}
}

func (s *sendTimes) since(transaction string, arrived time.Time, t *times) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sent, measured := s.at[transaction]; measured {
		*t = append(*t, arrived.Sub(sent))
	}
}

// A bystander works beside the stream until done is closed.
type bystander func(ctx context.Context, s *stack, done <-chan struct{}) error

func alerts(ctx context.Context, s settings) error {
	return timeAlerts(ctx, s, fmt.Sprintf("FinGuard at %d a second", perSecond), func(context.Context, *stack, <-chan struct{}) error { return nil })
}

func alertsWithConsole(ctx context.Context, s settings) error {
	return timeAlerts(ctx, s, "With the graph and the dashboard open", func(ctx context.Context, s *stack, done <-chan struct{}) error {
		browser, err := openConsole(ctx, s)
		if err != nil {
			return err
		}
		return browser.stayOpen(ctx, done)
	})
}

func timeAlerts(ctx context.Context, s settings, title string, beside bystander) error {
	return withStack(ctx, s, func(st *stack) error {
		if err := prepareFinGuard(ctx, st, time.Now()); err != nil {
			return err
		}
		producer, err := traffic.NewProducer(st.KafkaBrokers)
		if err != nil {
			return err
		}
		defer producer.Close()
		if err := producer.Send(ctx, topic, finGuard.Transactions(time.Now().Add(-time.Second), 1)); err != nil {
			return err
		}
		for _, verb := range []string{"run", "start"} { // the run makes the tables to query
			if err := st.do(ctx, verb, "finguard"); err != nil {
				return err
			}
		}
		sent := newSendTimes(warmUpSeconds)
		queryable, err := streamAlerts(ctx, st, producer, sent, beside)
		if err != nil {
			return err
		}
		mailed, err := mailTimes(st, sent)
		if err == nil && (len(mailed) != len(queryable) || len(mailed) == 0) {
			err = fmt.Errorf("%d alerts were in the table and %d were mailed", len(queryable), len(mailed))
		}
		if err == nil {
			report(title+": produce to a queryable gold alert", queryable.percentiles())
			report("The same, to the mail server", mailed.percentiles())
		}
		return err
	})
}

func streamAlerts(ctx context.Context, s *stack, producer traffic.Producer, sent *sendTimes, beside bystander) (queryable times, err error) {
	seconds := liveSeconds(time.Now(), warmUpSeconds+measuredSeconds)
	group, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	group.Go(func() error {
		defer close(done)
		err := produce(ctx, producer, topic, seconds, sent)
		time.Sleep(2 * time.Second) // for the last alerts
		return err
	})
	group.Go(func() (err error) {
		queryable, err = watchAlerts(ctx, s, sent, done)
		return err
	})
	group.Go(func() error { return beside(ctx, s, done) })
	err = group.Wait()
	return queryable, err
}

func produce(ctx context.Context, producer traffic.Producer, topic string, seconds [][]traffic.Message, sent *sendTimes) error {
	const each = perSecond / sendsPerSecond
	sends, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	for i := 0; i < len(seconds)*sendsPerSecond && ctx.Err() == nil; i++ {
		due := started.Add(time.Duration(i) * time.Second / sendsPerSecond)
		time.Sleep(time.Until(due))
		messages := seconds[i/sendsPerSecond][i%sendsPerSecond*each:][:each]
		if i >= sent.warmUpSeconds*sendsPerSecond {
			sent.mu.Lock()
			for _, message := range messages {
				sent.at[string(message.Key)] = due // so that a late send counts against us
			}
			sent.mu.Unlock()
		}
		sends.Go(func() error { return producer.Send(ctx, topic, messages) })
	}
	return sends.Wait()
}

func watchAlerts(ctx context.Context, s *stack, sent *sendTimes, done <-chan struct{}) (latencies times, err error) {
	reader, err := s.connect(ctx, "admin", s.AdminToken, "finguard")
	if err != nil {
		return nil, err
	}
	defer reader.Close(ctx)
	var newest time.Time
	for last := false; !last; {
		last = pause(done)
		rows, _ := reader.Query(ctx, `SELECT transaction_id, alert_timestamp FROM gold.high_value_transactions_alert
			WHERE alert_timestamp > $1 ORDER BY alert_timestamp`, newest) // the error comes again from the rows
		var transaction string
		_, err := pgx.ForEachRow(rows, []any{&transaction, &newest}, func() error {
			sent.since(transaction, time.Now(), &latencies)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return latencies, nil
}

// pause waits between two polls, and reports whether done is closed.
func pause(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(pollPause):
		return false
	}
}

func mailTimes(s *stack, sent *sendTimes) (latencies times, err error) {
	mails, err := mailcatcher.List(s.path("home", "mail"))
	for _, mail := range mails {
		if match := alertInSubject.FindStringSubmatch(mail.Subject); match != nil {
			sent.since(match[1], mail.Received, &latencies)
		}
	}
	return latencies, err
}

// liveSeconds are made beforehand, so that making them takes no time from the stream.
func liveSeconds(first time.Time, count int) (seconds [][]traffic.Message) {
	for second := range count {
		seconds = append(seconds, finGuard.Transactions(first.Add(time.Duration(second)*time.Second), perSecond))
	}
	return seconds
}
