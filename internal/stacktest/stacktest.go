// Package stacktest gives tests real services, started by the same code as the
// local stack. PostgreSQL and Temporal start on first use and are shared by a
// package's tests; a test fails if its service cannot start.
package stacktest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/localstack"
	"sluice/internal/scratch"
)

var (
	mainRunning bool
	databases   atomic.Int64

	cleanupsMu sync.Mutex
	cleanups   []func()

	postgres = shared(func(dir string) (*localstack.Postgres, error) {
		return localstack.StartPostgres(context.Background(), localstack.PostgresConfig{Dir: dir, Disposable: true})
	})
	temporal = shared(func(dir string) (*localstack.Temporal, error) {
		return localstack.StartTemporal(context.Background(), localstack.TemporalConfig{Dir: dir, InMemory: true})
	})
)

// Main runs a package's tests, then stops the servers that they used. Call it
// from TestMain.
func Main(m *testing.M) {
	mainRunning = true
	m.Run()
	cleanupsMu.Lock()
	defer cleanupsMu.Unlock()
	for _, cleanup := range cleanups {
		cleanup()
	}
}

// shared starts a server on first use, in a folder that Main removes.
func shared[S interface{ Stop() }](start func(dir string) (S, error)) func() (S, error) {
	return sync.OnceValues(func() (server S, err error) {
		if !mainRunning {
			return server, errors.New("call stacktest.Main from this package's TestMain")
		}
		dir, err := scratch.New("", "sluice-test-")
		if err != nil {
			return server, err
		}
		if server, err = start(dir.Path); err != nil {
			return server, errors.Join(err, dir.Remove())
		}
		cleanupsMu.Lock()
		defer cleanupsMu.Unlock()
		cleanups = append(cleanups, server.Stop, func() { _ = dir.Remove() })
		return server, nil
	})
}

// Postgres returns a superuser's URL for a new, empty database.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := postgres()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if _, err := conn.Exec(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return server.URL(name)
}

// Temporal returns the host:port of a server with the namespace "default".
func Temporal(t testing.TB) string {
	t.Helper()
	server, err := temporal()
	if err != nil {
		t.Fatal(err)
	}
	return server.Address
}
