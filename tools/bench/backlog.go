package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/tools/sluice/traffic"
)

const (
	backlogMessages = 5_000_000
	backlogSeconds  = backlogMessages / perSecond
	// The dashboard is timed over this many backlogs.
	backlogs = 2
)

// dashboard loads two backlogs, with their mails, and times the dashboard over them.
func dashboard(ctx context.Context, s settings) error {
	return withStack(ctx, s, func(st *stack) error {
		first := time.Now().Add(-backlogs * backlogSeconds * time.Second)
		if err := prepareFinGuard(ctx, st, first); err != nil {
			return err
		}
		var took times
		for done := range backlogs {
			if err := produceBacklog(ctx, st.KafkaBrokers, topic, first.Add(time.Duration(done)*backlogSeconds*time.Second), perSecond); err != nil {
				return err
			}
			if err := took.measure(func() error { return st.do(ctx, "run", "finguard") }); err != nil {
				return err
			}
			const accounted = `SELECT (SELECT count(*) FROM finguard.silver.transactions) + (SELECT count(*) FROM quarantine('finguard.silver.transactions'))`
			if err := st.expect(ctx, accounted, fmt.Sprint((done+1)*backlogMessages)); err != nil {
				return err
			}
		}
		report(fmt.Sprintf("FinGuard, a backlog of %d messages, all tables and mails", backlogMessages),
			fmt.Sprintf("%s, %.0f messages a second", took, backlogMessages/took.quantile(0.5).Seconds()))
		return timeDashboard(ctx, st)
	})
}

func produceBacklog(ctx context.Context, brokers, topic string, first time.Time, eachSecond int) error {
	producer, err := traffic.NewProducer(brokers)
	if err != nil {
		return err
	}
	defer producer.Close()
	var group errgroup.Group
	group.SetLimit(2)
	for second := range backlogSeconds {
		group.Go(func() error {
			return producer.Send(ctx, topic, finGuard.Transactions(first.Add(time.Duration(second)*time.Second), eachSecond))
		})
	}
	return group.Wait()
}

func timeDashboard(ctx context.Context, s *stack) error {
	browser, err := openConsole(ctx, s)
	var took times
	for n := 0; n < 2*s.repeats && err == nil; n++ {
		err = took.measure(func() error { return browser.refreshDashboard(ctx) })
	}
	if err == nil {
		report(fmt.Sprintf("FinGuard's whole dashboard over %d transactions", backlogs*backlogMessages), took.String())
	}
	return err
}
