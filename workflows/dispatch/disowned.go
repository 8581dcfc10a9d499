package dispatch

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"

	"sluice/internal/store"
)

// EndDisowned terminates the streams that were stopped while this Temporal server
// was off. Call it before any worker starts.
func EndDisowned(ctx context.Context, catalog *store.Store, temporal client.Client) error {
	ids, err := catalog.DisownedWorkflows(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := temporal.TerminateWorkflow(ctx, id, "", "stopped while the local stack was down"); err != nil && !isNotFound(err) {
			return fmt.Errorf("end the stopped workflow %s: %w", id, err)
		}
		if err := catalog.ForgetDisowned(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
