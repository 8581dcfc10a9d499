package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/internal/store"
)

// renewInterval is doubled while no other pipeline's table is watched.
const renewInterval = 500 * time.Millisecond

// watcher keeps a run's lease, and with the same query notices a new deployment
// or a change to another pipeline's table.
type watcher struct {
	lease *store.Lease
	alive func()
	// changes counts the changes seen in watched datasets.
	changes atomic.Int64

	mu         sync.Mutex
	deployment int64
	redeployed context.CancelCauseFunc
	names      []string
	ids        []int64
}

// start returns a context that ends when the lease is lost.
func (w *watcher) start(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	var running sync.WaitGroup
	running.Go(func() { cancel(w.renew(ctx)) })
	return ctx, func() {
		cancel(nil)
		running.Wait()
	}
}

func (w *watcher) renew(ctx context.Context) error {
	ticker := time.NewTicker(renewInterval)
	defer ticker.Stop()
	var last string
	for tick := 0; ; tick++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		w.mu.Lock()
		names, ids := w.names, w.ids
		w.mu.Unlock()
		if len(names) == 0 && tick%2 == 1 {
			continue
		}
		// Cancelling the query would end the session, and so the lease, too early.
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.LeaseTimeout)
		watched, err := w.lease.Renew(bounded, names, ids)
		cancel()
		if err != nil {
			return err
		}
		w.alive()
		if watched.Inputs != last {
			last = watched.Inputs
			w.changes.Add(1)
		}
		w.mu.Lock()
		if w.redeployed != nil && watched.Deployment > w.deployment {
			w.redeployed(store.ErrRedeployed)
		}
		w.mu.Unlock()
	}
}

// follow has redeployed called once the pipeline is past that deployment.
func (w *watcher) follow(deployment int64, redeployed context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deployment, w.redeployed, w.names, w.ids = deployment, redeployed, nil, nil
}

// watch adds a dataset, and the tables that it rests on, to those watched.
func (w *watcher) watch(name string, tables []store.Table) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.names, name) {
		w.names = append(slices.Clip(w.names), name)
	}
	for _, table := range tables {
		if !slices.Contains(w.ids, table.DatasetID) {
			w.ids = append(slices.Clip(w.ids), table.DatasetID)
		}
	}
}
