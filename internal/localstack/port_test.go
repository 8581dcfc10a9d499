package localstack

import "testing"

func TestListenAgain_KeepsAPortThatItFellBackTo(t *testing.T) {
	other, err := Listen()
	must(t, err)
	dir, usual := t.TempDir(), portOf(other)
	first, err := vacate(ListenAgain(dir, usual))
	must(t, err)
	must(t, other.Close())
	second, err := vacate(ListenAgain(dir, usual))
	must(t, err)
	if first == usual || second != first {
		t.Errorf("with the usual port %d taken and then free, got %d and then %d", usual, first, second)
	}
}
