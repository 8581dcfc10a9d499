package store_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"sluice/internal/fault"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestOpen_MigratesOnceAndRefusesANewerCatalog(t *testing.T) {
	ctx, url := t.Context(), stacktest.Postgres(t)
	var processes errgroup.Group
	for range 6 {
		processes.Go(func() error {
			catalog, err := store.Open(ctx, url)
			if err == nil {
				defer catalog.Close()
				_, err = catalog.Incidents(ctx) // a late migration makes its table
			}
			return err
		})
	}
	if err := processes.Wait(); err != nil {
		t.Fatalf("starting together: %v", err)
	}

	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	var repeats int
	err = conn.QueryRow(ctx, `SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version`).Scan(&repeats)
	if err != nil || repeats != 0 {
		t.Fatalf("%d migrations ran twice: %v", repeats, err)
	}

	if _, err := conn.Exec(ctx, `INSERT INTO goose_db_version (version_id, is_applied) SELECT max(version_id) + 1, true FROM goose_db_version`); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(ctx, url); fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), "upgrade sluice") {
		t.Errorf("a newer catalog gave %v", err)
	}
}
