package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"sluice/catalog"
	"sluice/catalog/api"
	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/internal/lake"
	"sluice/internal/planner"
	"sluice/internal/scratch"
	"sluice/internal/secret"
	"sluice/internal/store"
)

// installation says where a worker or a catalog service finds the data.
type installation struct {
	databaseURL, warehouse, scratchDir         string
	workerMemoryBytes, memoryBytes, cacheBytes int64
	// keyFile has the secrets' key on the local stack; elsewhere the environment does.
	keyFile string
	// private are more files and folders that no pipeline may read.
	private []string
}

func (i installation) cacheDir() string { return filepath.Join(i.scratchDir, "cache") }

// open returns an engine, and with it the catalog, the lake and the vault.
func (i installation) open(ctx context.Context) (_ *engine.Engine, close func(), err error) {
	runs, err := scratch.New(i.scratchDir, "runs-")
	if err != nil {
		return nil, nil, fmt.Errorf("make the scratch folder: %w", err)
	}
	e := &engine.Engine{ScratchDir: runs.Path, Memory: duck.Budget{ProcessBytes: i.workerMemoryBytes, InstanceBytes: i.memoryBytes}}
	if e.Store, err = store.Open(ctx, i.databaseURL); err != nil {
		return nil, nil, errors.Join(err, runs.Remove())
	}
	e.Secrets = secret.NewVault(e.Store.Queries, i.keyFile)
	reserved := append([]string{i.warehouse, i.scratchDir}, i.private...)
	if e.Access, err = access.New(ctx, e.Store, reserved...); err == nil {
		e.Lake, err = lake.Open(ctx, e.Store, lake.Config{Warehouse: i.warehouse, CacheDir: i.cacheDir(), CacheBytes: i.cacheBytes})
	}
	if err != nil {
		e.Store.Close()
		return nil, nil, errors.Join(err, runs.Remove())
	}
	return e, func() {
		e.Lake.Close()
		e.Store.Close()
		_ = runs.Remove() // or else the next process does
	}, nil
}

// service assembles a catalog service around an engine.
func (i installation) service(ctx context.Context, e *engine.Engine, config catalog.Config) (*catalog.Service, error) {
	config.Store, config.Access, config.Lake = e.Store, e.Access, e.Lake
	config.CacheDir, config.SecretKeyFile = i.cacheDir(), i.keyFile
	config.Deploy = func(ctx context.Context, d api.Deployment, caller store.Principal) (store.Pipeline, fault.Findings, error) {
		return e.Deploy(ctx, deployRequest(d, caller))
	}
	config.Plan = func(ctx context.Context, d api.Deployment, caller store.Principal) ([]planner.Change, fault.Findings, error) {
		return e.Plan(ctx, deployRequest(d, caller))
	}
	return catalog.New(ctx, config)
}

func deployRequest(d api.Deployment, caller store.Principal) engine.DeployRequest {
	return engine.DeployRequest{
		Bundle: d.Bundle, Folder: d.Folder, Settings: d.Settings, Overrides: d.Overrides, ForRun: d.ForRun, Refresh: d.Refresh, Deployer: caller.ID,
	}
}
