package lake

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"sluice/internal/blob"
	"sluice/internal/deltalog"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/store"
)

// checkpointInterval bounds the commits that a Delta reader must replay.
const checkpointInterval = 50

// Publish brings a dataset's Delta log up to the catalog's version, in one
// commit. It can run beside appends. If a rewrite or another publisher changes
// the files meanwhile, it returns store.ErrConflict and can be called again.
func (l *Lake) Publish(ctx context.Context, db duck.Session, dataset store.Dataset) error {
	if dataset.TableID == 0 || dataset.Kind == store.Sink {
		return nil
	}
	if err := l.publish(ctx, db, dataset.ID); err != nil {
		return fmt.Errorf("publish %s as Delta: %w", dataset.Name, err)
	}
	return nil
}

func (l *Lake) publish(ctx context.Context, db duck.Session, datasetID int64) error {
	state, err := l.settled(ctx, db, datasetID)
	if err != nil || !behind(state) {
		return err
	}
	var files, narrow []store.LiveFile
	var publication store.Publication
	err = l.store.Snapshot(ctx, func(q store.Queries) (err error) {
		if state, err = q.Publishable(ctx, datasetID); err != nil {
			return err
		}
		if files, err = q.UnpublishedFiles(ctx, state.ID); err != nil {
			return err
		}
		if narrow, err = q.NarrowFiles(ctx, state.ID); err != nil {
			return err
		}
		publication.Removed, err = q.OutdatedPaths(ctx, datasetID)
		return err
	})
	if err != nil {
		return err
	}
	if !behind(state) { // another publisher has just frozen it
		return l.settle(ctx, db, state)
	}
	if publication.Merges, publication.Added, err = l.flush(ctx, db, state.Table, files); err != nil {
		return err
	}
	// At our protocol, every file must have the very types of the schema.
	widened, _, err := l.flush(ctx, db, state.Table, narrow)
	if err != nil {
		return err
	}
	publication.Log = state.Log
	publication.Log.TableID, publication.Log.Version, publication.Log.Metadata = state.ID, state.Version, metadata(state)
	return l.commitToLog(ctx, db, state, "WRITE", publication, widened)
}

func metadata(state store.Publishable) []byte {
	return deltalog.Metadata(state.DeltaID, state.Name, state.Comment, state.Columns)
}

// behind reports whether the catalog has something that the log lacks.
func behind(state store.Publishable) bool {
	log := state.Log
	return len(state.Columns.Visible()) > 0 &&
		(log.TableID != state.ID || log.Version != state.Version || !bytes.Equal(log.Metadata, metadata(state)))
}

// commitToLog numbers and spells a publication, freezes it and writes it. Rewrites
// are merges of published files, which change no data.
func (l *Lake) commitToLog(ctx context.Context, db duck.Session, state store.Publishable, operation string, p store.Publication, rewrites []store.Merge) error {
	changedRemoved, changedAdded := len(p.Removed), len(p.Added)
	for _, merge := range rewrites {
		p.Merges, p.Added = append(p.Merges, merge), append(p.Added, merge.Output)
		for _, input := range merge.Inputs {
			p.Removed = append(p.Removed, input.Path)
		}
	}
	now := time.Now().UnixMilli()
	actions := []deltalog.Action{{CommitInfo: &deltalog.CommitInfo{Timestamp: now, Operation: operation, EngineInfo: "Sluice", Version: p.Log.Version}}}
	if p.Log.Number++; p.Log.Number == 0 {
		actions = append(actions, deltalog.Protocol())
	}
	if !bytes.Equal(p.Log.Metadata, state.Log.Metadata) {
		actions = append(actions, deltalog.Action{MetaData: p.Log.Metadata})
	}
	for i, removed := range p.Removed {
		actions = append(actions, deltalog.Action{Remove: &deltalog.Remove{Path: path.Base(removed), DeletionTimestamp: now, DataChange: i < changedRemoved}})
	}
	for i, file := range p.Added {
		actions = append(actions, deltalog.Action{Add: &deltalog.Add{
			Path: path.Base(file.Path), Size: file.Bytes, ModificationTime: file.AddedAt.UnixMilli(), DataChange: i < changedAdded, Stats: file.Stats,
		}})
	}
	p.Log.Frozen = deltalog.Encode(actions)
	if err := l.store.Freeze(ctx, state.DatasetID, p); err != nil {
		return err
	}
	state.Log = p.Log
	return l.settle(ctx, db, state)
}

