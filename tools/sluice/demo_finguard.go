package main

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/catalog/api"
	"sluice/internal/localstack/mailcatcher"
	"sluice/tools/sluice/server"
	"sluice/tools/sluice/traffic"
)

const (
	transactionsTopic = "credit_card_transactions"
	customersDatabase = "demo_customers"
	// firstBacklog is long enough for the first windows to close.
	firstBacklog = 15 * time.Minute
)

var (
	finGuard        = traffic.FinGuard{Seed: demoSeed}
	finGuardExample = example{
		name:   "finguard",
		title:  "FinGuard: card transactions from Kafka raise alerts by mail",
		others: []string{"customers", "customers_ingest", "customers_silver"},
		load:   (*demo).loadFinGuard,
		tick:   (*demo).tickFinGuard,
		pulse: `SELECT (SELECT count(*) FROM finguard.silver.transactions) || ' transactions, '
			|| (SELECT count(*) FROM finguard.gold.high_value_transactions_alert) || ' above their limit, '
			|| (SELECT count(*) FROM finguard.gold.fraud_card_alert) || ' on a listed card'`,
	}
)

func (d *demo) loadFinGuard(ctx context.Context) error {
	if err := d.loadCustomers(ctx); err != nil {
		return err
	}
	if err := d.PutSecret(ctx, "finguard", "smtp", "smtp://"+d.local.SMTPAddress); err != nil {
		return err
	}
	// A later demo adds only the present, since the past is behind the watermark.
	now, backlog := time.Now(), firstBacklog
	if exists(d.watchlist()) {
		backlog = 0
	}
	var messages []traffic.Message
	for at := now.Add(-backlog); !at.After(now); at = at.Add(time.Second) {
		messages = append(messages, finGuard.Transactions(at, 10)...)
		if now.Sub(at)%(3*time.Minute) != 0 {
			continue
		}
		if err := finGuard.LandListing(d.watchlist(), at); err != nil {
			return err
		}
	}
	if err := d.producer.Send(ctx, transactionsTopic, messages); err != nil {
		return err
	}
	if err := d.deployAndRun(ctx, "finguard", settings{"brokers": d.local.KafkaBrokers, "watchlist": d.watchlist()}); err != nil {
		return err
	}
	if err := d.printFinGuard(ctx); err != nil {
		return err
	}
	return d.showCardMasks(ctx)
}

// showCardMasks asks the same question from inside the fraud team and from outside it.
func (d *demo) showCardMasks(ctx context.Context) error {
	for _, member := range []struct{ user, group string }{{"fraud_analyst", "fraud_team"}, {"support_agent", "support_team"}} {
		reader, err := d.signIn(ctx, member.user, member.group)
		if err != nil {
			return err
		}
		if err := d.execute(ctx, "GRANT SELECT ON CATALOG finguard TO "+member.group); err != nil {
			return err
		}
		err = reader.answer(ctx, "Card numbers as a member of "+member.group+" reads them:", `
			SELECT transaction_id, card_number, amount FROM finguard.silver.transactions ORDER BY transaction_id DESC LIMIT 3`)
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) watchlist() string { return d.path("landing", "watchlist") }

func (d *demo) tickFinGuard(ctx context.Context, now time.Time) error {
	if now.Unix()%30 == 0 {
		if err := finGuard.LandListing(d.watchlist(), now); err != nil {
			return err
		}
	}
	return d.producer.Send(ctx, transactionsTopic, finGuard.Transactions(now, 100))
}

// loadCustomers fills a database on the stack's Postgres, and runs the daily job over it.
func (d *demo) loadCustomers(ctx context.Context) error {
	address, err := ensureDatabase(ctx, d.local.PostgresURL, customersDatabase)
	if err != nil {
		return err
	}
	db, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	if err := finGuard.LoadCustomers(ctx, db); err != nil {
		return fmt.Errorf("make the customers: %w", err)
	}
	if err := d.PutSecret(ctx, "finguard", "postgres", address); err != nil {
		return err
	}
	for _, pipeline := range []string{"ingest", "silver"} {
		if _, err := d.deploy(ctx, d.path("pipelines", "finguard", "customers", pipeline), api.Deployment{}); err != nil {
			return err
		}
	}
	return d.deployAndRun(ctx, "finguard/customers", nil)
}

// ensureDatabase returns the URL of another database on the same server.
func ensureDatabase(ctx context.Context, serverURL, name string) (string, error) {
	address, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	db, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return "", err
	}
	defer db.Close(ctx)
	var made bool
	if err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name).Scan(&made); err == nil && !made {
		_, err = db.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
	}
	address.Path = name
	return address.String(), err
}

func (d *demo) printFinGuard(ctx context.Context) error {
	err := d.answer(ctx, "The latest alerts of each type:", `
		SELECT alert_type, customer_name, card_last_four, amount, merchant_name, count(*) OVER (PARTITION BY alert_type) AS alerts_of_type
		FROM (SELECT * FROM finguard.gold.high_value_transactions_alert UNION ALL BY NAME SELECT * FROM finguard.gold.fraud_card_alert)
		QUALIFY row_number() OVER (PARTITION BY alert_type ORDER BY transaction_timestamp DESC) <= 3
		ORDER BY alert_type`)
	if err != nil {
		return err
	}
	err = d.answer(ctx, "The latest closed windows:", `
		SELECT window_end, m.transaction_count AS last_minute, s.transaction_count AS last_five_minutes
		FROM finguard.gold.transaction_count_by_minute m
		JOIN finguard.gold.transaction_count_by_minute_sliding_window s USING (window_end)
		ORDER BY window_end DESC LIMIT 5`)
	if err != nil {
		return err
	}
	folder := filepath.Join(d.home, server.MailFolder)
	mails, err := mailcatcher.List(folder)
	if err == nil {
		fmt.Printf("The mail catcher holds %s in %s\n\n", counted(int64(len(mails)), "mail"), folder)
	}
	return err
}
