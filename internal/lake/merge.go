package lake

import (
	"context"
	"errors"
	"time"

	"sluice/internal/blob"
	"sluice/internal/duck"
	"sluice/internal/store"
)

// mostInputs and mostBulk bound the memory of one merge.
const mostInputs = 256

// flush moves the rows of the inline files among neighbours into the warehouse, and
// gives narrow files the table's types. It returns the merges to record, and the
// files as they are after them.
func (l *Lake) flush(ctx context.Context, db duck.Session, table store.Table, files []store.LiveFile) ([]store.Merge, []store.LiveFile, error) {
	var merges []store.Merge
	var flushed []store.LiveFile
	for _, run := range runs(files, func(a, b store.LiveFile) bool { return mergeable(table, a, b) }) {
		most := 1 // the size of warehouse files is compaction's concern
		if run[0].IsInline {
			most = mostInputs
		}
		for len(run) > 0 {
			if !run[0].IsInline && !run[0].Narrow {
				flushed, run = append(flushed, run[0]), run[1:]
				continue
			}
			inputs, err := l.withinBulk(ctx, db, table, run[:min(len(run), most)])
			if err != nil {
				return nil, nil, err
			}
			merge, err := l.merge(ctx, db, table, inputs)
			if err != nil {
				return nil, nil, err
			}
			merges, flushed, run = append(merges, merge), append(flushed, merge.Output), run[len(inputs):]
		}
	}
	return merges, flushed, nil
}

// mergeable reports whether two neighbours may end up in one file. Rows that
// expire do so by the file, so different days' rows stay apart. So do the rows from
// before and after a widening: a reader of the older version casts whole files back.
func mergeable(table store.Table, a, b store.LiveFile) bool {
	const day = 24 * time.Hour
	expires := table.Role == store.QuarantineRole || table.Role == store.ChangesRole
	return a.IsInline == b.IsInline && a.Published == b.Published && a.Era == b.Era &&
		(!expires || a.AddedAt.Truncate(day).Equal(b.AddedAt.Truncate(day)))
}

// merge writes the rows of neighbours to one file in the warehouse.
func (l *Lake) merge(ctx context.Context, db duck.Session, table store.Table, inputs []store.LiveFile) (store.Merge, error) {
	files, err := l.store.WithInlineBytes(ctx, inputs)
	if err != nil {
		return store.Merge{}, err
	}
	last := inputs[len(inputs)-1]
	output := store.LiveFile{AddedAt: last.AddedAt}
	for _, input := range inputs {
		output.Bulk += input.Bulk
	}
	if len(files) == 1 && !last.Narrow {
		output.File, err = l.moveOut(ctx, files[0])
	} else {
		output.File, err = l.concatenate(ctx, db, table, files)
	}
	output.FirstVersion, output.LastVersion = inputs[0].FirstVersion, last.LastVersion
	return store.Merge{Inputs: inputs, Output: output, TypedAt: table.Version}, err
}

// moveOut stores a lone inline file as it is, under the path that it always had.
func (l *Lake) moveOut(ctx context.Context, file store.File) (store.File, error) {
	if file.Inline == nil {
		return store.File{}, store.ErrConflict // another attempt has moved it
	}
	if err := l.warehouse.PutIfAbsent(ctx, file.Path, file.Inline); err != nil && !errors.Is(err, blob.ErrExists) {
		return store.File{}, err
	}
	file.Inline = nil
	return file, nil
}

func (l *Lake) concatenate(ctx context.Context, db duck.Session, table store.Table, files []store.File) (store.File, error) {
	scan, err := l.Scan(ctx, table.Columns, files, ScanOptions{WithVersion: true})
	if err != nil {
		return store.File{}, err
	}
	defer scan.Release()
	file, err := l.encode(ctx, db, table, scan.SQL)
	if err != nil {
		return store.File{}, err
	}
	return file, l.upload(ctx, file)
}
