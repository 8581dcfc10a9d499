package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/tools/sluice/traffic"
)

const (
	backlogMessages = 5_000_000
	backlogSeconds  = backlogMessages / perSecond
	// The dashboard is timed over this many backlogs.
	backlogs = 2
)

func backlog(ctx context.Context, s settings) error {
	return withStack(ctx, s, func(st *stack) error {
		first := time.Now().Add(-backlogs * backlogSeconds * time.Second)
		if err := prepareFinGuard(ctx, st, first); err != nil {
			return err
		}
		var took times
		for done := range backlogs {
			if err := produceBacklog(ctx, st, first.Add(time.Duration(done)*backlogSeconds*time.Second)); err != nil {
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
		return refreshDashboard(ctx, st)
	})
}

func produceBacklog(ctx context.Context, s *stack, first time.Time) error {
	producer, err := traffic.NewProducer(s.KafkaBrokers)
	if err != nil {
		return err
	}
	defer producer.Close()
	var group errgroup.Group
	group.SetLimit(2)
	for second := range backlogSeconds {
		group.Go(func() error {
			return producer.Send(ctx, topic, finGuard.Transactions(first.Add(time.Duration(second)*time.Second), perSecond))
		})
	}
	return group.Wait()
}

func refreshDashboard(ctx context.Context, s *stack) error {
	service := client.New(s.URL, s.AdminToken)
	dashboards, err := service.Dashboards(ctx)
	if err != nil {
		return err
	}
	if len(dashboards) != 1 {
		return fmt.Errorf("there are %d dashboards, not FinGuard's alone", len(dashboards))
	}
	var took times
	for range 2 * s.repeats {
		var rows api.DashboardRows
		err := took.measure(func() (err error) {
			rows, err = service.RunDashboard(ctx, dashboards[0].ID, api.DashboardChoices{OnlyTiles: true})
			return err
		})
		if err != nil {
			return err
		}
		for _, tile := range rows.Tiles {
			if tile.Error != nil {
				return fmt.Errorf("tile %s: %v", tile.Title, tile.Error)
			}
		}
	}
	report(fmt.Sprintf("FinGuard's whole dashboard over %d transactions", backlogs*backlogMessages), took.String())
	return nil
}
