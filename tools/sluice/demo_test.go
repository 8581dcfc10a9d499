package main

import (
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/internal/localstack/mailcatcher"
	"sluice/tools/sluice/server"
)

func (s shell) readCSV(path string) [][]string {
	text, err := os.ReadFile(path)
	s.must(err)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	s.must(err)
	return rows[1:]
}

// cabFigures works out from the landed files alone what gold must hold, as
// "city,trips,revenue,weekend trips,sum of driver ratings" for each city.
func (s shell) cabFigures() string {
	landing := filepath.Join(s.home, "demo", "landing", "goodcabs")
	exports, err := filepath.Glob(filepath.Join(landing, "trips", "*.csv")) // in order of their dates
	s.must(err)
	trips, lines := map[string][]string{}, 0
	for _, export := range exports {
		for _, trip := range s.readCSV(export) {
			trips[trip[0]], lines = trip, lines+1
		}
	}
	names := map[string]string{}
	for _, city := range s.readCSV(filepath.Join(landing, "city", "city.csv")) {
		names[city[0]] = city[1]
	}
	sums, misdated := map[string][4]int{}, 0
	for _, trip := range trips {
		date, err := time.Parse(time.DateOnly, trip[1])
		s.must(err)
		if date.Year() != 2025 {
			misdated++
			continue
		}
		fare, _ := strconv.Atoi(trip[5])
		rating, _ := strconv.Atoi(trip[7])
		sum := sums[names[trip[2]]]
		sum[0], sum[1], sum[3] = sum[0]+1, sum[1]+fare, sum[3]+rating
		if date.Weekday() == time.Saturday || date.Weekday() == time.Sunday {
			sum[2]++
		}
		sums[names[trip[2]]] = sum
	}
	if lines == len(trips) || misdated == 0 {
		s.Fatal("the files hold no corrected trip or no failing one")
	}
	var figures []string
	for _, city := range slices.Sorted(maps.Keys(sums)) {
		figures = append(figures, fmt.Sprintf("%s,%d,%d,%d,%d", city, sums[city][0], sums[city][1], sums[city][2], sums[city][3]))
	}
	return strings.Join(figures, " ")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.mentions(s.ok("demo", "--once"), "valid_driver_rating", "Vadodara", "is refused Surat's view", "HIGH_VALUE_TRANSACTION", "FRAUD_WATCHLIST_MATCH", "************", "São Paulo")

	dev := s.server("dev")
	s.ok("demo", "--once")
	s.step("goodcabs", checkGoodCabs)
	s.step("finguard", checkFinGuard)
	s.step("card masks", checkCardMasks)
	s.step("weather", func(s shell) {
		s.expect("SELECT count(*), min(reading_count), max(reading_count) FROM weather.gold.gold_data", "20,120,120")
		s.expect(`SELECT count(*) FROM weather.gold.gold_data JOIN (
			SELECT city, avg(json_extract(decode(body), 'temperature')::DOUBLE) AS mean
			FROM (SELECT body, json_extract_string(decode(body), 'city') AS city FROM weather.bronze.bronze_data) GROUP BY city
		) USING (city) WHERE abs(mean - avg_temperature) < 1e-9`, "20")
	})
	dev.end(syscall.SIGTERM)

	live := s.server("demo", "weather")
	s.eventually("readings arrive", func() bool { return s.result("SELECT min(reading_count) > 120 FROM weather.gold.gold_data") == "true" })
	s.leavesNothing(func() {
		if code := live.end(syscall.SIGINT); code != 0 {
			t.Errorf("the demo exited with %d:\n%s", code, live.output())
		}
	})
	s.mentions(s.ok("status", "weather"), "stopped")
}

func TestDemo_LeavesTheUsersOwnAlone(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.server("dev")
	s.shop("goodcabs")
	s.ok("deploy", "goodcabs")
	s.mentions(s.fails("demo", "goodcabs", "--once"), "another SLUICE_HOME")
	s.putSecret("weather", "eventhubs", "mine")
	s.mentions(s.fails("demo", "weather", "--once"), "secret in the scope weather")
}

