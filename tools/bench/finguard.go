package main

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/tools/sluice/traffic"
)

const (
	topic     = "credit_card_transactions"
	perSecond = 5000
)

var finGuard = traffic.FinGuard{Seed: seed}

// prepareFinGuard loads the customers, lists one card from the given time on, and
// deploys the stream.
func prepareFinGuard(ctx context.Context, s *stack, listed time.Time) error {
	bankURL, err := loadBank(ctx, s.PostgresURL)
	if err != nil {
		return err
	}
	if err := loadCustomers(ctx, s, bankURL); err != nil {
		return err
	}
	if err := finGuard.LandListing(s.path("examples", "finguard", "watchlist"), listed); err != nil {
		return err
	}
	return s.do(ctx, "deploy", s.path("examples", "finguard"), "--set", "brokers="+s.KafkaBrokers)
}

// loadBank makes a database of customers on a Postgres server.
func loadBank(ctx context.Context, serverURL string) (bankURL string, err error) {
	server, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return "", err
	}
	defer server.Close(ctx)
	if _, err := server.Exec(ctx, "CREATE DATABASE bank"); err != nil {
		return "", err
	}
	bankURL = strings.Replace(serverURL, "/postgres?", "/bank?", 1)
	bank, err := pgx.Connect(ctx, bankURL)
	if err != nil {
		return "", err
	}
	defer bank.Close(ctx)
	return bankURL, finGuard.LoadCustomers(ctx, bank)
}

// loadCustomers stores FinGuard's secrets, and copies the bank's customers.
func loadCustomers(ctx context.Context, s *stack, bankURL string) error {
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
	return nil
}
