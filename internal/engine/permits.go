package engine

import (
	"context"

	"sluice/internal/option"
	"sluice/internal/planner"
	"sluice/internal/store"
)

// A pipeline may do only what its owner may. Each of these is asked at deploy, for
// an early answer, and again by the worker, because grants change.

func (e *Engine) permitSource(ctx context.Context, owner store.Principal, call *planner.Source) error {
	if path := call.Path(); path != "" {
		if err := e.Access.RequireFiles(ctx, owner, path); err != nil {
			return err
		}
	}
	var addresses []string
	if call.Kind.Addresses != nil {
		addresses = call.Kind.Addresses(call.Options)
	}
	return e.permitConnection(ctx, owner, call.Options, addresses)
}

func (e *Engine) permitSink(ctx context.Context, owner store.Principal, sink *planner.Sink) error {
	return e.permitConnection(ctx, owner, sink.Options, sink.Kind.Addresses(sink.Options))
}

func (e *Engine) permitConnection(ctx context.Context, owner store.Principal, options option.Checked, addresses []string) error {
	for _, ref := range options.Secrets {
		if err := e.Access.RequireSecrets(ctx, owner, ref.Scope); err != nil {
			return err
		}
	}
	for _, address := range addresses {
		if err := e.Access.RequireAddress(ctx, owner, address); err != nil {
			return err
		}
	}
	return nil
}

func datasetRefs(plan *planner.Plan) []store.Ref {
	refs := make([]store.Ref, len(plan.Datasets))
	for i, dataset := range plan.Datasets {
		refs[i] = store.DatasetClass.Named(dataset.Name)
	}
	return refs
}
