package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/fault"
	"sluice/internal/outbox"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

// delivery sends what a pass's flows queue for one sink.
type delivery struct {
	sender     sink.Sender
	dispatcher *outbox.Dispatcher
}

// openDelivery readies the flow's sink, so that one which could never send fails
// the flow before it queues anything.
func (f *flow) openDelivery(ctx context.Context) error {
	if f.target == nil || f.Target.Sink == nil || f.target.delivery != nil || f.target.rebuilding {
		return nil
	}
	p, declared := f.pass, f.Target.Sink
	permit := func(ctx context.Context) error { return p.permitSink(ctx, p.owner(), declared) }
	if err := p.permits.require(ctx, f.Target.Name, permit); err != nil {
		return err
	}
	options, redactor, err := p.Secrets.Resolve(ctx, declared.Options)
	if err != nil {
		return err
	}
	sender, err := declared.Kind.Open(options, p.plan.File)
	if err != nil {
		return redactor.Error(err)
	}
	f.target.delivery = &delivery{sender, outbox.NewDispatcher(outbox.Config{
		Store: p.Store, Lease: p.watcher.lease, Sink: f.target.dataset, Sender: sender, Redactor: redactor, Warn: f.warn,
	})}
	p.courier.start(f.target.delivery, f.warn)
	return nil
}

// deliver queues rows in the step's commit. Those of a rebuild have been sent before.
func (x *execution) deliver(ctx context.Context, rows string, columns schema.Columns) error {
	if x.target.rebuilding {
		return nil
	}
	batches, count, err := outbox.Stage(ctx, x.lane.conn, x.target.dataset.ID, rows, columns)
	if count > 0 {
		x.counters.Written = count
		x.lane.commit.Outbox = append(x.lane.commit.Outbox, batches...)
		x.lane.afterCommit = append(x.lane.afterCommit, x.target.delivery.dispatcher.Wake)
	}
	return err
}

// courier runs a pass's dispatchers beside its steps.
type courier struct {
	ctx     context.Context
	stop    context.CancelFunc
	running errgroup.Group
}

func newCourier(ctx context.Context) *courier {
	c := &courier{}
	c.ctx, c.stop = context.WithCancel(ctx)
	return c
}

func (c *courier) start(d *delivery, warn func(string)) {
	c.running.Go(func() error {
		for {
			err := d.dispatcher.Run(c.ctx)
			if c.ctx.Err() != nil || fault.ClassOf(err) != fault.Passing {
				return err
			}
			warn("sending stopped, and starts again: " + err.Error())
			time.Sleep(firstRetry)
		}
	})
}

// finishDelivering stops the dispatchers, having sent what can be sent if drain is set.
func (p *pass) finishDelivering(ctx context.Context, drain bool) error {
	p.courier.stop()
	errs := []error{p.courier.running.Wait()}
	for _, t := range p.tables {
		if t.delivery == nil {
			continue
		}
		if drain {
			report, err := t.delivery.dispatcher.Drain(ctx)
			if problem := report.Problem(); problem != "" {
				t.writers[0].warn(problem)
			}
			errs = append(errs, err, p.Store.Log(ctx, p.pipeline.ID, t.lane.takeEvents()...))
		}
		t.delivery.sender.Close()
	}
	return errors.Join(errs...)
}
