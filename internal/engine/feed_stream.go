package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"sluice/internal/source"
)

// sourceStream reads a source on a goroutine of its own, so that a slow one holds
// up only its flow, and a backlog's next slice is read while this one is processed.
type sourceStream struct {
	*reader
	stream source.Stream
	crew   *crew
	// The goroutine takes a permit before each read, and sends what it gets.
	permit   signal
	arrivals chan arrival
	stop     context.CancelFunc
	running  sync.WaitGroup

	// held has arrived and is not taken yet.
	held   *arrival
	shape  source.Shape
	unseen string
	known  bool
	at     reach
	// backlogAt is when the first of the partial slices just taken was read. The source
	// fixed their end then, so the last of them is no more current than that.
	backlogAt time.Time
}

// arrival is the outcome of one read. Without a slice or a round, nothing was there.
type arrival struct {
	slice *source.Slice
	// round gives the slice once it is joined.
	round *round
	shape source.Shape
	// unseen says why there is no shape.
	unseen string
	ended  bool
	at     time.Time
	err    error
}

func (r *reader) openStream(ctx context.Context) *sourceStream {
	// The goroutine outlives the step that opens the feed.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &sourceStream{reader: r, crew: r.flow.newCrew(), permit: newSignal(), arrivals: make(chan arrival, 1), stop: stop, at: reach{behind: r.flow.behind}}
	start := r.start()
	s.running.Go(func() { s.read(ctx, start) })
	return s
}

func (s *sourceStream) read(ctx context.Context, start source.Start) {
	stream, err := s.open(ctx, start)
	next := arrival{err: err}
	if err == nil {
		s.stream, next = stream, s.readNext(ctx, stream)
	}
	for {
		s.arrivals <- next
		s.flow.lane.wake.raise()
		if next.err != nil || next.ended {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.permit:
			next = s.readNext(ctx, stream)
		}
	}
}

func (s *sourceStream) readNext(ctx context.Context, stream source.Stream) arrival {
	next := arrival{at: time.Now()}
	if next.round, next.err = s.crew.read(ctx, stream); errors.Is(next.err, source.ErrUndivided) {
		next.slice, next.err = stream.Next(ctx)
	}
	if errors.Is(next.err, io.EOF) {
		next.ended, next.err = true, nil
	}
	switch {
	case next.err != nil, next.round != nil:
	case next.slice != nil && len(next.slice.Columns) > 0:
		next.shape = next.slice.Shape
	default:
		next.shape, next.err = stream.Shape(ctx)
		if why, ok := errors.AsType[source.Unseen](next.err); ok {
			next.unseen, next.err = string(why), nil
		}
	}
	return next
}

// receive takes in the next arrival. A triggered run waits for it, so that its
// steps do not depend on timing.
func (s *sourceStream) receive(ctx context.Context) {
	if s.held != nil || s.at.exhausted || s.flow.pass.continuous && len(s.arrivals) == 0 {
		return
	}
	select {
	case <-ctx.Done():
		s.held = &arrival{err: ctx.Err()}
	case next := <-s.arrivals:
		s.shape, s.unseen, s.known = next.shape, next.unseen, true
		if next.slice != nil || next.round != nil || next.err != nil {
			s.held = &next
			return
		}
		s.at, s.backlogAt = reach{exhausted: next.ended, asOf: next.at}, time.Time{}
		s.permit.raise()
	}
}

func (s *sourceStream) look(ctx context.Context) (outlook, error) {
	s.receive(ctx)
	switch {
	case s.held != nil && s.held.err != nil:
		return outlook{}, s.redactor.Error(s.held.err)
	case !s.known:
		return outlook{waitingFor: s.input.String() + " to answer"}, nil
	case s.held == nil && s.unseen != "":
		return outlook{waitingFor: "input to show the columns of " + s.input.String() + ": " + s.unseen, empty: true}, nil
	default:
		return outlook{fresh: s.held != nil, large: true}, nil
	}
}

func (s *sourceStream) take(context.Context) (*source.Slice, error) {
	if s.held == nil {
		return &source.Slice{Shape: s.shape}, nil
	}
	slice, lane := s.held.slice, s.flow.lane
	slice.Shape = s.shape
	s.backlogAt = cmp.Or(s.backlogAt, s.held.at)
	if s.at.behind = slice.Partial; !slice.Partial {
		s.at.asOf, s.backlogAt = s.backlogAt, time.Time{}
	}
	s.held = nil
	s.crew.keepAhead(lane.clock)
	// A stream that has caught up reads after the commit, and so gets all that
	// came meanwhile; reading ahead would make that wait a step longer.
	readAhead := slice.Partial || !s.flow.pass.continuous
	if readAhead {
		s.permit.raise()
	}
	lane.afterCommit = append(lane.afterCommit, func() {
		if s.flow.failure != nil { // the flow failed, so the commit left its position alone
			return
		}
		s.stream.Committed(slice.Position)
		if !readAhead {
			s.permit.raise()
		}
	})
	return slice, nil
}

func (s *sourceStream) reach(ctx context.Context) reach {
	// Seeing the end now lets what waits for it join the same commit.
	if !s.flow.pass.continuous && !s.at.behind {
		s.receive(ctx)
	}
	return s.at
}

func (s *sourceStream) close() {
	s.stop()
	s.running.Wait()
	s.crew.close()
	if s.held == nil && len(s.arrivals) > 0 {
		next := <-s.arrivals
		s.held = &next
	}
	if s.held != nil && s.held.slice != nil && s.held.slice.Release != nil {
		s.held.slice.Release()
	}
	if s.stream != nil {
		_ = s.stream.Close() // a source keeps nothing that a failure here could lose
	}
	s.reader.close()
}
