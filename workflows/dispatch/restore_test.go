package dispatch

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"sluice/internal/localstack"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestKeepRestored_RefillsAnEmptyTemporal(t *testing.T) {
	ctx := t.Context()
	catalog := must(store.Open(ctx, stacktest.Postgres(t)))
	defer catalog.Close()
	empty := must(localstack.StartTemporal(ctx, localstack.TemporalConfig{Dir: t.TempDir(), InMemory: true}))
	defer empty.Stop()
	servers := []client.Client{must(Server{Address: stacktest.Temporal(t)}.Dial(ctx)), must(Server{Address: empty.Address}.Dial(ctx))}
	defer servers[0].Close()
	defer servers[1].Close()
	var current atomic.Int32
	d := &Dispatcher{Store: catalog, Temporal: func(context.Context, store.Pipeline) (client.Client, error) { return servers[current.Load()], nil }}

	pipelines, runs := map[string]store.Pipeline{}, map[string]store.Run{}
	for name, state := range map[string]store.RunState{"going": store.RunRunning, "paused": store.RunPaused, "stopping": store.RunRunning, "over": store.RunStopped} {
		pipelines[name] = must(catalog.Deploy(ctx, store.Deployment{Name: name, OwnerID: must(catalog.Principal(ctx, "admin")).ID, Bundle: []byte("{}")}))
		queued := must(d.Start(ctx, pipelines[name], store.Run{Continuous: true}))
		queued.ExecutionID = "claimed"
		runs[name] = must(catalog.ClaimRun(ctx, queued))
		must(0, catalog.SetRunState(ctx, runs[name], state, ""))
	}
	must(0, d.PutSchedule(ctx, pipelines["over"], store.Schedule{Cron: "0 2 1 1 *", Timezone: "UTC"}))
	defer must(d.KeepRestored(ctx, client.DefaultNamespace))()

	current.Store(1)
	must(0, d.Stop(ctx, pipelines["stopping"], runs["stopping"]))
	for deadline := time.Now().Add(time.Minute); must(d.Timetable(ctx, pipelines["over"])).Next.IsZero(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the schedule has not come back")
		}
	}
	for name, want := range map[string]enums.EventType{
		"going":    enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED,
		"paused":   enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED,
		"stopping": enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED,
		"over":     enums.EVENT_TYPE_UNSPECIFIED,
	} {
		if got := lastRequest(t, servers[1], runs[name].WorkflowID); got != want {
			t.Errorf("the history of the stream that was %s ends with %s, want %s", name, got, want)
		}
	}
}

// lastRequest is the last that a client asked of a workflow, if there is such a workflow.
func lastRequest(t *testing.T, temporal client.Client, workflowID string) (last enums.EventType) {
	events := temporal.GetWorkflowHistory(t.Context(), workflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if isNotFound(err) {
			break
		}
		if kind := must(event, err).GetEventType(); kind != enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED {
			last = kind
		}
	}
	return last
}
