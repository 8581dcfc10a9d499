package store_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/stacktest"
	"sluice/internal/store"
)

// agedRecords has a row of each kind at each of some ages, in days.
const agedRecords = `
	CREATE TEMP VIEW ages AS SELECT age, now() - age * interval '1 day' AS at FROM unnest(ARRAY[366, 31, 8, 6]) age;
	CREATE TEMP VIEW p AS SELECT id FROM pipelines;
	INSERT INTO audit (at, principal, origin, action, object_type, object, allowed, reason, detail)
		SELECT at, '', '', '', '', '', true, '', age FROM ages;
	INSERT INTO events (pipeline_id, run_id, at, level, type, flow, message) SELECT id, 0, at, '', '', '', age FROM p, ages;
	INSERT INTO runs (pipeline_id, workflow_id, continuous, state, started_at) SELECT id, 'open', true, 'running', 'epoch' FROM p;
	INSERT INTO runs (pipeline_id, workflow_id, continuous, state, finished_at) SELECT id, age, false, 'failed', at FROM p, ages;
	INSERT INTO runs (pipeline_id, workflow_id, continuous, state, finished_at) SELECT id, 'last', false, 'failed', 'epoch' FROM p;
	INSERT INTO outbox (sink_id, state, origin, first_row, columns, payload, unsent, due_at)
		SELECT id, state, '', age, '[]', '', 1, at FROM datasets, ages, unnest(ARRAY['uncertain', 'parked', 'waiting']) state;
	INSERT INTO tokens (principal_id, hash, expires_at) SELECT 1, age::text::bytea, at FROM ages UNION ALL SELECT 1, 'lasting', NULL;
	INSERT INTO sessions (hash, principal_id, expires_at) VALUES ('ended', 1, now() - interval '1 minute'), ('live', 1, now() + interval '1 hour')`

func TestExpireRecords_KeepsEachKindForItsRetention(t *testing.T) {
	ctx, url := t.Context(), stacktest.Postgres(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	catalog, err := store.Open(ctx, url)
	check(err)
	defer catalog.Close()
	_, err = catalog.Deploy(ctx, store.Deployment{
		Name: "p", OwnerID: store.AdminID, Bundle: []byte("{}"), Datasets: []store.DeclaredDataset{{Name: "c.s.out", Kind: store.Sink}},
	})
	check(err)
	conn, err := pgx.Connect(ctx, url)
	check(err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, agedRecords)
	check(err)
	check(catalog.ExpireRecords(ctx))
	for query, want := range map[string]string{
		"detail FROM audit":     "31 6 8",
		"message FROM events":   "6 8",
		"workflow_id FROM runs": "6 8 last open",
		"state || ':' || count(*) FROM outbox GROUP BY state": "parked:4 uncertain:1 waiting:4",
		"encode(hash, 'escape') FROM tokens":                  "6 8 lasting",
		"encode(hash, 'escape') FROM sessions":                "live",
	} {
		var got string
		check(conn.QueryRow(ctx, "SELECT string_agg(v, ' ' ORDER BY v) FROM (SELECT "+query+") t(v)").Scan(&got))
		if got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}
