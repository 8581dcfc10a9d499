package engine

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/source"
	"sluice/internal/store"
)

// Tidy removes what dropped and rebuilt tables have left behind, in the warehouse
// and in their sources, and whatever is past retention that no run sees to. Any
// number of workers may call it at any time.
func (e *Engine) Tidy(ctx context.Context) error {
	return errors.Join(e.discardHoldings(ctx), e.Store.ExpireRecords(ctx), e.Lake.Sweep(ctx), e.Lake.VacuumNeglected(ctx))
}

func (e *Engine) discardHoldings(ctx context.Context) error {
	stale, err := e.Store.StaleHoldings(ctx)
	errs := []error{err}
	for _, holding := range stale {
		if err := e.discard(ctx, holding); err != nil {
			errs = append(errs, fmt.Errorf("remove what %s keeps for a table that is gone: %w", holding.Source, err))
		}
	}
	return errors.Join(errs...)
}

func (e *Engine) discard(ctx context.Context, holding store.Holding) error {
	kind, err := planner.SourceKind(holding.Source)
	if err != nil {
		return err
	}
	options, redactor, err := e.Secrets.Resolve(ctx, holding.Options)
	if err != nil {
		return err
	}
	dry, err := openDryRun(ctx, project.Bundle{})
	if err != nil {
		return err
	}
	defer dry.close()
	env, err := dry.env()
	if err != nil {
		return err
	}
	env.Identity = holding.Identity
	stream, err := kind.OpenStream(ctx, env, options, source.Start{Bounded: true})
	if err != nil {
		return redactor.Error(err)
	}
	defer stream.Close()
	if discarder, ok := stream.(source.Discarder); ok {
		if err := discarder.Discard(ctx); err != nil {
			return redactor.Error(err)
		}
	}
	return e.Store.ForgetHolding(ctx, holding.Identity)
}
