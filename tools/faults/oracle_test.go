//go:build conformance && linux

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The oracle restates the examples' SQL over the input, and shares no code with the engine.

const (
	// delay is that of FinGuard's watermarks, and how far back a listing reaches.
	delay = 5 * time.Minute
	// mailbox stands for the mail server among the tables.
	mailbox = "mail"
)

type customer struct {
	id, email  string
	limitCents int
}

type payment struct {
	id, card string
	customer customer
	cents    int
	at       time.Time
	// incomplete ones lack a merchant, and an expectation drops them.
	incomplete bool
	partition  int32
	offset     int64
}

type listing struct {
	id, card string
	from     time.Time
}

type trip struct {
	id   string
	date time.Time
	city int
	fare int
}

// export is one of GoodCabs' files. A trip in it may correct one in an earlier file.
type export []trip

// input is all that the sources have been given, in order.
type input struct {
	customers []customer
	payments  []payment
	listings  []listing
	exports   []export
}

var cities = []string{"Surat", "Kochi", "Jaipur"}

func cityID(city int) string { return fmt.Sprintf("C%02d", city) }
func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// expectation has each table's rows, as the values of its judged columns with spaces between.
type expectation map[string][]string

func (e expectation) add(table string, values ...any) {
	for i, value := range values {
		if at, ok := value.(time.Time); ok {
			values[i] = at.Format(time.DateTime)
		}
	}
	e[table] = append(e[table], strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
}

func (in input) expected() expectation {
	e := expectation{}
	in.expectPayments(e)
	in.expectWindows(e, "finguard.gold.transaction_count_by_minute", time.Minute)
	in.expectWindows(e, "finguard.gold.transaction_count_by_minute_sliding_window", 5*time.Minute)
	in.expectTrips(e)
	return e
}

func (in input) expectPayments(e expectation) {
	for _, c := range in.customers {
		e.add("finguard.bronze.customers", c.id, c.email, money(c.limitCents))
		e.add("finguard.silver.customers", c.id, c.email, money(c.limitCents))
	}
	listed := map[string][]listing{}
	for _, l := range in.listings {
		listed[l.card] = append(listed[l.card], l)
		e.add("finguard.bronze.fraud_watchlist", l.id, l.card)
		e.add("finguard.silver.fraud_watchlist", strings.ToUpper(l.id), l.card, l.from)
	}
	for _, p := range in.payments {
		e.add("finguard.bronze.transactions", p.partition, p.offset, fmt.Sprintf("0x%x", p.id))
		if p.incomplete {
			e.add("quarantine('finguard.silver.transactions')", "valid_merchant_id")
			continue
		}
		e.add("finguard.silver.transactions", p.id, p.card, money(p.cents))
		if p.cents > p.customer.limitCents {
			e.add("finguard.gold.high_value_transactions_alert", "ALERT-"+p.id, p.customer.email, money(p.cents))
			e.add(mailbox, "ALERT-"+p.id, p.customer.email)
		}
		for _, l := range listed[p.card] {
			if alert := "FRAUD-" + p.id + "-" + strings.ToUpper(l.id); !p.at.Before(l.from.Add(-delay)) {
				e.add("finguard.gold.fraud_card_alert", alert, p.customer.email, p.at)
				e.add(mailbox, alert, p.customer.email)
			}
		}
	}
}

// expectWindows counts in windows that start each minute. Those that the watermark has not passed are absent.
func (in input) expectWindows(e expectation, table string, length time.Duration) {
	counts := map[time.Time]int{}
	var latest time.Time
	for _, p := range in.payments {
		if p.incomplete {
			continue
		}
		if p.at.After(latest) {
			latest = p.at
		}
		for start := p.at.Truncate(time.Minute); start.Add(length).After(p.at); start = start.Add(-time.Minute) {
			counts[start]++
		}
	}
	for start, count := range counts {
		if end := start.Add(length); !end.After(latest.Add(-delay)) {
			e.add(table, start, end, count)
		}
	}
}

func (in input) expectTrips(e expectation) {
	for city, name := range cities {
		e.add("transportation.bronze.city", cityID(city), name)
		e.add("transportation.silver.city", cityID(city), name)
	}
	for day := firstDay; day.Year() == firstDay.Year(); day = day.AddDate(0, 0, 1) {
		e.add("transportation.silver.calendar", day.Format(time.DateOnly), day.Weekday())
	}
	corrected := map[string]trip{}
	for _, trips := range in.exports {
		for _, t := range trips {
			e.add("transportation.bronze.trips", t.id, t.fare)
			corrected[t.id] = t
		}
	}
	for _, t := range corrected {
		e.add("transportation.silver.trips", t.id, t.date.Format(time.DateOnly), cityID(t.city), t.fare)
		e.add("transportation.gold.fact_trips", t.id, cities[t.city], t.date.Weekday(), t.fare)
	}
}

// difference says how rows differ from those wanted, in any order, or else is empty.
func difference(got, want []string) string {
	surplus := make(map[string]int, len(want))
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 })
	var lost, extra []string
	for _, row := range slices.Sorted(maps.Keys(surplus)) {
		lost = append(lost, slices.Repeat([]string{row}, max(0, -surplus[row]))...)
		extra = append(extra, slices.Repeat([]string{row}, max(0, surplus[row]))...)
	}
	if len(surplus) == 0 {
		return ""
	}
	const shown = 3
	return fmt.Sprintf("%d lost %q, %d too many %q", len(lost), lost[:min(shown, len(lost))], len(extra), extra[:min(shown, len(extra))])
}