func checkGoodCabs(s shell) {
	const figures = `SELECT city_name, count(*), sum(sales_amt), count(*) FILTER (is_weekend), sum(driver_rating)
		FROM transportation.gold.%s GROUP BY city_name ORDER BY city_name`
	want := s.cabFigures()
	s.expect(fmt.Sprintf(figures, "fact_trips"), want)
	s.expect(`SELECT date_key, day_of_week, day_of_week_abbr, month_year, quarter_year, week_of_year, is_weekday, holiday_name
		FROM transportation.silver.calendar WHERE date = '2025-08-15'`, "20250815,Friday,Fri,August 2025,Q3 2025,33,true,Independence Day")

	member := s.with("SLUICE_TOKEN=" + strings.TrimSpace(s.ok("user", "add", "member")))
	s.ok("group", "add", "vadodara_team", "member")
	member.expect(fmt.Sprintf(figures, "fact_trips_vadodara"), strings.Fields(want)[8])
	for _, hidden := range []string{"fact_trips_surat", "fact_trips"} {
		member.mentions(member.fails("sql", fmt.Sprintf(figures, hidden)), "not found")
	}
}

// checkFinGuard compares each streamed table with the batch query that defines it.
func checkFinGuard(s shell) {
	s.expect("SELECT count(*) FROM finguard.silver.customers", "1000")
	highValue := s.result(`SELECT 'ALERT-' || transaction_id FROM finguard.silver.transactions
		JOIN finguard.silver.customers USING (customer_id) WHERE amount > transaction_limit ORDER BY 1`)
	s.expect("SELECT alert_id FROM finguard.gold.high_value_transactions_alert ORDER BY 1", highValue)
	listed := s.as("fraud_analyst").result(`SELECT 'FRAUD-' || transaction_id || '-' || watchlist_id FROM finguard.silver.transactions
		JOIN finguard.silver.fraud_watchlist ON card_number = entity_id AND transaction_timestamp >= effective_from - INTERVAL 5 MINUTE ORDER BY 1`)
	s.expect("SELECT alert_id FROM finguard.gold.fraud_card_alert ORDER BY 1", listed)
	for _, table := range []string{"transaction_count_by_minute", "transaction_count_by_minute_sliding_window"} {
		s.expect(`SELECT count(*) > 5, bool_and(transaction_count = actual) FROM (
			SELECT window_start, transaction_count, count(*) AS actual FROM finguard.gold.`+table+`
			JOIN finguard.silver.transactions ON transaction_timestamp >= window_start AND transaction_timestamp < window_end
			GROUP BY ALL)`, "true,true")
	}
	mails, err := mailcatcher.List(filepath.Join(s.home, server.MailFolder))
	s.must(err)
	if alerts := len(strings.Fields(highValue + " " + listed)); highValue == "" || listed == "" || len(mails) != alerts {
		s.Errorf("%d mails for %d alerts, of which above the limit: %s", len(mails), alerts, highValue)
	}
}

// as is a shell of a user who exists.
func (s shell) as(user string) shell {
	return s.with("SLUICE_TOKEN=" + strings.TrimSpace(s.ok("user", "token", user)))
}

// checkCardMasks looks for a whole card number in every column of every table.
func checkCardMasks(s shell) {
	var searches []string
	for _, table := range s.query("SHOW TABLES IN finguard") {
		searches = append(searches, fmt.Sprintf(`SELECT '%s' FROM %[1]s t WHERE regexp_matches(t::VARCHAR, '40000000\d{8}')`, table[0]))
	}
	holders := strings.Join(searches, " UNION ") + " ORDER BY 1"
	s.as("fraud_analyst").expect(holders, "finguard.bronze.customers finguard.bronze.fraud_watchlist finguard.bronze.transactions "+
		"finguard.silver.fraud_watchlist finguard.silver.transactions")
	s.as("support_agent").expect(holders, "")
	s.expect(holders, "")
}
