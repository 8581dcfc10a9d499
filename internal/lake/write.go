package lake

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/internal/deltalog"
	"sluice/internal/duck"
	"sluice/internal/store"
)

const (
	// inlineBytes is the largest file that goes into the catalog.
	inlineBytes = 128 << 10
	// A row group has rowGroupRows, or half as many in a table of over fewColumns, as
	// each thread of a writer holds one.
	rowGroupRows = 32768
	fewColumns   = 32
	// Files are kept smaller where changing one key means rewriting one of them.
	appendedFileBytes  = 64 << 20
	rewrittenFileBytes = 8 << 20
	rewrittenFileRows  = 4 * rowGroupRows
)

// dataFileName matches the names that newPath gives.
var dataFileName = regexp.MustCompile(`^part-[a-z2-7]{26,}\.parquet$`)

func newPath(table store.Table) string {
	return table.Location + "/part-" + strings.ToLower(rand.Text()) + ".parquet"
}

func groupRows(table store.Table) int64 {
	if len(table.Columns) > fewColumns {
		return rowGroupRows / 2
	}
	return rowGroupRows
}

// targetBytes is the size that splitting and compaction aim for.
func targetBytes(table store.Table) int64 {
	if table.AppendOnly {
		return appendedFileBytes
	}
	return rewrittenFileBytes
}

// Write stores the rows of a query that yields exactly table.Columns, in order,
// and returns files for the caller to commit: none for no rows. Their versions
// are 0, and they can be scanned at once.
func (l *Lake) Write(ctx context.Context, db duck.Session, table store.Table, query string) ([]store.File, error) {
	file, err := l.encode(ctx, db, table, query)
	switch {
	case err != nil || file.Rows == 0:
		return nil, err
	case file.Bytes > 2*targetBytes(table) && file.Rows > groupRows(table):
		return l.split(ctx, db, table, file)
	}
	return l.keep(ctx, []encoded{{File: file}})
}

// WriteUnordered is Write for rows whose order means nothing. It takes less time and
// memory. Rows that are near each other in the query still mostly share a file.
// Like is a file of similar rows, or zero.
func (l *Lake) WriteUnordered(ctx context.Context, db duck.Session, table store.Table, query string, like store.File) ([]store.File, error) {
	folder := l.cache.path(rand.Text())
	defer os.RemoveAll(folder)
	files, err := copyTo(ctx, db, table, query, folder, fileLimit(table, like))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := os.Rename(file.local, l.cache.path(file.Path)); err != nil {
			l.discard(files)
			return nil, err
		}
	}
	return l.keep(ctx, files)
}

// fileLimit picks the bound that a file will meet first, since COPY heeds only one.
func fileLimit(table store.Table, like store.File) string {
	wide := like.Bytes > inlineBytes && like.Bytes/like.Rows > rewrittenFileBytes/rewrittenFileRows
	if table.AppendOnly || wide {
		return fmt.Sprint("FILE_SIZE_BYTES ", targetBytes(table))
	}
	return fmt.Sprint("ROW_GROUPS_PER_FILE ", rewrittenFileRows/groupRows(table))
}

// encoded is a file as DuckDB has written it.
type encoded struct {
	store.File
	local string
	// marked means that some of its rows have an InsertedColumn.
	marked bool
}

// encode writes a query's rows, if it has any, in order to a new file in the cache's
// folder. The cache does not know of it yet.
func (l *Lake) encode(ctx context.Context, db duck.Session, table store.Table, query string) (store.File, error) {
	path := newPath(table)
	files, err := copyTo(ctx, db, table, query, l.cache.path(path), "PRESERVE_ORDER true, USE_TMP_FILE false")
	if len(files) == 0 {
		_ = os.Remove(l.cache.path(path)) // there may be none
		return store.File{}, err
	}
	files[0].Path = path
	return files[0].File, nil
}

// copyTo runs COPY with more options, and describes the files that got rows.
func copyTo(ctx context.Context, db duck.Session, table store.Table, query, destination, options string) ([]encoded, error) {
	// The driver cannot read all that COPY returns, hence the outer SELECT.
	rows, err := db.QueryContext(ctx, fmt.Sprintf(`WITH __sluice_copy AS (COPY (
%s
) TO $1 (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE %d, %s, RETURN_STATS))
SELECT filename, "count", file_size_bytes, to_json(column_statistics)::VARCHAR FROM __sluice_copy`, query, groupRows(table), options), destination)
	if err != nil {
		return nil, duck.Classify(err)
	}
	defer rows.Close()
	var files []encoded
	for rows.Next() {
		file := encoded{File: store.File{Path: newPath(table), Width: len(table.Columns)}}
		var report []byte
		var summaries map[string]deltalog.ColumnSummary
		if err := errors.Join(rows.Scan(&file.local, &file.Rows, &file.Bytes, &report), json.Unmarshal(report, &summaries)); err != nil {
			return nil, err
		}
		if file.Rows > 0 {
			file.Stats, file.marked = deltalog.Stats(table.Columns, file.Rows, summaries), summaries[InsertedColumn.Quoted()].Max != ""
			files = append(files, file)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, duck.Classify(err)
	}
	return files, nil
}

// keep takes files from the cache's folder to where they are to be committed.
func (l *Lake) keep(ctx context.Context, written []encoded) ([]store.File, error) {
	files := make([]store.File, len(written))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, file := range written {
		group.Go(func() (err error) {
			// A merge's inline files expire long before its changes do.
			if files[i] = file.File; file.Bytes > inlineBytes || file.marked {
				return l.upload(ctx, file.File)
			}
			files[i].Inline, err = os.ReadFile(l.cache.path(file.Path))
			l.cache.adopt(file.Path, file.Bytes)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}

func (l *Lake) discard(files []encoded) {
	for _, file := range files {
		_ = os.Remove(l.cache.path(file.Path)) // it may not have got there
	}
}

// split cuts an encoded file into pieces of whole row groups. DuckDB's own
// FILE_SIZE_BYTES would save the second pass, but does not keep the rows' order.
func (l *Lake) split(ctx context.Context, db duck.Session, table store.Table, whole store.File) ([]store.File, error) {
	local := l.cache.path(whole.Path)
	defer os.Remove(local)
	rowsEach := max(1, whole.Rows/(whole.Bytes/targetBytes(table))/groupRows(table)) * groupRows(table)
	var files []store.File
	for start := int64(0); start < whole.Rows; start += rowsEach {
		file, err := l.encode(ctx, db, table, fmt.Sprintf("SELECT %s FROM %s WHERE file_row_number >= %d AND file_row_number < %d",
			projection(table.Columns, whole.Width), readParquet([]string{local}, table.Columns), start, start+rowsEach))
		if err == nil {
			err = l.upload(ctx, file)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// upload makes an encoded file durable in the warehouse. If that is remote, the
// cache keeps a copy, since the next flow is about to read it.
func (l *Lake) upload(ctx context.Context, file store.File) error {
	moved := l.cache.path(file.Path)
	if _, inPlace := l.warehouse.LocalPath(file.Path); !inPlace {
		defer l.cache.adopt(file.Path, file.Bytes)
		kept := moved
		moved += ".upload"
		if err := os.Link(kept, moved); err != nil {
			return err
		}
	}
	err := l.warehouse.Put(ctx, file.Path, moved)
	if err != nil {
		_ = os.Remove(moved) // the failure to report is Put's
	}
	return err
}
