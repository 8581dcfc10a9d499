package engine_test

import (
	"fmt"
	"testing"

	"sluice/internal/store"
)

func TestBusyFlowLetsAnotherMergeIntoItsTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", `
		CREATE STREAMING TABLE latest;
		CREATE FLOW busy AS AUTO CDC INTO latest
		FROM STREAM read_files('./busy', format => 'csv', maxFilesPerTrigger => 1) KEYS (k) SEQUENCE BY s;
		CREATE FLOW quiet AS AUTO CDC INTO latest
		FROM STREAM read_files('./quiet', format => 'csv') KEYS (k) SEQUENCE BY s;`)
	for i := range 4 {
		w.write(fmt.Sprintf("busy/%d.csv", i), fmt.Sprintf("k,s\nbusy%d,1\n", i))
	}
	w.write("quiet/a.csv", "k,s\nquiet,1\n")
	w.ok(w.run("", store.Run{}))
	if got := must(w.query("SELECT k FROM latest AT (VERSION => 2)"))(t); got != "busy0\nquiet\n" {
		t.Errorf("after two commits the table held:\n%s", got)
	}
}
