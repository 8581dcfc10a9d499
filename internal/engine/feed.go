package engine

import (
	"context"
	"time"

	"sluice/internal/planner"
	"sluice/internal/source"
)

// feed supplies one input of a flow. Only the flow's lane calls it.
type feed interface {
	// look says what take would give, and consumes nothing.
	look(ctx context.Context) (outlook, error)
	// take gives a stream's next rows, or all rows of a batch input. It moves on
	// at once: a flow that then fails is given new feeds.
	take(ctx context.Context) (*source.Slice, error)
	// reach says how far the slices taken so far go.
	reach(ctx context.Context) reach
	close()
}

type outlook struct {
	// waitingFor, if not empty, is what must come before the input can be read.
	waitingFor string
	// briefly means that the step's own commit ends the wait.
	briefly bool
	// empty means that it waits because the source has never had a row.
	empty bool
	// fresh means that there is something which the flow has not seen.
	fresh bool
	// large means that waiting for more would not make the next slice larger.
	large bool
}

type reach struct {
	// behind means that the input is not at a point where all its parts are level.
	behind bool
	// exhausted means that a triggered run gets no more from it, as things stand.
	exhausted bool
	// asOf is the latest time up to which the input is known to be complete.
	asOf time.Time
}

// look opens the flow's feeds if need be, and looks at each.
func (f *flow) look(ctx context.Context) ([]outlook, error) {
	if err := f.openFeeds(ctx); err != nil {
		return nil, err
	}
	outlooks := make([]outlook, len(f.feeds))
	for i, feed := range f.feeds {
		var err error
		if outlooks[i], err = feed.look(ctx); err != nil {
			return nil, err
		}
	}
	return outlooks, nil
}

func (f *flow) openFeeds(ctx context.Context) error {
	for _, input := range f.Inputs[len(f.feeds):] {
		feed, err := f.openFeed(ctx, input)
		if err != nil {
			return err
		}
		f.feeds = append(f.feeds, feed)
	}
	return nil
}

func (f *flow) openFeed(ctx context.Context, input *planner.Input) (feed, error) {
	switch {
	case input.Source != nil:
		return f.openSource(ctx, input)
	case input.Stream:
		return f.openTableStream(input)
	case input.Own == nil:
		return f.newSnapshot(input, &foreignDataset{flow: f, input: input}), nil
	default:
		return f.newSnapshot(input, ownDataset{f, input}), nil
	}
}

func (f *flow) openSource(ctx context.Context, input *planner.Input) (feed, error) {
	r, err := f.newReader(ctx, input)
	if err != nil {
		return nil, err
	}
	if input.Stream {
		return r.openStream(ctx), nil
	}
	batch, err := input.Source.Kind.OpenBatch(ctx, r.env, r.options)
	if err != nil {
		r.close()
		return nil, r.redactor.Error(err)
	}
	return f.newSnapshot(input, &sourceBatch{reader: r, batch: batch}), nil
}

func (f *flow) closeFeeds() {
	for _, feed := range f.feeds {
		feed.close()
	}
	f.feeds = nil
}
