package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/tools/sluice/traffic"
)

const (
	topic           = "credit_card_transactions"
	perSecond       = 5000
	backlogMessages = 2_000_000
)

var finGuard = traffic.FinGuard{Seed: seed}

// prepareFinGuard loads the customers, lists one card from the given time on, and
// deploys the stream.
func prepareFinGuard(ctx context.Context, s *stack, listed time.Time) error {
	server, err := pgx.Connect(ctx, s.PostgresURL)
	if err != nil {
		return err
	}
	defer server.Close(ctx)
	if _, err := server.Exec(ctx, "CREATE DATABASE bank"); err != nil {
		return err
	}
	bankURL := strings.Replace(s.PostgresURL, "/postgres?", "/bank?", 1)
	bank, err := pgx.Connect(ctx, bankURL)
	if err != nil {
		return err
	}
	defer bank.Close(ctx)
	if err := finGuard.LoadCustomers(ctx, bank); err != nil {
		return err
	}
	for key, value := range map[string]string{"postgres": bankURL, "smtp": "smtp://" + s.SMTPAddress} {
		if _, err := s.sluice(ctx, value, "secret", "put", "finguard", key); err != nil {
			return err
		}
	}
	for _, pipeline := range []string{"ingest", "silver"} {
		if err := s.do(ctx, "run", s.path("examples", "finguard", "customers", pipeline)); err != nil {
			return err
		}
	}
	if err := finGuard.LandListing(s.path("examples", "finguard", "watchlist"), listed); err != nil {
		return err
	}
	return s.do(ctx, "deploy", s.path("examples", "finguard"), "--set", "brokers="+s.KafkaBrokers)
}

func backlog(ctx context.Context, s settings) error {
	return withStack(ctx, s, func(st *stack) error {
		const seconds = backlogMessages / perSecond
		first := time.Now().Add(-seconds * time.Second)
		if err := prepareFinGuard(ctx, st, first); err != nil {
			return err
		}
		producer, err := traffic.NewProducer(st.KafkaBrokers)
		if err != nil {
			return err
		}
		defer producer.Close()
		for second := range seconds {
			if err := producer.Send(ctx, topic, finGuard.Transactions(first.Add(time.Duration(second)*time.Second), perSecond)); err != nil {
				return err
			}
		}
		var took times
		if err := took.measure(func() error { return st.do(ctx, "run", "finguard") }); err != nil {
			return err
		}
		const accounted = `SELECT (SELECT count(*) FROM finguard.silver.transactions) + (SELECT count(*) FROM quarantine('finguard.silver.transactions'))`
		if err := st.expect(ctx, accounted, fmt.Sprint(backlogMessages)); err != nil {
			return err
		}
		report(fmt.Sprintf("FinGuard, a backlog of %d messages, all tables and mails", backlogMessages),
			fmt.Sprintf("%s, %.0f messages a second", short(took[0]), backlogMessages/took[0].Seconds()))
		return nil
	})
}
