package traffic

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

const customerCount = 1000

var indianCities = [][2]string{
	{"Mumbai", "Maharashtra"}, {"Pune", "Maharashtra"}, {"Ahmedabad", "Gujarat"}, {"Bengaluru", "Karnataka"},
	{"Chennai", "Tamil Nadu"}, {"Hyderabad", "Telangana"}, {"Kolkata", "West Bengal"}, {"Delhi", "Delhi"},
}

var merchants = [][2]string{
	{"Daily Basket", "Grocery"}, {"Green Grocer", "Grocery"}, {"Volt Depot", "Electronics"}, {"Pixel House", "Electronics"},
	{"Skyway Tickets", "Travel"}, {"Lakeside Inn", "Travel"}, {"Spice Route", "Dining"}, {"Chai Corner", "Dining"},
	{"Highway Fuels", "Fuel"}, {"Loom and Thread", "Fashion"}, {"Gold Leaf", "Jewellery"}, {"Corner Chemist", "Health"},
}

// FinGuard makes up a card issuer's customers, transactions and watchlist.
type FinGuard struct{ Seed uint64 }

func customerID(n int) string { return fmt.Sprintf("CUST%06d", n+1) }
func deviceID(n int) string   { return fmt.Sprintf("DEV%04d", n+1) }
func cardNumber(n int) string { return fmt.Sprintf("40000000%08d", (n+1)*7919) }
func cardLimit(n int) int     { return 50_000 * (1 + n%4) }

const createCustomers = `CREATE TABLE IF NOT EXISTS customers (
	customer_id text, first_name text, last_name text, gender text, age integer, city text, state text, country text,
	annual_income numeric(18,2), customer_segment text, account_open_date text, risk_score integer,
	preferred_spending_min numeric(18,2), preferred_spending_max numeric(18,2), preferred_city text,
	preferred_country text, trusted_device_id text, card_number text, card_type text, email text,
	transaction_limit numeric(18,2), update_timestamp timestamp DEFAULT now())`

// LoadCustomers makes and fills the table public.customers, unless it has rows.
func (f FinGuard) LoadCustomers(ctx context.Context, db *pgx.Conn) error {
	if _, err := db.Exec(ctx, createCustomers); err != nil {
		return err
	}
	var filled bool
	if err := db.QueryRow(ctx, `SELECT EXISTS (TABLE customers)`).Scan(&filled); err != nil || filled {
		return err
	}
	var batch pgx.Batch
	for n := range customerCount {
		random := stream(f.Seed, int64(n))
		place, income := pick(random, indianCities...), float64(300_000+random.IntN(2_700_000))
		opened := time.Date(2020, time.January, 1+random.IntN(2000), 0, 0, 0, 0, time.UTC)
		batch.Queue(`INSERT INTO customers VALUES ($1, 'Customer', $2, $3, $4, $5, $6, 'India', $7, $8, $9, $10, $11, $12, $5, 'India', $13, $14, $15, $16, $17)`,
			customerID(n), fmt.Sprint(n+1), pick(random, "Female", "Male", "Other"), 18+random.IntN(60), place[0], place[1],
			income, pick(random, "Regular", "Regular", "Premium", "Business"), opened.Format(time.DateOnly),
			min(99, int(random.ExpFloat64()*18)), income/50, income/12, deviceID(n), cardNumber(n),
			pick(random, "Visa", "Mastercard", "RuPay"), fmt.Sprintf("customer%d@example.com", n+1), cardLimit(n))
	}
	return db.SendBatch(ctx, &batch).Close()
}

// Transactions returns the card payments of one second. About one in five
// hundred is above its limit, and a few are incomplete.
func (f FinGuard) Transactions(at time.Time, count int) []Message {
	random := stream(f.Seed, at.Unix())
	messages := make([]Message, count)
	for i := range messages {
		id := fmt.Sprintf("TXN%d%04d", at.Unix(), i)
		value, _ := json.Marshal(transaction(random, id, at)) // holds only strings, numbers and booleans
		messages[i] = Message{[]byte(id), value}
	}
	return messages
}

func transaction(random *rand.Rand, id string, at time.Time) map[string]any {
	customer, merchant := random.IntN(customerCount), random.IntN(len(merchants))
	place := [2]string{pick(random, indianCities...)[0], "India"}
	if random.IntN(12) == 0 {
		place = pick(random, [2]string{"Dubai", "UAE"}, [2]string{"Singapore", "Singapore"}, [2]string{"London", "UK"})
	}
	t := map[string]any{
		"transaction_id": id, "customer_id": customerID(customer), "card_number": cardNumber(customer),
		"merchant_id": fmt.Sprintf("MER%04d", merchant+1), "merchant_name": merchants[merchant][0], "merchant_category": merchants[merchant][1],
		"amount": hundredths(50 + random.ExpFloat64()*2500), "currency": "INR", "transaction_type": "PURCHASE",
		"payment_channel": pick(random, "POS", "POS", "ONLINE", "MOBILE", "ATM"), "device_id": deviceID(customer),
		"city": place[0], "country": place[1], "is_international": place[1] != "India",
		"transaction_timestamp": at.UTC().Format(time.RFC3339), "status": "APPROVED",
	}
	switch random.IntN(1000) {
	case 0, 1:
		t["amount"] = cardLimit(customer) + 1 + random.IntN(40_000)
	case 2:
		t["amount"] = 0
	case 3:
		delete(t, "merchant_id")
	}
	return t
}

// LandListing lands a watchlist file that lists one card from the given time.
// Only a few cards are ever listed, so some are listed twice.
func (f FinGuard) LandListing(folder string, at time.Time) error {
	random := stream(f.Seed, -at.Unix())
	id := fmt.Sprintf("wl%d", at.Unix())
	reason := pick(random, [2]string{"PHISHING", "Card details were given to a fake site"},
		[2]string{"STOLEN_CARD", "The card was reported stolen"}, [2]string{"DATA_BREACH", "The card appeared in a leak"})
	line, _ := json.Marshal(map[string]string{ // strings always marshal
		"watchlist_id": id, "watch_type": "CARD", "entity_id": cardNumber(random.IntN(20)),
		"risk_level": pick(random, "low", "medium", "high", "critical"), "action": "add",
		"reason_code": reason[0], "reason_description": reason[1], "status": "ACTIVE",
		"effective_from": at.UTC().Format("02-Jan-2006 15:04:05"), "reported_by": "SOC",
		"reported_source": pick(random, "Manual", "External Feed"), "country": "India", "city": pick(random, indianCities...)[0],
	})
	_, err := land(filepath.Join(folder, id+".json"), append(line, '\n'))
	return err
}
