package query_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/catalog"
	"sluice/catalog/catalogtest"
	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

const endless = "SELECT count(*) FROM range(1000000000000) t(i) WHERE hash(i) = 0"

var admin = query.Session{Principal: store.Principal{ID: store.AdminID}}

func limited(t *testing.T, limits query.Limits) *catalogtest.Stack {
	t.Parallel()
	return catalogtest.Start(t, func(c *catalog.Config) { c.Limits = limits })
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.300q, want it to contain %q", got, want)
	}
}

func run(t *testing.T, s *catalogtest.Stack, session query.Session, sql string, parameters ...any) string {
	t.Helper()
	result, err := s.Service.Queries().Run(t.Context(), session, sql, parameters...)
	if err != nil {
		return err.Error()
	}
	defer result.Close()
	var rows string
	for result.Next() {
		rows += string(result.Row())
	}
	s.Must(result.Err())
	return rows
}

func TestRun_StopsAtTheTimeLimit(t *testing.T) {
	s := limited(t, query.Limits{Timeout: time.Second})
	if _, err := s.Service.Queries().Run(t.Context(), admin, endless); !errors.Is(err, query.ErrTimeout) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestRun_StopsAtTheMemoryLimit(t *testing.T) {
	s := limited(t, query.Limits{MemoryBytes: 64 << 20})
	for _, sql := range []string{
		"SELECT len(list(i::VARCHAR)) FROM range(100000000) t(i)",
		"SELECT length(repeat(i::VARCHAR, 900000000)) FROM range(2) t(i)", // which DuckDB does not count
	} {
		contains(t, s.Run(s.Admin, sql), "stopped at its memory limit of 64 MiB")
		contains(t, s.Run(s.Admin, "SELECT 6 * 7"), "42")
	}
}

func TestRun_OthersGoOnBesideRunaways(t *testing.T) {
	s := limited(t, query.Limits{Processes: 2})
	ctx, cancel := context.WithCancel(t.Context())
	// This result is far larger than memory, and is never read to its end.
	stalled, err := s.Service.Queries().Run(ctx, admin, "SELECT i, repeat('x', 100) FROM range(1000000000000) t(i)")
	s.Must(err)
	defer stalled.Close()
	waiting := make(chan error)
	go func() {
		_, err := s.Service.Queries().Run(ctx, admin, endless)
		waiting <- err
	}()
	contains(t, s.Run(s.User("other"), "SELECT 6 * 7"), "42")
	cancel()
	if err := <-waiting; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	contains(t, s.Run(s.Admin, "SELECT 6 * 7"), "42")
	for stalled.Next() {
	}
	if !errors.Is(stalled.Err(), context.Canceled) {
		t.Errorf("a cancelled result ended with %v", stalled.Err())
	}
}

func TestRun_ServesManyReaders(t *testing.T) {
	s := limited(t, query.Limits{Processes: 4})
	s.Shop()
	north := s.User("north", "north_team")
	var readers sync.WaitGroup
	for i := range 50 {
		readers.Go(func() {
			contains(t, s.Run(north, "SELECT sum(id) + $1, current_user FROM shop.gold.sales_north", i), fmt.Sprint(3+i, " | north"))
		})
	}
	readers.Wait()
}

func TestRun_KeepsOrderAndReportsALateFailure(t *testing.T) {
	s := limited(t, query.Limits{})
	result, err := s.Service.Queries().Run(t.Context(), admin, "SELECT i FROM range(300000) t(i) ORDER BY i DESC")
	s.Must(err)
	next := 299999
	for ; result.Next() && string(result.Row()) == fmt.Sprintf("[%d]", next); next-- {
	}
	if next != -1 || result.Err() != nil {
		t.Errorf("stopped at %d with %s, %v", next, result.Row(), result.Err())
	}
	got := s.Run(s.Admin, "SELECT CASE WHEN i < 20000 THEN repeat('x', 1000) ELSE error('late') END FROM range(20001) t(i)")
	contains(t, got, "x\nerror: Invalid Input Error: late")
}

func TestRun_BindsParameters(t *testing.T) {
	s := limited(t, query.Limits{})
	s.Shop()
	session := admin
	session.Path = guard.Path{Catalog: "shop", Schema: "gold"}
	at := time.Date(2025, 1, 1, 5, 30, 0, 0, time.FixedZone("", 19800))
	contains(t, run(t, s, session, "SELECT $1, $2, $3, $4, $5, $6, 1-$7", nil, true, 0.5, "'; --\x00", []byte{0, 'a'}, at, int64(-2)),
		`[null,true,0.5,"'; --\u0000","\\x00a","2025-01-01 00:00:00+00",3]`)
	contains(t, run(t, s, session, "SELECT id, current_database() FROM gold.sales_north WHERE day > ? LIMIT ?", "2025-01-01", "5"), `[2,"shop"]`)
	contains(t, run(t, s, session, "SELECT line FROM quarantine($1)", "silver.classified_sales"), `[9]`)
	contains(t, run(t, s, session, "SELECT $1, $2", "a"), "takes 2 parameters but was given 1")

	described, err := s.Service.Queries().Describe(t.Context(), session,
		"SELECT amount, (SELECT 1 FROM sales_south), error('not run') AS e, $3 AS p FROM sales_north WHERE id = $1 AND day = $2")
	s.Must(err)
	contains(t, fmt.Sprint(described), "{[BIGINT DATE VARCHAR] [{amount DECIMAL(10,2)} {(SELECT 1 FROM sales_south) INTEGER} {e ")
}

func TestSession_TakesADoorsRelationsAndDialect(t *testing.T) {
	s := limited(t, query.Limits{})
	session := admin
	session.System = func(_ context.Context, reader *access.Judge, name []string) (string, error) {
		return map[string]string{"door.me": "SELECT '" + reader.Name + "' AS name"}[strings.Join(name, ".")], nil
	}
	session.Rewrite = func(_ context.Context, _ *access.Judge, _ guard.Parser, tree *sqltree.Node) error {
		for n := range tree.Walk() {
			if n.Class() == "FUNCTION" && n.Name()[0] == "shout" {
				n.SetName("upper")
			}
		}
		return nil
	}
	contains(t, run(t, s, session, "SELECT shout(door.me.name) FROM door.me"), `["ADMIN"]`)
	contains(t, run(t, s, session, "FROM door.other"), "not found")
}

// The door's trusted SQL stands in for a hole in the allow-list.
func TestChild_IsLockedDown(t *testing.T) {
	s := limited(t, query.Limits{})
	outside := filepath.Join(t.TempDir(), "outside.txt")
	s.Must(os.WriteFile(outside, []byte("content"), 0o600))
	for sql, want := range map[string]string{
		"FROM read_text(" + duck.String(outside) + ")": "disabled by configuration",
		"SELECT current_setting('lock_configuration')": "[true]",
	} {
		session := admin
		session.System = func(context.Context, *access.Judge, []string) (string, error) { return sql, nil }
		contains(t, run(t, s, session, "FROM anything"), want)
	}
}

func TestSplit(t *testing.T) {
	got := query.Split(`SELECT ';', e'\';', $a$;$a$, ";" /* ; /* ; */ ; */ x;; -- ;` + "\nSHOW TABLES")
	if want := `["SELECT ';', e'\\';', $a$;$a$, \";\" /* ; /* ; */ ; */ x" "SHOW TABLES"]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
