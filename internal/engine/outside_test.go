package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/localstack/mailcatcher"
	"sluice/internal/option"
	"sluice/internal/stacktest"
	"sluice/internal/stacktest/kafkatest"
	"sluice/internal/store"
)

func (w *world) expect(statement, want string) {
	w.t.Helper()
	if got := must(w.query(statement))(w.t); got != want {
		w.t.Fatalf("%s:\n%s--- want\n%s", statement, got, want)
	}
}

func (w *world) expectError(err error, parts ...string) {
	w.t.Helper()
	if got, ok := failsWith(err, strings.Join(parts, "\n")); !ok {
		w.t.Fatalf("got %s; want an error with %q", got, parts)
	}
}

func (w *world) putSecret(key, value string) {
	w.ok(w.Secrets.Put(w.t.Context(), admin.ID, option.SecretRef{Scope: "test", Key: key}, value))
}

func TestSink_RestartsAndFullRefreshResendNothing(t *testing.T) {
	t.Parallel()
	w, inbox, brokers := newWorld(t), t.TempDir(), kafkatest.Start(t)
	server := must(mailcatcher.Start(inbox))(t)
	defer server.Stop()
	subjects := func() (string, error) {
		mails, err := mailcatcher.List(inbox)
		var subjects []string
		for _, mail := range mails {
			subjects = append(subjects, mail.Subject)
		}
		slices.Sort(subjects)
		return strings.Join(subjects, " "), err
	}
	w.putSecret("smtp", "smtp://"+server.Address)
	w.write("mail.html", "<p>{{.id}}</p>")
	w.write("p.sql", fmt.Sprintf(`
		CREATE OR REFRESH STREAMING TABLE alerts AS
		SELECT CAST(value AS STRING) AS id FROM STREAM read_kafka(bootstrapServers => '%s', subscribe => 'alerts');
		CREATE SINK mail TYPE email OPTIONS (server => secret('test', 'smtp'), from => 'a@example.com', to => 'b@example.com',
			subject => '{{.id}}', template => 'mail.html', key => 'id');
		CREATE FLOW notify AS INSERT INTO mail BY NAME SELECT * FROM STREAM alerts;`, brokers))

	kafkatest.Produce(t, brokers, "alerts", "a", "b")
	stop := w.stream("")
	w.eventually("a b", subjects)
	_ = stop() // with context.Canceled

	kafkatest.Produce(t, brokers, "alerts", "c")
	w.ok(w.run("", store.Run{}))
	// This one arrives while nothing runs, so the rebuild is the first to read it.
	kafkatest.Produce(t, brokers, "alerts", "d")
	w.ok(w.run("", store.Run{Refresh: &store.Refresh{Full: true}}))
	kafkatest.Produce(t, brokers, "alerts", "e")
	w.ok(w.run("", store.Run{}))

	w.expect("FROM alerts", "a\nb\nc\nd\ne\n")
	if got := must(subjects())(t); got != "a b c d e" {
		t.Errorf("mails: %s", got)
	}
}

func TestPostgresLog_SlotsLastAsLongAsTheirTable(t *testing.T) {
	t.Parallel()
	w, ctx, url := newWorld(t), t.Context(), stacktest.Postgres(t)
	db := must(pgx.Connect(ctx, url))(t)
	defer db.Close(ctx)
	slots := func() []string {
		rows, _ := db.Query(ctx, `SELECT slot_name FROM pg_replication_slots WHERE database = current_database()`)
		return must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)
	}
	must(db.Exec(ctx, `CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a'), (2, 'b')`))(t)
	w.putSecret("db", url)
	w.write("p.sql", `
		CREATE OR REFRESH STREAMING TABLE items;
		CREATE FLOW copy AS AUTO CDC INTO items
		FROM STREAM read_postgres(connection => secret('test', 'db'), table => 'public.items', method => 'log')
		KEYS (id) APPLY AS DELETE WHEN _change_type = 'delete' APPLY AS TRUNCATE WHEN _change_type = 'truncate'
		SEQUENCE BY _sequence COLUMNS * EXCEPT (_change_type, _sequence);`)
	w.ok(w.run("", store.Run{}))
	must(db.Exec(ctx, `UPDATE items SET id = 3 WHERE id = 1; ALTER TABLE items ADD size int; INSERT INTO items VALUES (4, 'd', 9)`))(t)
	w.ok(w.run("", store.Run{}))
	const want = "2 | b | NULL\n3 | a | NULL\n4 | d | 9\n"
	w.expect("FROM items", want)

	w.ok(w.Tidy(ctx))
	before := slots()
	w.ok(w.run("", store.Run{Refresh: &store.Refresh{Full: true}}))
	w.expect("FROM items", want)
	if after := slots(); len(before) != 1 || len(after) != 1 || before[0] == after[0] {
		t.Fatalf("slots %v became %v; want one, and then another", before, after)
	}

	dataset := must(w.Store.Dataset(ctx, "c.s.items"))(t)
	w.ok(w.Store.Transact(ctx, func(q store.Queries) error { return q.Drop(ctx, dataset.Object) }))
	w.ok(w.Tidy(ctx))
	if left := slots(); len(left) > 0 {
		t.Errorf("slots %v outlived their table", left)
	}
}

func TestSecrets_StayOutOfErrorsAndTheEventLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.putSecret("db", strings.Replace(stacktest.Postgres(t), "@", "hunter2@", 1))
	w.write("p.sql", `CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT * FROM read_postgres(connection => secret('test', 'db'), table => 't')`)
	err := w.run("", store.Run{})
	w.expectError(err, "flow s.v", "password")
	if log := must(w.query("SELECT message FROM event_log('test')"))(t); strings.Contains(log+w.progress()+err.Error(), "hunter2") {
		t.Errorf("the password shows in %v or in\n%s", err, log)
	}
}
