//go:build conformance && linux

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/catalog/api"
	"sluice/internal/judge"
)

// judged lists what is compared with the oracle, and by which columns.
var judged = []struct{ name, columns string }{
	{"finguard.bronze.customers", "customer_id email transaction_limit"},
	{"finguard.silver.customers", "customer_id email transaction_limit"},
	{"finguard.bronze.fraud_watchlist", "watchlist_id entity_id"},
	{"finguard.silver.fraud_watchlist", "watchlist_id entity_id effective_from"},
	{"finguard.bronze.transactions", "partition offset key"},
	{"finguard.silver.transactions", "transaction_id card_number amount"},
	{"quarantine('finguard.silver.transactions')", "reason"}, // its records are hidden, as the table has a mask
	{"finguard.gold.high_value_transactions_alert", "alert_id customer_email amount"},
	{"finguard.gold.fraud_card_alert", "alert_id customer_email transaction_timestamp"},
	{"finguard.gold.transaction_count_by_minute", "window_start window_end transaction_count"},
	{"finguard.gold.transaction_count_by_minute_sliding_window", "window_start window_end transaction_count"},
	{"transportation.bronze.city", "city_id city_name"},
	{"transportation.silver.city", "city_id city_name"},
	{"transportation.silver.calendar", "date day_of_week"},
	{"transportation.bronze.trips", "trip_id fare_amount"},
	{"transportation.silver.trips", "id business_date city_id sales_amt"},
	{"transportation.gold.fact_trips", "id city_name day_of_week sales_amt"},
}

const spellTime = "strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S')"

// spellings have a query give a column as the oracle and delta-rs do, where a cast does not.
var spellings = map[string]string{
	"key": "'0x' || lower(hex(%s))", "reason": "regexp_extract(%s, 'valid_[a-z_]+', 0)",
	"effective_from": spellTime, "transaction_timestamp": spellTime, "window_start": spellTime, "window_end": spellTime,
}

// storedTable is what the catalog database says of a table.
type storedTable struct {
	location  string
	rows      int
	published bool
}

func (r *rig) storedTables(ctx context.Context) (map[string]storedTable, error) {
	rows, err := r.db.Query(ctx, `
		SELECT o.name, t.location, t.row_count, coalesce((l.table_id, l.version) = (t.id, t.version) AND l.frozen IS NULL, false)
		FROM datasets d JOIN objects o USING (id) JOIN tables t ON t.id = d.table_id LEFT JOIN delta_logs l ON l.dataset_id = d.id
		WHERE d.kind <> 'sink'`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	tables := map[string]storedTable{}
	for rows.Next() {
		var name string
		var table storedTable
		if err := rows.Scan(&name, &table.location, &table.rows, &table.published); err != nil {
			return nil, err
		}
		tables[name] = table
	}
	return tables, rows.Err()
}

// check waits until the paused input has gone all the way, and returns all that is wrong.
func (l *load) check(ctx context.Context) error {
	want := l.expected()
	settled := eventually(ctx, "everything has caught up", func(ctx context.Context) error { return l.caughtUp(ctx, want) })
	return errors.Join(settled, l.awaitSluice(ctx), l.compare(ctx, want), l.checkControl(ctx))
}

// caughtUp only says when to look. Whether the rows are right is for compare.
func (r *rig) caughtUp(ctx context.Context, want expectation) error {
	tables, err := r.storedTables(ctx)
	for name, table := range tables {
		if table.rows < len(want[name]) || !table.published {
			err = errors.Join(err, fmt.Errorf("%s has %d of %d rows, published: %t", name, table.rows, len(want[name]), table.published))
		}
	}
	if got := len(r.mail.received()); got < len(want[mailbox]) {
		err = errors.Join(err, fmt.Errorf("%d of %d alerts have come", got, len(want[mailbox])))
	}
	return err
}

func (r *rig) compare(ctx context.Context, want expectation) error {
	var wrong []error
	note := func(reader, name string, got []string) {
		if text := difference(got, want[name]); text != "" {
			wrong = append(wrong, fmt.Errorf("%s in %s: %s", name, reader, text))
		}
	}
	note("the inbox", mailbox, r.mail.received())
	stored, err := r.storedTables(ctx)
	if err != nil {
		return err
	}
	var names []string
	var requests []judge.DeltaRequest
	for _, table := range judged {
		rows, err := r.query(ctx, table.name, strings.Fields(table.columns))
		wrong = append(wrong, err)
		note("the catalog", table.name, rows)
		if found, isTable := stored[table.name]; isTable {
			names = append(names, table.name)
			requests = append(requests, judge.DeltaRequest{Location: "s3://sluice/warehouse/" + found.location, Only: strings.Fields(table.columns)})
		}
	}
	for name := range stored {
		if !slices.Contains(names, name) {
			wrong = append(wrong, fmt.Errorf("the oracle does not know %s", name))
		}
	}
	deltas, err := judge.ReadDeltas(r, requests...)
	for i, delta := range deltas {
		var rows []string
		for _, row := range delta.Rows {
			rows = append(rows, strings.Join(row, " "))
		}
		note("delta-rs", names[i], rows)
	}
	return errors.Join(append(wrong, err)...)
}

func (r *rig) query(ctx context.Context, table string, columns []string) (rows []string, _ error) {
	for i, column := range columns {
		if columns[i] = `"` + column + `"`; spellings[column] != "" {
			columns[i] = fmt.Sprintf(spellings[column], columns[i])
		}
	}
	result, err := r.api.SQL(ctx, api.Statement{SQL: "SELECT concat_ws(' ', " + strings.Join(columns, ", ") + ") FROM " + table})
	if err != nil {
		return nil, fmt.Errorf("query %s: %w", table, err)
	}
	defer result.Close()
	for row, err := range result.Rows() {
		var values [1]string
		if err := errors.Join(err, json.Unmarshal(row, &values)); err != nil {
			return nil, fmt.Errorf("query %s: %w", table, err)
		}
		rows = append(rows, values[0])
	}
	return rows, nil
}

// checkControl sees that nobody has had to start anything again.
func (r *rig) checkControl(ctx context.Context) error {
	return eventually(ctx, "the first stream runs and both schedules stand", func(ctx context.Context) error {
		var runs, running int
		err := r.db.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE state = 'running') FROM runs WHERE continuous`).Scan(&runs, &running)
		if err == nil && (runs != 1 || running != 1) {
			err = fmt.Errorf("%d of %d streams are running", running, runs)
		}
		for _, name := range []string{"sluice-goodcabs", "sluice-customers"} {
			bounded, cancel := context.WithTimeout(ctx, 10*time.Second)
			_, missing := r.sdk.ScheduleClient().GetHandle(bounded, name).Describe(bounded)
			cancel()
			err = errors.Join(err, missing)
		}
		return err
	})
}
