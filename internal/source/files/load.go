package files

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/duck"
	"sluice/internal/fault"
)

// load is some staged files on their way into one typed table.
type load struct {
	*reader
	name   string
	files  []*stagedFile
	scans  []*scan
	fields fields // the reader's, until the load evolves them
	// holders counts the slices that still need the load's tables.
	holders atomic.Int64
}

// loadFiles parses staged files and, if that succeeds, moves the reader's schema
// on. The caller must release the load.
func (r *reader) loadFiles(ctx context.Context, files []*stagedFile) (*load, error) {
	// The name is random since a slice may outlive its reader, whose name is reused.
	l := &load{reader: r, name: r.env.Name + "_" + rand.Text(), files: files}
	l.holders.Store(1)
	for i, file := range files {
		file.index = i
	}
	err := l.fill(ctx)
	if r.format != formatJSON && r.format != formatText && isOfContent(err) {
		if err = l.repair(ctx); err == nil {
			err = l.fill(ctx)
		}
	}
	if err == nil {
		err = l.finish(ctx)
	}
	l.drop("records")
	if err != nil {
		l.release()
		if fault.ClassOf(err) == fault.Passing {
			err = fmt.Errorf("read %s: %w", origin(files), duck.Classify(err))
		}
		return nil, err
	}
	if r.streaming && !slices.ContainsFunc(files, func(f *stagedFile) bool { return f.rows > 0 }) {
		l.fields = r.fields // a stream keeps its types for good, so only rows may settle them
	}
	if len(l.fields) > 0 {
		r.fields = r.withDeclared(l.fields)
	}
	return l, nil
}

// fill makes the table of rows. It fails if any line of CSV is broken.
func (l *load) fill(ctx context.Context) (err error) {
	l.fields = slices.Clone(l.reader.fields)
	if l.scans, err = l.plan(ctx); err != nil {
		return err
	}
	for _, s := range l.scans {
		l.addPartitions(s)
	}
	if err := l.evolve(); err != nil {
		return err
	}
	l.scans = slices.DeleteFunc(l.scans, func(s *scan) bool { return s.files[0].done || len(l.fields) == 0 })
	if err := l.guessTypes(ctx); err != nil {
		return err
	}
	misfits, err := l.convert(ctx)
	if err != nil {
		return err
	}
	if changed, err := l.refine(ctx, misfits); err != nil || !changed {
		return err
	}
	_, err = l.convert(ctx)
	return err
}

func (l *load) plan(ctx context.Context) ([]*scan, error) {
	one := l.jsonScan
	switch l.format {
	case formatCSV, formatExcel:
		return l.csvScans()
	case formatParquet:
		return l.parquetScans(ctx)
	case formatText:
		one = l.textScan
	}
	s, err := one(ctx)
	if err != nil || len(s.files) == 0 {
		return nil, err
	}
	return []*scan{s}, nil
}

// repair takes what DuckDB cannot read out of the staged files: lines if it can,
// or else whole files.
func (l *load) repair(ctx context.Context) error {
	attempt := l.repairCSV
	if l.format == formatParquet {
		attempt = l.checkParquet
	}
	for _, s := range l.scans {
		if err := attempt(ctx, s.files); err == nil {
			continue
		}
		for _, file := range s.files {
			if err := file.rejectIfUnreadable(blameFile(file, attempt(ctx, []*stagedFile{file}))); err != nil {
				return err
			}
		}
	}
	return nil
}

// isOfContent reports whether DuckDB may have failed for what is in a file.
func isOfContent(err error) bool {
	failure, ok := errors.AsType[*duckdb.Error](err)
	return ok && !slices.Contains([]duckdb.ErrorType{
		duckdb.ErrorTypeOutOfMemory, duckdb.ErrorTypeInterrupt, duckdb.ErrorTypeFatal, duckdb.ErrorTypeInternal,
		duckdb.ErrorTypeBinder, duckdb.ErrorTypeParser, duckdb.ErrorTypePermission,
	}, failure.Type) && !strings.Contains(failure.Msg, "Cannot open file")
}

// blameFile makes a failure to parse one file an unreadable error.
func blameFile(file *stagedFile, err error) error {
	if !isOfContent(err) {
		return err
	}
	failure, _ := errors.AsType[*duckdb.Error](err)
	message, _, _ := strings.Cut(failure.Msg, "\n")
	return unreadable{errors.New(strings.ReplaceAll(message, file.path, file.Key))}
}

func (l *load) scannable() []*stagedFile {
	return slices.DeleteFunc(slices.Clone(l.files), func(f *stagedFile) bool { return f.done })
}

func (l *load) table(role string) string { return l.name + "_" + role }

func (l *load) exec(ctx context.Context, statement string) error {
	_, err := l.env.DB.ExecContext(ctx, statement)
	return err
}

// release frees the load's tables once the last holder has called it.
func (l *load) release() {
	if l.holders.Add(-1) == 0 {
		l.drop("rows")
		l.drop("rejects")
	}
}

// drop can fail only if DuckDB is closed or broken, which frees the table too.
func (l *load) drop(role string) {
	_ = l.exec(context.Background(), "DROP TABLE IF EXISTS "+l.table(role))
}

func eachRow(ctx context.Context, session duck.Session, query string, visit func(*sql.Rows) error) error {
	rows, err := session.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
