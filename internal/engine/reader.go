package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"sluice/internal/option"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/secret"
	"sluice/internal/source"
	"sluice/internal/store"
)

// reader is what a flow needs to open one of its source calls.
type reader struct {
	flow     *flow
	flowID   int64
	input    *planner.Input
	env      source.Env
	options  option.Values
	redactor secret.Redactor
}

func (f *flow) newReader(ctx context.Context, input *planner.Input) (_ *reader, err error) {
	permit := func(ctx context.Context) error { return f.pass.permitSource(ctx, f.pass.owner(), input.Source) }
	if err := f.pass.permits.require(ctx, f.Name+" reads "+input.Key, permit); err != nil {
		return nil, err
	}
	r := &reader{flow: f, flowID: f.stored.ID, input: input}
	if r.options, r.redactor, err = f.pass.Secrets.Resolve(ctx, input.Source.Options); err != nil {
		return nil, err
	}
	r.env = source.Env{
		DB:       f.pass.db,
		Name:     sourceName(f.pass.readers.Add(1)),
		Identity: fmt.Sprintf("s%.12x", sha256.Sum256([]byte(f.stored.Identity+input.Key))),
		Warn:     func(message string) { f.warn(r.redactor.Text(message)) },
		Once:     f.Kind == planner.AppendOnce,
	}
	r.env.ScratchDir, err = os.MkdirTemp(f.pass.scratch, "source")
	return r, err
}

func sourceName(n int64) string { return fmt.Sprintf("%ssource_%d", schema.InternalPrefix, n) }

// open opens the stream. If it will keep something in its system, the catalog
// learns of that first.
func (r *reader) open(ctx context.Context, start source.Start) (source.Stream, error) {
	call := r.input.Source
	stream, err := call.Kind.OpenStream(ctx, r.env, r.options, start)
	if _, holds := stream.(source.Discarder); err != nil || !holds {
		return stream, err
	}
	err = r.flow.pass.Store.Hold(ctx, r.flowID, store.Holding{Identity: r.env.Identity, Source: call.Kind.Name, Options: call.Options})
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

// start is where the flow's checkpoint has the input.
func (r *reader) start() source.Start {
	return source.Start{
		Position: slices.Clone(r.flow.checkpoint.Positions[r.input.Key]),
		Bounded:  !r.flow.pass.continuous,
		Ledger: func(ctx context.Context, visit func(source.Entry)) error {
			return r.flow.pass.Store.Ledger(ctx, r.flowID, r.input.Key, func(key, version string) {
				visit(source.Entry{Key: key, Version: version})
			})
		},
	}
}

func (r *reader) close() {
	_ = os.RemoveAll(r.env.ScratchDir) // or else the update does
}
