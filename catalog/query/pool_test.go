package query

import "testing"

func TestPool_ReusesAProcessOfTheSamePriorityUntilItIsOld(t *testing.T) {
	p, err := newPool(nil, Limits{Processes: 4, MemoryBytes: DefaultMemoryBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	use := func(background bool) *process {
		child, err := p.take(background)
		if err != nil {
			t.Fatal(err)
		}
		p.put(child)
		return child
	}
	first := use(false)
	if use(true) == first {
		t.Error("a background query got a foreground process")
	}
	if use(false) != first {
		t.Error("a young process was not used again")
	}
	first.started = first.started.Add(-maxAge)
	if use(false); first.alive() || use(false) == first {
		t.Error("an old process was kept after its query")
	}
}
