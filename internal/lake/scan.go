package lake

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// The BIGINT columns that ScanOptions can add.
const (
	VersionColumn = schema.InternalPrefix + "version"
	FileColumn    = schema.InternalPrefix + "file"
)

const parallelRequests = 8

// ScanOptions narrow a scan to some versions' rows, or add columns at its end.
type ScanOptions struct {
	// Only rows added after version After and up to Through are read. A Through of
	// 0 is no bound. Files that have no version yet are read whole.
	After, Through int64
	// WithVersion adds VersionColumn: the version at which the row was added.
	WithVersion bool
	// WithFile adds FileColumn: the index of the row's file among those given.
	WithFile bool
}

// Scan is a DuckDB query that is valid until Release.
type Scan struct {
	SQL string
	// Paths are all the local files that SQL reads.
	Paths []string
	// Release lets the cache evict them. Calling it again does nothing.
	Release func()
}

// Scan returns a query for the files' rows, in order. Columns are the table's,
// or its first few; those past a file's Width are NULL, and narrower ones are cast.
// To leave others out, select from the result.
func (l *Lake) Scan(ctx context.Context, columns schema.Columns, files []store.File, options ScanOptions) (Scan, error) {
	var chosen []store.File
	var indexes []string
	for i, file := range files {
		if file.LastVersion == 0 || file.LastVersion > options.After && !options.beyond(file.FirstVersion) {
			chosen, indexes = append(chosen, file), append(indexes, strconv.Itoa(i))
		}
	}
	if len(chosen) == 0 {
		return Scan{SQL: slices.Concat(columns, options.added()).EmptyQuery(), Release: func() {}}, nil
	}
	scan, err := l.fetch(ctx, chosen)
	if err != nil {
		return Scan{}, err
	}
	// Each width gets a query of its own. DuckDB can fill in missing columns, but
	// fails on a filter over a field of a struct that it filled in.
	var queries []string
	start := 0
	for _, run := range runs(chosen, func(a, b store.File) bool { return a.Width == b.Width }) {
		for _, part := range smallStartApart(run) {
			end := start + len(part)
			queries = append(queries, options.query(columns, part, indexes[start:end], scan.Paths[start:end]))
			start = end
		}
	}
	scan.SQL = strings.Join(queries, " UNION ALL ")
	if len(queries) > 1 {
		scan.SQL = "SELECT * FROM (" + scan.SQL + ")"
	}
	return scan, nil
}

// runs cuts files into stretches of neighbours that belong together.
func runs[F any](files []F, together func(a, b F) bool) [][]F {
	var result [][]F
	start := 0
	for i := range files {
		if i+1 == len(files) || !together(files[i], files[i+1]) {
			result, start = append(result, files[start:i+1]), i+1
		}
	}
	return result
}

// smallStartApart keeps large files from passing for small. DuckDB takes each file of
// a query to be as large as the first, and builds a join from the smaller side.
func smallStartApart(files []store.File) [][]store.File {
	large := max(rowGroupRows, 8*files[0].Rows)
	if i := slices.IndexFunc(files, func(f store.File) bool { return f.Rows >= large }); i > 0 {
		return append([][]store.File{files[:i]}, smallStartApart(files[i:])...)
	}
	return [][]store.File{files}
}

// fetch makes the files local, and pins those that are in the cache.
func (l *Lake) fetch(ctx context.Context, files []store.File) (Scan, error) {
	paths := make([]string, len(files))
	var pinned []*cacheEntry
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, file := range files {
		if path, inPlace := l.warehouse.LocalPath(file.Path); inPlace && file.Inline == nil {
			paths[i] = path
			continue
		}
		entry := l.cache.pin(file.Path, file.Bytes)
		paths[i], pinned = entry.path, append(pinned, entry)
		group.Go(func() error {
			return entry.fill(func(path string) error {
				if file.Inline != nil {
					return os.WriteFile(path, file.Inline, 0o600)
				}
				return l.warehouse.Download(ctx, file.Path, "", path)
			})
		})
	}
	release := sync.OnceFunc(func() { l.cache.unpin(pinned...) })
	if err := group.Wait(); err != nil {
		release()
		return Scan{}, fmt.Errorf("fetch table files: %w", err)
	}
	return Scan{Paths: paths, Release: release}, nil
}

func (o ScanOptions) beyond(version int64) bool { return o.Through != 0 && version > o.Through }

