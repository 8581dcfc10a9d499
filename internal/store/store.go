// Package store owns the catalog database: its schema, and the one commit by
// which anything becomes true.
//
// A file in the warehouse counts only while a row here names it, so a crash at
// any point leaves at worst files that vacuum removes. Only the holder of a
// pipeline's lease commits to its tables, and every commit checks that it still
// is the holder and still starts where the last commit ended.
package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"sluice/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound is wrapped by look-ups of something that does not exist.
var ErrNotFound = errors.New("not found")

const defaultConnections = 16

// commitTimeout gives up on a commit whose answer was lost. Unlike at any earlier point
// of a transaction, the server then has no reason to end the session.
var commitTimeout = 15 * time.Second

type executor interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Queries are the operations that can run alone or inside a transaction.
type Queries struct{ db executor }

// Store is a connection pool to the catalog database.
type Store struct {
	Queries
	pool *pgxpool.Pool
}

// Open connects to the catalog database and brings its schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fault.Userf("read the catalog database's address: %w", err)
	}
	config.MaxConns = max(config.MaxConns, defaultConnections)
	// A frozen process must not keep its locks past its lease.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = milliseconds(LeaseTimeout)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the catalog database: %w", err)
	}
	if err := migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the catalog database: %w", err)
	}
	return &Store{Queries{pool}, pool}, nil
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fault.Userf("its format is version %d, but this sluice knows only %d: upgrade sluice", stored, known)
	}
	return err
}

// Close closes every connection.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Snapshot runs read against the catalog as of one instant.
func (s *Store) Snapshot(ctx context.Context, read func(Queries) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return read(Queries{tx}) })
}

// Transact runs change in one transaction.
func (s *Store) Transact(ctx context.Context, change func(Queries) error) error {
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // if it fails, the connection is closed
	if err := change(Queries{tx}); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	return tx.Commit(bounded)
}

// all reads a query's rows into structs, column by field in order.
func all[T any](ctx context.Context, q Queries, sql string, args ...any) ([]T, error) {
	rows, _ := q.db.Query(ctx, sql, args...) // the error comes again from the rows
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// values is like all for a query of one column.
func values[T any](ctx context.Context, q Queries, sql string, args ...any) ([]T, error) {
	rows, _ := q.db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// one is like all for a single row, and returns ErrNotFound for none.
func one[T any](ctx context.Context, q Queries, sql string, args ...any) (T, error) {
	rows, _ := q.db.Query(ctx, sql, args...)
	row, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotFound
	}
	return row, err
}
