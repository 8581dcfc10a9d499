// Package duck opens the in-process DuckDB that runs all SQL, with the settings
// that every user of it needs: local files only, and no extension downloads.
package duck

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/fault"
)

// Config bounds one DuckDB instance. Zero values take DuckDB's defaults, except
// that the time zone is UTC and nothing spills to disk without a SpillDir.
type Config struct {
	MemoryBytes int64
	Threads     int
	SpillDir    string
	TimeZone    string
}

// Session is a whole instance (*sql.DB) or one connection to it (*sql.Conn).
type Session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Open starts a private in-memory instance.
func Open(ctx context.Context, config Config) (*sql.DB, error) {
	settings := url.Values{
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"allow_community_extensions":   {"false"},
		// With threads that write in the background, a COPY whose query fails can deadlock.
		"async_threads": {"0"},
	}
	if config.MemoryBytes > 0 {
		settings.Set("memory_limit", strconv.FormatInt(config.MemoryBytes, 10)+"B")
	}
	if config.Threads > 0 {
		settings.Set("threads", strconv.Itoa(config.Threads))
	}
	connector, err := duckdb.NewConnector(":memory:?"+settings.Encode(), nil)
	if err != nil {
		return nil, fmt.Errorf("open DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	zone := config.TimeZone
	if zone == "" {
		zone = "UTC"
	}
	setup := "SET GLOBAL TimeZone = " + String(zone) + "; SET GLOBAL temp_directory = " + String(config.SpillDir)
	if _, err := db.ExecContext(ctx, setup); err != nil {
		return nil, errors.Join(fmt.Errorf("configure DuckDB: %w", err), db.Close())
	}
	return db, nil
}

// String quotes any text as a DuckDB string literal.
func String(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.ContainsRune(text, 0) {
		// The C interface would end the statement at the NUL.
		return "(" + strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '") + ")"
	}
	return quoted
}

// Strings quotes texts as a DuckDB list literal.
func Strings(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = String(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

const memoryAdvice = "The pipeline needs more than its share of the worker's memory for work that cannot spill to disk, such as one very " +
	"large list or string: narrow the query, run fewer pipelines there, or give `sluice worker` more with --memory-mib and --worker-memory-mib"

// Classify marks as the user's those DuckDB errors that the SQL or the data
// caused, so that nothing retries them.
func Classify(err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return err
	}
	switch failure.Type {
	case duckdb.ErrorTypeIO, duckdb.ErrorTypeInterrupt, duckdb.ErrorTypeFatal, duckdb.ErrorTypeInternal,
		duckdb.ErrorTypeTransaction, duckdb.ErrorTypeConnection:
		return err
	case duckdb.ErrorTypeOutOfMemory:
		// The rest of DuckDB's text advises settings that users do not have.
		failure.Msg, _, _ = strings.Cut(failure.Msg, "\n")
		failure.Msg += "\n" + memoryAdvice
		return fault.As(fault.User, err)
	default:
		return fault.As(fault.User, err)
	}
}
