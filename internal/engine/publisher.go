package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/store"
)

const (
	// idleMaintenance is how often a table that does not change is looked after.
	idleMaintenance = time.Hour
	// stopAllowance is for the last publication of a pass that was stopped. What
	// it leaves undone, the next pass does.
	stopAllowance = 2 * time.Second
	// parallelPublications overlap their waits for the disk and the network.
	parallelPublications = 4
)

// publisher keeps the Delta log of each table that a pass writes within the
// pipeline's publish_interval of the catalog, and has the lake tidy the table.
type publisher struct {
	pass    *pass
	tables  []*table
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (p *pass) startPublishing(ctx context.Context) *publisher {
	ctx, stop := context.WithCancel(ctx)
	pub := &publisher{pass: p, stop: stop}
	for i, dataset := range p.plan.Datasets {
		// A sink has nothing to publish, but the state of its flows must be tidied.
		if t := p.tables[dataset.Name]; t != nil && t.lane != nil && !t.rebuilding {
			pub.tables = append(pub.tables, t)
			t.changed.raise() // an earlier attempt may have stopped before publishing
			pub.running.Go(func() { pub.follow(ctx, t, float64(i+1)/float64(len(p.plan.Datasets))) })
		}
	}
	return pub
}

// follow publishes a table at its own phase, from 0 to 1, of each period, so that
// the tables' merges do not all compete with the same step.
func (pub *publisher) follow(ctx context.Context, t *table, phase float64) {
	// The rest of the interval is for the publication itself.
	period := pub.pass.plan.PublishInterval * 4 / 5
	start := time.Now().Add(time.Duration(float64(period) * (phase - 1)))
	for reported := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period - time.Since(start)%period):
		}
		select {
		case <-ctx.Done():
			return
		case <-t.changed:
		case <-time.After(idleMaintenance):
		}
		err := pub.publish(ctx, t)
		if err == nil || ctx.Err() != nil {
			reported = ""
			continue
		}
		t.changed.raise()
		if !errors.Is(err, store.ErrConflict) && err.Error() != reported {
			reported = err.Error()
			t.lane.log(store.Event{Level: store.Warn, Type: "publication", Message: reported})
		}
	}
}

func (pub *publisher) publish(ctx context.Context, t *table) error {
	t.rewriting.Lock()
	defer t.lane.wake.raise()
	defer t.rewriting.Unlock()
	return pub.pass.publish(ctx, t.dataset)
}

func (u *update) publish(ctx context.Context, dataset store.Dataset) error {
	if err := u.Lake.Publish(ctx, u.db, dataset); err != nil {
		return err
	}
	return u.Lake.Maintain(ctx, u.db, dataset)
}

// finish publishes all that the pass has committed.
func (pub *publisher) finish(ctx context.Context) error {
	pub.stop()
	pub.running.Wait()
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), stopAllowance)
		defer cancel()
	}
	var group errgroup.Group
	group.SetLimit(parallelPublications)
	for _, t := range pub.tables {
		group.Go(func() error { return pub.publish(ctx, t) })
	}
	return group.Wait()
}
