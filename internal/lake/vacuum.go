package lake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/deltalog"
	"sluice/internal/store"
)

// orphanAge is longer than any step can take from writing a file to committing it.
const orphanAge = 24 * time.Hour

// choreAllowance lets a process that is stopping finish the chores that it has
// claimed, or one that never runs for long might never do any.
const choreAllowance = 2 * time.Second

// VacuumNeglected deletes what is past retention in the datasets that no run has
// maintained lately, such as those of a stopped pipeline. It needs no lease.
func (l *Lake) VacuumNeglected(ctx context.Context) error {
	ids, err := l.store.NeglectedDatasets(ctx)
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(choreAllowance, cancel) })()
	for i := 0; i < len(ids) && ctx.Err() == nil; i++ {
		if failure := l.doChores(lasting, ids[i]); failure != nil {
			err = errors.Join(err, fmt.Errorf("vacuum dataset %d: %w", ids[i], failure))
		}
	}
	return err
}

func (l *Lake) doChores(ctx context.Context, datasetID int64) error {
	due, err := l.store.ClaimChores(ctx, datasetID)
	if err != nil || !due.Vacuum {
		return err
	}
	tables, err := l.store.DatasetTables(ctx, datasetID)
	if err != nil {
		return err
	}
	locations := map[string]bool{}
	for _, table := range tables {
		locations[table.Location] = true
		// The catalog forgets first: a crash then leaves orphans, not missing files.
		expired, err := l.store.Expire(ctx, table)
		if err != nil {
			return err
		}
		if err := l.delete(ctx, expired); err != nil {
			return err
		}
	}
	if !due.Listing {
		return nil
	}
	for location := range locations {
		if err := l.cleanFolder(ctx, location); err != nil {
			return err
		}
	}
	return l.Sweep(ctx)
}

// cleanFolder deletes orphans and the expired part of the log. It leaves alone
// any file whose name Sluice would not have given it.
func (l *Lake) cleanFolder(ctx context.Context, location string) error {
	listing, err := l.warehouse.List(ctx, location+"/")
	if err != nil {
		return err
	}
	var old []string
	for _, object := range listing {
		name := path.Base(object.Key)
		if time.Since(object.Modified) > orphanAge && (dataFileName.MatchString(name) || strings.HasPrefix(name, ".tmp-")) {
			old = append(old, object.Key)
		}
	}
	orphans, err := l.store.UnknownPaths(ctx, old)
	if err != nil {
		return err
	}
	return l.delete(ctx, append(orphans, deltalog.Expired(listing, time.Now(), store.TableRetention)...))
}

// Sweep deletes the folders of dropped datasets, and of discarded generations'
// hidden tables. A dropped dataset's retention starts when Sweep first sees it.
func (l *Lake) Sweep(ctx context.Context) error {
	locations, err := l.store.AbandonedLocations(ctx)
	if err != nil {
		return fmt.Errorf("find dropped tables: %w", err)
	}
	for _, location := range locations {
		if err := l.removeFolder(ctx, location); err != nil {
			return fmt.Errorf("sweep %s: %w", l.warehouse.URL(location), err)
		}
	}
	return nil
}

func (l *Lake) removeFolder(ctx context.Context, location string) error {
	listing, err := l.warehouse.List(ctx, location+"/")
	if err != nil {
		return err
	}
	keys := make([]string, len(listing))
	for i, object := range listing {
		keys[i] = object.Key
	}
	if err := l.delete(ctx, keys); err != nil {
		return err
	}
	if folder, local := l.warehouse.LocalPath(location); local {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
	}
	return l.store.ForgetLocation(ctx, location)
}

func (l *Lake) delete(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, key := range keys {
		group.Go(func() error { return l.warehouse.Delete(ctx, key) })
	}
	return group.Wait()
}
