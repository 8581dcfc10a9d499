package duck_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/duck"
)

// With DuckDB's background writers, one of a few hundred of these never returns.
func TestOpen_AFailedCopyReturns(t *testing.T) {
	db, err := duck.Open(t.Context(), duck.Config{Threads: 2})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var writers int
	if err := db.QueryRow("SELECT current_setting('async_threads')").Scan(&writers); err != nil || writers != 0 {
		t.Fatalf("got %d background writers, %v", writers, err)
	}
	path := filepath.Join(t.TempDir(), "out.parquet")
	for range 100 {
		_, err := db.Exec("COPY (SELECT if(i < 50000, i, error('bad row')) FROM range(60000) t(i)) TO $1 (ROW_GROUP_SIZE 16384, USE_TMP_FILE false)", path)
		if err == nil || !strings.Contains(err.Error(), "bad row") {
			t.Fatalf("got %v, want the query's error", err)
		}
	}
}
