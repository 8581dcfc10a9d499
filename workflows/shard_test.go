package workflows

import (
	"context"
	"slices"
	"sync"
	"testing"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

func TestRunPipeline_StartsTheShardsThatProcessAsksFor(t *testing.T) {
	r := rehearse(nil)
	var placed sync.WaitGroup
	placed.Add(2)
	var declined [3]int
	r.RegisterActivityWithOptions(func(_ context.Context, work Work) (Result, error) {
		if work.Shards != 3 {
			return Result{}, temporal.NewApplicationError("the pipeline now has parallelism 3", Reshard, 3)
		}
		placed.Wait()
		return Result{}, nil
	}, activity.RegisterOptions{Name: processActivity, DisableAlreadyRegisteredCheck: true})
	r.RegisterActivityWithOptions(func(_ context.Context, work ShardWork) error {
		if work.Declined < work.Shard {
			return temporal.NewNonRetryableApplicationError("this worker already has a share", Crowded, nil)
		}
		declined[work.Shard] = work.Declined
		placed.Done()
		return mistake
	}, activity.RegisterOptions{Name: shardActivity})
	r.ExecuteWorkflow(RunPipeline, PipelineInput("p"))
	if err := r.GetWorkflowError(); err != nil || !slices.Equal(declined[:], []int{0, 1, 2}) {
		t.Errorf("ended with %v, its shards declined %v times", err, declined)
	}
}
