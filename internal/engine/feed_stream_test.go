package engine

import (
	"testing"
	"time"

	"sluice/internal/source"
)

func TestSourceStream_IsOnlyAsCurrentAsTheStartOfItsBacklog(t *testing.T) {
	s := &sourceStream{reader: &reader{flow: &flow{pass: &pass{continuous: true}, lane: &lane{}}}, permit: newSignal()}
	for i, read := range []struct {
		partial bool
		asOf    int64
	}{{false, 0}, {true, 0}, {true, 0}, {false, 1}, {false, 4}} {
		s.held = &arrival{slice: &source.Slice{Partial: read.partial}, at: time.Unix(int64(i), 0)}
		if _, err := s.take(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := s.reach(t.Context()).asOf.Unix(); got != read.asOf {
			t.Errorf("after read %d it is current as of read %d, want %d", i, got, read.asOf)
		}
	}
}