func (o ScanOptions) added() schema.Columns {
	var columns schema.Columns
	if o.WithVersion {
		columns = append(columns, schema.Column{Name: VersionColumn, Type: schema.Of(schema.Long)})
	}
	if o.WithFile {
		columns = append(columns, schema.Column{Name: FileColumn, Type: schema.Of(schema.Long)})
	}
	return columns
}

func (o ScanOptions) query(columns schema.Columns, files []store.File, indexes, paths []string) string {
	var merged, cutsStart, cutsEnd bool
	versions := make([]string, len(files))
	for i, file := range files {
		versions[i] = strconv.FormatInt(file.FirstVersion, 10)
		if file.FirstVersion != file.LastVersion {
			versions[i], merged = "NULL", true
			cutsStart = cutsStart || file.FirstVersion <= o.After
			cutsEnd = cutsEnd || o.beyond(file.LastVersion)
		}
	}
	width := min(files[0].Width, len(columns))
	selected, from, version := []string{projection(columns, width)}, readParquet(paths, columns[:width]), ofFile(versions)
	if merged && o.WithVersion || cutsStart || cutsEnd {
		// A file of one version has no such column. Its default passes the
		// conditions, which stay plain enough to skip row groups.
		from, version = readWithVersion(paths, columns[:width], o.After+1), "coalesce("+version+", v)"
	}
	if o.WithVersion {
		selected = append(selected, version+" AS "+VersionColumn)
	}
	if o.WithFile {
		selected = append(selected, ofFile(indexes)+" AS "+FileColumn)
	}
	var conditions []string
	if cutsStart {
		conditions = append(conditions, fmt.Sprint("v > ", o.After))
	}
	if cutsEnd {
		conditions = append(conditions, fmt.Sprint("v <= ", o.Through))
	}
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + from
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return query
}

// ofFile picks, from one value for each file, that of the row's file.
func ofFile(values []string) string {
	return "([" + strings.Join(values, ", ") + "]::BIGINT[])[file_index::BIGINT + 1]"
}

// projection gives the columns that readParquet reads their names back.
func projection(columns schema.Columns, width int) string {
	selected := make([]string, len(columns))
	for i, column := range columns {
		value := "c" + strconv.Itoa(i)
		if i >= width {
			value = "NULL::" + column.Type.DuckDB()
		} else if column.Type.Contains(schema.Struct) {
			// This keeps filters out of the reader, which fails on a field that an older file lacks.
			value = "CASE WHEN " + value + " IS NOT NULL THEN " + value + " END"
		}
		selected[i] = value + " AS " + column.Quoted()
	}
	return strings.Join(selected, ", ")
}

// readParquet reads columns as c0, c1 and so on, so that none hides one of DuckDB's
// own, such as file_index.
func readParquet(paths []string, columns schema.Columns) string {
	types, aliases := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		types[i], aliases[i] = column.Quoted()+": "+duck.String(column.Type.DuckDB()), "c"+strconv.Itoa(i)
	}
	return fmt.Sprintf("read_parquet(%s, bound_schema = {%s}, hive_partitioning = false) AS stored(%s)",
		fileList(paths), strings.Join(types, ", "), strings.Join(aliases, ", "))
}

// readWithVersion is readParquet with VersionColumn as v. Only this form can fill in a
// missing column, but DuckDB plans it as if it gave one row.
func readWithVersion(paths []string, columns schema.Columns, ifMissing int64) string {
	const field = "%s: {name: '%s', type: %s, default_value: %s}"
	var fields []string
	for i, column := range columns {
		fields = append(fields, fmt.Sprintf(field, duck.String(column.Name), "c"+strconv.Itoa(i), duck.String(column.Type.DuckDB()), "NULL"))
	}
	fields = append(fields, fmt.Sprintf(field, duck.String(VersionColumn), "v", "'BIGINT'", duck.String(strconv.FormatInt(ifMissing, 10))))
	return fmt.Sprintf("read_parquet(%s, schema = MAP {%s}, hive_partitioning = false)", fileList(paths), strings.Join(fields, ", "))
}

// fileList names each file in a struct, which DuckDB never takes for a glob.
func fileList(paths []string) string {
	files := make([]string, len(paths))
	for i, path := range paths {
		files[i] = "{filename: " + duck.String(path) + "}"
	}
	return "[" + strings.Join(files, ", ") + "]"
}
