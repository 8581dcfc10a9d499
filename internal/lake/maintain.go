package lake

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/duck"
	"sluice/internal/store"
)

const (
	// Tables that are not published keep their inline files up to these bounds.
	mostInlineFiles = 32
	mostInlineBytes = 1 << 20

	// leastInputs is the fewest files worth compacting.
	leastInputs = 8
	// leastGrowth is how many times its largest input a compaction must take in,
	// so a row is rewritten at most log3 of the target size times.
	leastGrowth = 3
	// A file of ampleRows costs a reader little more than its rows do, so it is left
	// alone until a table has manyFiles. A backlog is then written only once.
	ampleRows = 50_000
	manyFiles = 128
	// candidateFiles and compactionsPerCall bound the work of one call.
	candidateFiles     = 1000
	compactionsPerCall = 4
)

// Maintain keeps the files of a dataset and its hidden tables few, and deletes
// what is past retention. Call it after publications; mostly it finds nothing to
// do. It changes no version, and returns store.ErrConflict as Publish does.
func (l *Lake) Maintain(ctx context.Context, db duck.Session, dataset store.Dataset) error {
	if dataset.TableID == 0 {
		return nil
	}
	// A table that cannot be merged must not keep vacuum from running.
	if err := errors.Join(l.mergeTables(ctx, db, dataset), l.doChores(ctx, dataset.ID)); err != nil {
		return fmt.Errorf("maintain %s: %w", dataset.Name, err)
	}
	return nil
}

func (l *Lake) mergeTables(ctx context.Context, db duck.Session, dataset store.Dataset) error {
	tables, err := l.store.Census(ctx, dataset.ID)
	for _, table := range tables {
		if !table.Current && (table.Inline >= mostInlineFiles || table.InlineSize >= mostInlineBytes) {
			err = errors.Join(err, l.flushUnpublished(ctx, db, table.ID))
		}
		if table.Stored >= leastInputs {
			err = errors.Join(err, l.compact(ctx, db, table))
		}
	}
	return err
}

func (l *Lake) flushUnpublished(ctx context.Context, db duck.Session, tableID int64) error {
	table, files, err := l.listWithTable(ctx, tableID, func(q store.Queries) ([]store.LiveFile, error) {
		return q.UnpublishedFiles(ctx, tableID)
	})
	if err != nil {
		return err
	}
	merges, _, err := l.flush(ctx, db, table, files)
	if err != nil {
		return err
	}
	return l.store.MergeFiles(ctx, tableID, merges...)
}

// listWithTable reads files and their table at one instant, so that no file has
// a column that the table lacks and a merge would lose.
func (l *Lake) listWithTable(ctx context.Context, tableID int64, list func(store.Queries) ([]store.LiveFile, error)) (table store.Table, files []store.LiveFile, err error) {
	err = l.store.Snapshot(ctx, func(q store.Queries) (err error) {
		if table, err = q.Table(ctx, tableID); err == nil {
			files, err = list(q)
		}
		return err
	})
	return table, files, err
}

func (l *Lake) compact(ctx context.Context, db duck.Session, census store.FileCensus) error {
	for range compactionsPerCall {
		table, files, err := l.listWithTable(ctx, census.ID, func(q store.Queries) ([]store.LiveFile, error) {
			return q.NewestFiles(ctx, census.ID, candidateFiles)
		})
		inputs := pickCompaction(table, files, census.Current)
		if err != nil || inputs == nil {
			return err
		}
		if err := l.compactFiles(ctx, db, table, inputs); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lake) compactFiles(ctx context.Context, db duck.Session, table store.Table, inputs []store.LiveFile) error {
	fitting, err := l.withinBulk(ctx, db, table, inputs)
	if err != nil {
		return err
	}
	if len(fitting) < len(inputs) { // the next pick knows better
		return l.store.RecordBulk(ctx, table.ID, inputs)
	}
	merge, err := l.merge(ctx, db, table, inputs)
	if err != nil {
		return err
	}
	if !inputs[0].Published {
		return l.store.MergeFiles(ctx, table.ID, merge)
	}
	state, err := l.settled(ctx, db, table.DatasetID)
	if err != nil {
		return err
	}
	return l.commitToLog(ctx, db, state, "OPTIMIZE", store.Publication{Log: state.Log}, []store.Merge{merge})
}

// pickCompaction returns the oldest stretch of neighbours that is worth merging,
// or nil. It takes only warehouse files that are published, or only others.
func pickCompaction(table store.Table, files []store.LiveFile, published bool) []store.LiveFile {
	together := func(a, b store.LiveFile) bool {
		return mergeable(table, a, b) && (len(files) >= manyFiles || max(a.Rows, b.Rows) < ampleRows)
	}
	for _, run := range runs(files, together) {
		// The log must not get a file of wider types before it has announced them.
		if run[0].IsInline || run[0].Published != published || published && run[0].Narrow {
			continue
		}
		for ; len(run) >= leastInputs; run = run[1:] {
			if count := worthMerging(run[:min(len(run), mostInputs)], table); count > 0 {
				return run[:count]
			}
		}
	}
	return nil
}

// worthMerging is the greatest number of leading files that are, or 0.
func worthMerging(files []store.LiveFile, table store.Table) (count int) {
	var total, largest, bulk, rows int64
	for i, file := range files {
		total, largest, bulk = total+file.Bytes, max(largest, file.Bytes), bulk+max(file.Bulk, 0)
		if rows += file.Rows; total > targetBytes(table) || bulk > mostBulk || !table.AppendOnly && rows > rewrittenFileRows {
			break
		}
		if i+1 >= leastInputs && total >= leastGrowth*largest {
			count = i + 1
		}
	}
	return count
}
