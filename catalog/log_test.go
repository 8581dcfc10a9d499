package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/catalog/catalogtest"
	"sluice/catalog/query"
	"sluice/internal/store"
)

// fillAudit adds rows one step apart, the last of them now. They take ids below
// those that the service gives.
func fillAudit(t *testing.T, s *catalogtest.Stack, rows int, step string) {
	t.Helper()
	db, err := pgx.Connect(t.Context(), s.DatabaseURL)
	s.Must(err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), `
		INSERT INTO audit OVERRIDING SYSTEM VALUE
		SELECT -n, now() - n * $2::interval, (ARRAY['ann', 'Bob', 'o''neil'])[n % 3 + 1], '', 'OLD', '', n::text, n % 5 > 0, '', ''
		FROM generate_series($1::int, 1, -1) n`, rows, step)
	s.Must(err)
}

// What Postgres is asked to leave out must never change an answer. Behind a
// subquery with no WHERE, nothing is left out.
func TestLog_NarrowingChangesNoAnswer(t *testing.T) {
	s := catalogtest.Start(t)
	fillAudit(t, s, 400, "7 hours 1 minute")
	moment := s.Run(s.Admin, "SELECT event_time::TIMESTAMP FROM system.access.audit WHERE id = -100")
	terms := []string{
		"allowed", "NOT allowed", "allowed = false", "allowed = 'f'", "principal = 'Bob'", "a.principal <> 'ann'", "principal > 'B'",
		"principal IN ('o''neil', 'bob')", "principal NOT IN ('ann')", "principal = 'bob' COLLATE nocase", "principal ILIKE 'b%'",
		"object = 7", "object <> '7'", "id < -200", "id >= '-300'", "id > -100.5", "id BETWEEN -90 AND -10", "id NOT BETWEEN -90 AND -10",
		"id IN (-1, NULL)", "(id < -390 OR allowed)", "-50 < id", "id < 99999999999999999999",
		"event_time >= '@'", "event_time < TIMESTAMP '@'", "event_time = TIMESTAMPTZ '@+00'", "event_time > '@+11:00'",
		"event_time > TIMESTAMP '@-11'", "event_time > '@'::DATE", "event_time > '@'::TIMESTAMP(0)",
		"event_time > now() - INTERVAL 9 DAY", "event_time >= current_date - INTERVAL '2 months'", "event_time > current_date - 20",
		"event_time < now() - INTERVAL 1 WEEK", "event_time > current_timestamp - INTERVAL '1 day 40 hours'",
	}
	shapes := []string{
		"SELECT id %s ORDER BY id", "SELECT id %s ORDER BY id DESC LIMIT 3", "SELECT * %s ORDER BY event_time DESC, id LIMIT 2 OFFSET 3",
		"SELECT count(*) %s LIMIT 1", "SELECT DISTINCT allowed %s ORDER BY 1 LIMIT 2", "SELECT object AS id %s ORDER BY id LIMIT 3",
		"SELECT id, count(*) OVER () %s ORDER BY id LIMIT 1", "SELECT id %s ORDER BY id LIMIT 2 PERCENT", "SELECT id %s ORDER BY principal, id LIMIT 3",
		"SELECT * REPLACE (-id AS id) %s ORDER BY id LIMIT 2",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2 * len(terms) {
		where := " a WHERE action = 'OLD' AND " + terms[i/2]
		if i%2 == 1 {
			where += " AND " + terms[random.IntN(len(terms))]
		}
		where, shape := strings.ReplaceAll(where, "@", moment), shapes[i/2%len(shapes)]
		if i%2 == 0 {
			shape = shapes[0]
		}
		sql := fmt.Sprintf(shape, "FROM system.access.audit"+where)
		got, want := s.Run(s.Admin, sql), s.Run(s.Admin, fmt.Sprintf(shape, "FROM (FROM system.access.audit)"+where))
		if got != want || strings.HasPrefix(got, "error") {
			t.Errorf("%s\n--- got\n%.300s\n--- want\n%.300s", sql, got, want)
		}
	}
}

func TestLog_NarrowingFollowsTheTimeZone(t *testing.T) {
	s := catalogtest.Start(t)
	fillAudit(t, s, 100, "1 hour")
	moment := s.Run(s.Admin, "SELECT event_time::TIMESTAMP FROM system.access.audit WHERE id = -50")
	session := query.Session{Principal: store.Principal{ID: store.AdminID}, TimeZone: "Asia/Tokyo"}
	result, err := s.Service.Queries().Run(t.Context(), session, "SELECT min(id) FROM system.access.audit WHERE event_time >= $1", moment)
	s.Must(err)
	defer result.Close()
	if !result.Next() || string(result.Row()) != "[-59]" {
		t.Errorf("got %s, want the row of nine hours earlier", result.Row())
	}
}

func TestLog_ALongOneIsNarrowedOrRefused(t *testing.T) {
	s := catalogtest.Start(t)
	fillAudit(t, s, 1_000_001, "1 second")
	for sql, want := range map[string]string{
		"SELECT count(*) FROM system.access.audit":                                                    "error: the query needs more than 1000000 rows of a log: narrow it",
		"SELECT object FROM system.access.audit WHERE action = 'OLD' ORDER BY id DESC LIMIT 2":        "1\n2",
		"SELECT id FROM system.access.audit WHERE object IN ('77', '78') AND reason LIKE '%'":         "-78\n-77",
		"SELECT count(*) > 3000 FROM system.access.audit WHERE event_time > now() - INTERVAL 1 HOUR":  "true",
		"SELECT count(*) > 30 FROM system.access.audit WHERE event_time > now() - INTERVAL '2 hours'": "true",
	} {
		if got := s.Run(s.Admin, sql); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", sql, got, want)
		}
	}
}

func TestAudit_IsKeptForAYear(t *testing.T) {
	s := catalogtest.Start(t)
	fillAudit(t, s, 20_000, "1 hour")
	s.Must(s.Store.ExpireRecords(t.Context()))
	if got, want := s.Run(s.Admin, "SELECT count(*), min(id) FROM system.access.audit WHERE action = 'OLD'"), "8759 | -8759"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
