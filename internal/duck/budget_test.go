package duck_test

import (
	"database/sql"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"sluice/internal/duck"
)

func TestBudget_DividesMemoryAmongOpenInstances(t *testing.T) {
	budget := duck.Budget{ProcessBytes: 1500 << 20, InstanceBytes: 800 << 20}
	var open []*sql.DB
	want := func(limit string) {
		t.Helper()
		for _, db := range open {
			var got string
			if err := db.QueryRow("SELECT current_setting('memory_limit')").Scan(&got); err != nil || got != limit {
				t.Errorf("one of %d instances has %s, %v; want %s", len(open), got, err, limit)
			}
		}
	}
	limits := []string{"800.0 MiB", "450.0 MiB", "300.0 MiB", "256.0 MiB"}
	for _, limit := range limits {
		db, err := budget.Open(t.Context(), duck.Config{})
		if err != nil {
			t.Fatal(err)
		}
		open = append(open, db)
		want(limit)
	}
	for len(open) > 0 {
		want(limits[len(open)-1])
		if err := budget.Close(open[0]); err != nil {
			t.Fatal(err)
		}
		open = open[1:]
	}
}

func TestBudget_HiredThreadsLeaveAndComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := duck.Budget{ProcessBytes: 4 << 30}
		db, err := budget.Open(t.Context(), duck.Config{})
		if err != nil {
			t.Fatal(err)
		}
		defer budget.Close(db)
		threads := func() (n int) {
			if err := db.QueryRow("SELECT current_setting('threads')").Scan(&n); err != nil {
				t.Fatal(err)
			}
			return n
		}
		all := threads()
		for range 2 {
			short, long := budget.Hire(db), budget.Hire(db)
			short()
			if time.Sleep(time.Minute); threads() != all {
				t.Errorf("it has %d threads while hired, want %d", threads(), all)
			}
			long()
			if time.Sleep(time.Minute); threads() != 1 {
				t.Errorf("it has %d threads at rest", threads())
			}
		}
	})
}

func TestBudget_LimitsTheHeapToWhatInstancesLeave(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, c := range []struct{ processMiB, heapMiB int64 }{{1000, 400}, {2000, 400}, {10, 170}} { // it is never raised
		budget := duck.Budget{ProcessBytes: c.processMiB << 20}
		if err := budget.LimitHeap(); err != nil {
			t.Fatal(err)
		}
		if got := debug.SetMemoryLimit(-1) >> 20; got != c.heapMiB {
			t.Errorf("with %d MiB the heap may have %d, want %d", c.processMiB, got, c.heapMiB)
		}
	}
}
