// Package trial runs a pipeline's own tests on the production engine.
//
// The engine gets a catalog and a warehouse that last only as long as the suite, and a
// plan in which nothing reaches outside: read_files reads a folder that the test fills,
// other sources replay the test's rows, a table that is given rows loses its flows, and
// sinks only record. No secret is read. Only the flows that a test's expectations
// depend on run.
package trial

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"sluice/internal/access"
	"sluice/internal/engine"
	"sluice/internal/lake"
	"sluice/internal/localstack"
	"sluice/internal/scratch"
	"sluice/internal/secret"
	"sluice/internal/store"
)

var emptyCatalog = localstack.Template{
	Version: store.SchemaDigest(),
	Prepare: func(ctx context.Context, url string) error {
		catalog, err := store.Open(ctx, url)
		if err == nil {
			catalog.Close()
		}
		return err
	},
}

// bench runs tests, one at a time.
type bench struct {
	dir       string
	removeDir func() error
	engine    engine.Engine
	closers   []func()
}

// openBench starts a bench, which must be closed.
func openBench(ctx context.Context) (_ *bench, err error) {
	dir, err := scratch.New("", "sluice-test-")
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir.Path, removeDir: dir.Remove}
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *bench) start(ctx context.Context) error {
	server, err := emptyCatalog.Start(ctx, filepath.Join(b.dir, "postgres"))
	if err != nil {
		return err
	}
	b.closers = append(b.closers, server.Stop)
	e := &b.engine
	if e.Store, err = store.Open(ctx, server.URL("postgres")); err != nil {
		return err
	}
	b.closers = append(b.closers, e.Store.Close)
	e.Secrets, e.ScratchDir = secret.NewVault(e.Store.Queries, ""), filepath.Join(b.dir, "scratch")
	if e.Access, err = access.New(ctx, e.Store); err != nil {
		return err
	}
	if e.Lake, err = lake.Open(ctx, e.Store, lake.Config{Warehouse: filepath.Join(b.dir, "warehouse"), CacheDir: filepath.Join(b.dir, "cache")}); err != nil {
		return err
	}
	b.closers = append(b.closers, func() { e.Lake.Close() })
	return nil
}

// close stops the bench and removes all that it wrote.
func (b *bench) close() error {
	for _, close := range slices.Backward(b.closers) {
		close()
	}
	return b.removeDir()
}

// clear drops the datasets of the test before, and with them every position.
func (b *bench) clear(ctx context.Context) error {
	return b.engine.Store.Transact(ctx, func(q store.Queries) error {
		datasets, err := q.Datasets(ctx)
		for i := 0; i < len(datasets) && err == nil; i++ {
			err = q.Drop(ctx, datasets[i].Object)
		}
		return err
	})
}
