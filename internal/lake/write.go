package lake

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"regexp"
	"strings"

	"sluice/internal/deltalog"
	"sluice/internal/duck"
	"sluice/internal/store"
)

const (
	// inlineBytes is the largest file that goes into the catalog.
	inlineBytes  = 128 << 10
	rowGroupRows = 16384
	// Files are kept smaller where changing one key means rewriting one of them.
	appendedFileBytes  = 64 << 20
	rewrittenFileBytes = 8 << 20
)

// dataFileName matches the names that newPath gives.
var dataFileName = regexp.MustCompile(`^part-[a-z2-7]{26,}\.parquet$`)

func newPath(table store.Table) string {
	return table.Location + "/part-" + strings.ToLower(rand.Text()) + ".parquet"
}

// targetBytes is the size that splitting and compaction aim for.
func targetBytes(table store.Table) int64 {
	if table.AppendOnly {
		return appendedFileBytes
	}
	return rewrittenFileBytes
}

// Fitting groups files so that each group, written again, makes about one file and
// need not be split.
func Fitting(table store.Table, files []store.File) iter.Seq[[]store.File] {
	return func(yield func([]store.File) bool) {
		start, bytes := 0, int64(0)
		for i, file := range files {
			if bytes += file.Bytes; i+1 < len(files) && bytes+files[i+1].Bytes <= targetBytes(table) {
				continue
			}
			if !yield(files[start : i+1]) {
				return
			}
			start, bytes = i+1, 0
		}
	}
}

// Write stores the rows of a query that yields exactly table.Columns, in order,
// and returns files for the caller to commit: none for no rows. Their versions
// are 0, and they can be scanned at once.
func (l *Lake) Write(ctx context.Context, db duck.Session, table store.Table, query string) ([]store.File, error) {
	return l.write(ctx, db, table, query, inOrder)
}

// WriteUnordered is Write for rows whose order means nothing. It takes less memory.
func (l *Lake) WriteUnordered(ctx context.Context, db duck.Session, table store.Table, query string) ([]store.File, error) {
	return l.write(ctx, db, table, query, anyOrder)
}

// rowOrder is COPY's PRESERVE_ORDER.
type rowOrder bool

const inOrder, anyOrder rowOrder = true, false

func (l *Lake) write(ctx context.Context, db duck.Session, table store.Table, query string, order rowOrder) ([]store.File, error) {
	file, err := l.encode(ctx, db, table, query, order)
	switch {
	case err != nil || file.Rows == 0:
		return nil, err
	case file.Bytes <= inlineBytes:
		file.Inline, err = os.ReadFile(l.cache.path(file.Path))
		l.cache.adopt(file.Path, file.Bytes)
	case file.Bytes > 2*targetBytes(table) && file.Rows > rowGroupRows:
		return l.split(ctx, db, table, file)
	default:
		err = l.upload(ctx, file)
	}
	if err != nil {
		return nil, err
	}
	return []store.File{file}, nil
}

// encode writes a query's rows, if it has any, to a new file in the cache's
// folder. The cache does not know of it yet.
func (l *Lake) encode(ctx context.Context, db duck.Session, table store.Table, query string, order rowOrder) (store.File, error) {
	file := store.File{Path: newPath(table), Width: len(table.Columns)}
	local := l.cache.path(file.Path)
	// The driver cannot read all that COPY returns, hence the outer SELECT.
	statement := fmt.Sprintf(`WITH __sluice_copy AS (COPY (
%s
) TO $1 (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE %d, PRESERVE_ORDER %t, USE_TMP_FILE false, RETURN_STATS))
SELECT "count", file_size_bytes, to_json(column_statistics)::VARCHAR FROM __sluice_copy`, query, rowGroupRows, order)
	var report []byte
	var summaries map[string]deltalog.ColumnSummary
	err := duck.Classify(db.QueryRowContext(ctx, statement, local).Scan(&file.Rows, &file.Bytes, &report))
	if err == nil {
		err = json.Unmarshal(report, &summaries)
	}
	if err != nil || file.Rows == 0 {
		_ = os.Remove(local) // there may be none
		return store.File{}, err
	}
	file.Stats = deltalog.Stats(table.Columns, file.Rows, summaries)
	return file, nil
}

// split cuts an encoded file into pieces of whole row groups. DuckDB's own
// FILE_SIZE_BYTES would save the second pass, but does not keep the rows' order.
func (l *Lake) split(ctx context.Context, db duck.Session, table store.Table, whole store.File) ([]store.File, error) {
	local := l.cache.path(whole.Path)
	defer os.Remove(local)
	rowsEach := max(1, whole.Rows/(whole.Bytes/targetBytes(table))/rowGroupRows) * rowGroupRows
	var files []store.File
	for start := int64(0); start < whole.Rows; start += rowsEach {
		file, err := l.encode(ctx, db, table, fmt.Sprintf("SELECT %s FROM %s WHERE file_row_number >= %d AND file_row_number < %d",
			projection(table.Columns, whole.Width), readParquet([]string{local}, table.Columns), start, start+rowsEach), inOrder)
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
