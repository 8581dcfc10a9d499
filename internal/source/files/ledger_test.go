package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/source"
)

func TestPackedLedgerForgetsNoFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{"path": "in", "maxFilesPerTrigger": "400"})
	for i := range 1200 {
		r.land(fmt.Sprintf("in/old/%d.csv", i), fmt.Sprintf("id\n%d\n", i))
	}
	must(t, r.stream(1))
	must(t, r.stream(toTheEnd))
	if rows := strings.Count(r.take(), " | NULL"); rows != 1200 || len(r.ledger) != 1 {
		t.Fatalf("got %d rows and %d entries; want 1200 and 1", rows, len(r.ledger))
	}

	landed, away := filepath.Join(r.dir, "in/old"), filepath.Join(r.dir, "away")
	must(t, os.Rename(landed, away))
	r.land("in/new.csv", "id\n-1\n")
	must(t, r.stream(toTheEnd))
	stream, err := r.open(true)
	must(t, err)
	defer stream.Close()
	lost, err := stream.(source.Rereadable).LostHistory(t.Context())
	must(t, err)
	r.logf("%s", lost)
	r.want("-1 | NULL", "1200 of the files read are no longer at in")

	must(t, os.Rename(away, landed))
	r.land("in/old/1.csv", "id\n1\n")
	r.write("in/old/2.csv", os.O_APPEND, []byte("-2\n"))
	r.land("in/old/3.csv", "id\n-3\n")
	for range 2 {
		must(t, r.stream(toTheEnd))
	}
	r.want("warning: in/old/2.csv has grown since it was read; only the added lines are loaded",
		"warning: in/old/3.csv was overwritten, and its new content is not loaded; give it a new name, or set allowOverwrites => true", "-2 | NULL")
	if len(r.ledger) != 5 {
		t.Errorf("got %d entries; want the pack, the new file and the three that changed", len(r.ledger))
	}
}
