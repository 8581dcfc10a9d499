package duck_test

import (
	"fmt"
	"testing"

	"sluice/internal/duck"
)

func TestPrepared_SeesCurrentTablesAndVariables(t *testing.T) {
	ctx := t.Context()
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := duck.Connect(ctx, db)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, statement := range []string{"CREATE TEMP TABLE grown (x INT)", "INSERT INTO grown VALUES (0)"} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	// More rounds than statements are kept.
	for want := 1; want < 100; want++ {
		for change, query := range map[string]string{
			"SET VARIABLE v = %d": "SELECT getvariable('v')",
			"CREATE OR REPLACE TEMP TABLE replaced AS SELECT %d AS x": "SELECT x FROM replaced",
			"INSERT INTO grown VALUES (%d)":                           "SELECT max(x) FROM grown WHERE x > 0",
		} {
			var got int
			if _, err = conn.ExecContext(ctx, fmt.Sprintf(change, want)); err == nil {
				err = conn.QueryRowContext(ctx, query).Scan(&got)
			}
			if got != want || err != nil {
				t.Fatalf("%s = %d, %v; want %d", query, got, err, want)
			}
		}
	}
}
