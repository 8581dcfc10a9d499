package worker

import (
	"context"
	"log/slog"
	"time"

	"sluice/internal/engine"
)

// tidyInterval is short because a replication slot that is left fills its server's disk.
const tidyInterval = time.Minute

// tidy does the upkeep that belongs to no running pipeline.
func tidy(ctx context.Context, e *engine.Engine) {
	for reported := ""; ; {
		if err := e.Tidy(ctx); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.Warn("upkeep failed and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(tidyInterval):
		}
	}
}