// settled looks a log up, and finishes whatever a crash left undone.
func (l *Lake) settled(ctx context.Context, db duck.Session, datasetID int64) (store.Publishable, error) {
	state, err := l.store.Publishable(ctx, datasetID)
	if err != nil {
		return store.Publishable{}, err
	}
	return state, l.settle(ctx, db, state)
}

// settle writes the frozen commit, if there is one, and a checkpoint, if one is due.
func (l *Lake) settle(ctx context.Context, db duck.Session, state store.Publishable) error {
	log := state.Log
	if log.Frozen != nil {
		if err := l.putCommit(ctx, state.Location+deltalog.CommitName(log.Number), log.Frozen); err != nil {
			return err
		}
		if err := l.store.Written(ctx, state.DatasetID, log.Number); err != nil {
			return err
		}
	}
	if log.Number-log.Checkpoint < checkpointInterval {
		return nil
	}
	return l.checkpoint(ctx, db, state.DatasetID)
}

func (l *Lake) putCommit(ctx context.Context, key string, commit []byte) error {
	err := l.warehouse.PutIfAbsent(ctx, key, commit)
	if !errors.Is(err, blob.ErrExists) {
		return err
	}
	found, err := l.warehouse.Get(ctx, key)
	if err == nil && !bytes.Equal(found, commit) {
		return fault.Userf("%s was written by another program or catalog: after a restore, run `sluice restore`; else stop that writer, and move its commits out of the folder", l.warehouse.URL(key))
	}
	return err
}

func (l *Lake) checkpoint(ctx context.Context, db duck.Session, datasetID int64) error {
	var state store.Publishable
	var files []store.LoggedFile
	err := l.store.Snapshot(ctx, func(q store.Queries) (err error) {
		if state, err = q.Publishable(ctx, datasetID); err == nil {
			files, err = q.LoggedFiles(ctx, datasetID)
		}
		return err
	})
	// A checkpoint must not get ahead of its commit. Whoever writes that comes here next.
	if err != nil || state.Log.Frozen != nil {
		return err
	}
	actions, number := checkpointActions(state.Log, files), state.Log.Number
	local := l.cache.path("checkpoint-" + rand.Text())
	defer os.Remove(local)
	if err := deltalog.WriteCheckpoint(ctx, db, actions, local); err != nil {
		return fmt.Errorf("write checkpoint %d: %w", number, err)
	}
	if err := l.warehouse.Put(ctx, state.Location+deltalog.CheckpointName(number), local); err != nil {
		return err
	}
	if err := l.warehouse.Overwrite(ctx, state.Location+deltalog.LastCheckpointName, deltalog.LastCheckpoint(number, len(actions))); err != nil {
		return err
	}
	return l.store.Checkpointed(ctx, datasetID, number)
}

func checkpointActions(log store.DeltaLog, files []store.LoggedFile) []deltalog.Action {
	actions := []deltalog.Action{deltalog.Protocol(), {MetaData: log.Metadata}}
	for _, file := range files {
		name := path.Base(file.Path)
		if file.WithdrawnAt != nil {
			actions = append(actions, deltalog.Action{Remove: &deltalog.Remove{Path: name, DeletionTimestamp: file.WithdrawnAt.UnixMilli()}})
			continue
		}
		actions = append(actions, deltalog.Action{Add: &deltalog.Add{Path: name, Size: file.Bytes, ModificationTime: file.AddedAt.UnixMilli(), Stats: file.Stats}})
	}
	return actions
}
