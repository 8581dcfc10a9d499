package activities

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"sluice/internal/project"
	"sluice/internal/store"
	"sluice/workflows"
)

const (
	ownerLook = 25 * time.Millisecond
	// declinesEach is how often a shard is turned away for each share of its pipeline
	// that a worker already has. Temporal offers a task to its workers in turn.
	declinesEach = 4
	// maxDeclines bounds the workflow's history where shards far outnumber workers.
	maxDeclines = 8
)

// Shard works on the parts that a pipeline's Process gives it, until it is cancelled.
func (a *Activities) Shard(ctx context.Context, work workflows.ShardWork) error {
	if work.Shard < 1 || work.Shard >= project.MaxParallelism {
		return refusal("there is no shard %d", work.Shard)
	}
	pipeline, err := a.deployed(ctx, work.Pipeline, false)
	if err != nil {
		return err
	}
	working, stop := untilWorkerStops(ctx)
	defer stop()
	alive := func() { activity.RecordHeartbeat(ctx) }
	if err = a.awaitOwner(working, pipeline, alive); err == nil {
		others, leave := a.shares.enter(ctx, work.Attempt)
		defer leave()
		if work.Declined < min(declinesEach*others, maxDeclines) {
			return temporal.NewApplicationErrorWithOptions("this worker already has a share of the pipeline", workflows.Crowded,
				temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
		}
		err = a.Engine.Serve(working, pipeline.ID, work.Shard, alive)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case working.Err() != nil:
		return handOver()
	default:
		return unavailable(err)
	}
}

// awaitOwner lets the owner choose its worker first.
func (a *Activities) awaitOwner(ctx context.Context, pipeline store.Pipeline, alive func()) error {
	for ; ; time.Sleep(ownerLook) {
		live, err := a.Engine.Store.LiveShards(ctx, pipeline.ID)
		if err != nil || slices.Contains(live, 0) {
			return err
		}
		alive()
	}
}

// shares counts the owners and shards that run on this worker. It does so by attempt, as
// the shards of the last one take a heartbeat to hear that they are dismissed.
type shares struct {
	mu     sync.Mutex
	counts map[attemptID]int
}

type attemptID struct {
	execution string
	number    int
}

func (s *shares) enter(ctx context.Context, attempt int) (others int, leave func()) {
	id := attemptID{activity.GetInfo(ctx).WorkflowExecution.RunID, attempt}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[attemptID]int{}
	}
	others = s.counts[id]
	s.counts[id]++
	return others, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.counts[id]--; s.counts[id] == 0 {
			delete(s.counts, id)
		}
	}
}
