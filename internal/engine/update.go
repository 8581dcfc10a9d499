package engine

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/store"
)

// update is one attempt at a run, on one deployment of the pipeline.
type update struct {
	*Engine
	request  store.Run
	watcher  *watcher
	pipeline store.Pipeline
	plan     *planner.Plan
	db       *sql.DB
	scratch  string
	// overridden are the inputs that the run's own settings have chosen.
	overridden map[*planner.Input]bool
	// datasets are the catalog's rows for the pipeline's own datasets, by name.
	// Once flows run, only the lane that defines views uses them.
	datasets map[string]store.Dataset
	// readers counts the sources opened, to give each its own names.
	readers atomic.Int64
	permits permits
	// shards is how many there should be, and mustered the one wait for them.
	shards   int
	mustered sync.Once
}

// openUpdate takes a suffix that sets a shard's scratch folder apart from the owner's.
func (e *Engine) openUpdate(ctx context.Context, run store.Run, watcher *watcher, suffix string) (_ *update, err error) {
	u := &update{Engine: e, request: run, watcher: watcher}
	if u.pipeline, err = e.Store.PipelineByID(ctx, run.PipelineID); err != nil {
		return nil, err
	}
	bundle, err := project.Decode(u.pipeline.Name, u.pipeline.Bundle)
	if err != nil {
		return nil, err
	}
	config, err := bundle.Pipeline()
	if err != nil {
		return nil, err
	}
	if u.scratch, err = e.freshScratch(fmt.Sprintf("pipeline-%d%s", u.pipeline.ID, suffix)); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			u.close()
		}
	}()
	u.db, err = e.Memory.Open(ctx, duck.Config{SpillDir: filepath.Join(u.scratch, "spill"), TimeZone: config.TimeZone})
	if err != nil {
		return nil, err
	}
	if u.plan, err = planner.Build(ctx, u.db, bundle, u.pipeline.Settings, run.Overrides); err != nil {
		return nil, err
	}
	u.overridden = overriddenInputs(ctx, u.db, u.plan, u.pipeline.Settings, run.Overrides)
	if e.Rewire != nil {
		if err := e.Rewire(u.plan); err != nil {
			return nil, err
		}
	}
	return u, u.loadDatasets(ctx)
}

// freshScratch makes a folder for one attempt, and removes those that killed
// attempts at the same pipeline left behind.
func (e *Engine) freshScratch(name string) (string, error) {
	parent := filepath.Join(cmp.Or(e.ScratchDir, os.TempDir()), name)
	if err := errors.Join(os.RemoveAll(parent), os.MkdirAll(parent, 0o700)); err != nil {
		return "", fmt.Errorf("prepare the scratch folder: %w", err)
	}
	return os.MkdirTemp(parent, "")
}

func (u *update) close() {
	if u.db != nil {
		_ = u.Memory.Close(u.db) // it holds nothing that lasts
	}
	_ = os.RemoveAll(u.scratch) // or else the next attempt does
}

// loadDatasets reads the pipeline's datasets, first making any that are missing:
// one may have been dropped, or be named by a setting of this run.
func (u *update) loadDatasets(ctx context.Context) error {
	for declared := false; ; declared = true {
		stored, err := u.Store.PipelineDatasets(ctx, u.pipeline.ID)
		if err != nil {
			return err
		}
		u.datasets = map[string]store.Dataset{}
		for _, dataset := range stored {
			u.datasets[dataset.Name] = dataset
		}
		if declared || !slices.ContainsFunc(u.plan.Datasets, func(d *planner.Dataset) bool { return u.datasets[d.Name].Kind != d.Kind }) {
			return nil
		}
		if err := u.Access.RequireCreate(ctx, u.owner(), datasetRefs(u.plan)...); err != nil {
			return err
		}
		err = u.Store.Transact(ctx, func(q store.Queries) error {
			return q.DeclareDatasets(ctx, u.pipeline.Object, u.plan.Declarations())
		})
		if err != nil {
			return err
		}
	}
}

func (u *update) owner() store.Principal { return store.Principal{ID: u.pipeline.OwnerID} }

func (u *update) run(ctx context.Context) error {
	if err := u.log(ctx, store.Info, "create_update", fmt.Sprintf("started on deployment %d", u.pipeline.Version)); err != nil {
		return err
	}
	var flows []string
	for _, flow := range u.plan.Flows {
		flows = append(flows, flow.Name)
	}
	if err := u.Store.KeepProgress(ctx, u.request.ID, flows); err != nil {
		return err
	}
	refresh := u.request.Refresh
	if refresh == nil {
		return u.pass(ctx, passOptions{flows: u.plan.Flows, continuous: u.request.Continuous})
	}
	chosen, err := chosenDatasets(u.plan, refresh.Tables)
	if err != nil {
		return err
	}
	if refresh.Full {
		return u.fullRefresh(ctx, chosen, refresh)
	}
	return u.pass(ctx, passOptions{flows: u.flowsInto(chosen)})
}

func (u *update) log(ctx context.Context, level store.Level, kind, message string) error {
	return u.Store.Log(ctx, u.pipeline.ID, store.Event{RunID: u.request.ID, Level: level, Type: kind, Message: message})
}

func (u *update) logEnd(ctx context.Context, err error) {
	level, message := store.Info, "completed"
	switch flows, failed := errors.AsType[*FlowsError](err); {
	case errors.Is(err, store.ErrRedeployed):
		message = "restarting on a new deployment"
	case errors.Is(err, errRevoked):
		level, message = store.Warn, "restarting, because "+err.Error()
	case errors.Is(err, context.Canceled):
		message = "stopped"
	case failed:
		level, message = store.Error, flows.Summary()
	case fault.ClassOf(err) == fault.Fenced:
		return
	case err != nil:
		level, message = store.Error, err.Error()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = u.log(ctx, level, "update_progress", message) // the run's own outcome matters more, and is returned
}
