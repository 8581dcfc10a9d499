package server

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/sdk/client"

	"sluice/internal/blob"
	"sluice/internal/engine"
	"sluice/internal/health"
	"sluice/internal/incident"
)

// readyMarker is an object to look for, as a missing folder or prefix lists as an empty one.
const readyMarker = "_sluice/ready"

// dataChecks try the catalog database and the warehouse.
func (i installation) dataChecks(ctx context.Context, e *engine.Engine) ([]health.Check, error) {
	warehouse, err := blob.Open(ctx, i.warehouse)
	if err != nil {
		return nil, err
	}
	if err := warehouse.PutIfAbsent(ctx, readyMarker, []byte("sluice\n")); err != nil && !errors.Is(err, blob.ErrExists) {
		return nil, fmt.Errorf("use the warehouse %s: %w", i.warehouse, err)
	}
	return []health.Check{
		{Name: "the catalog database", Try: e.Store.Ping},
		{Name: "the warehouse", Try: func(ctx context.Context) error {
			_, err := warehouse.Get(ctx, readyMarker)
			return err
		}},
	}, nil
}

func temporalCheck(temporal client.Client) health.Check {
	return health.Check{Name: "Temporal", Try: func(ctx context.Context) error {
		_, err := temporal.CheckHealth(ctx, &client.CheckHealthRequest{})
		return err
	}}
}

// watchIncidents sends the notices that on_failure asks for, until stop is called.
func watchIncidents(e *engine.Engine) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	monitor := &incident.Monitor{Store: e.Store, Sender: incident.Sender{Access: e.Access, Secrets: e.Secrets}}
	var watching sync.WaitGroup
	watching.Go(func() { monitor.Run(ctx) })
	return func() {
		cancel()
		watching.Wait()
	}
}
