package localstack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const (
	postgresUser = "sluice"
	// nobody is the user and group that PostgreSQL runs as when we are root.
	nobody = 65534
)

var postgresSettings = []string{
	"listen_addresses=" + loopback,
	"unix_socket_directories=", // a socket's path is limited to about 100 bytes
	"wal_level=logical",
	"max_connections=200",
	"max_replication_slots=100",
	"max_wal_senders=20",
	"shared_buffers=64MB",
	"max_wal_size=512MB",
	"timezone=UTC",
	"jit=off",
}

// PostgresConfig describes a private PostgreSQL server.
type PostgresConfig struct {
	// Dir is the server's own folder, made if needed: data, password, port and log.
	Dir string
	// Disposable trades safety in a power cut for speed.
	Disposable bool
}

// Postgres is a running server.
type Postgres struct {
	*child
	port     int
	password string
}

// URL connects to a database as the superuser. The database postgres always exists.
func (p *Postgres) URL(database string) string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(postgresUser, p.password),
		Host: address(p.port), Path: "/" + database, RawQuery: "sslmode=disable"}
	return u.String()
}

// Stop ends all sessions, shuts down cleanly and waits for that.
func (p *Postgres) Stop() { p.stop(syscall.SIGINT) }

// StartPostgres starts a server on its last port or else a free one, making its
// cluster if there is none. The context bounds the start only.
func StartPostgres(ctx context.Context, config PostgresConfig) (*Postgres, error) {
	server, err := startPostgres(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return server, nil
}

func startPostgres(ctx context.Context, config PostgresConfig) (_ *Postgres, err error) {
	c := cluster{PostgresConfig: config}
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return nil, err
	}
	if c.program, err = postgresProgram.find(ctx); err != nil {
		return nil, err
	}
	if err := c.claim(ctx); err != nil {
		return nil, err
	}
	defer c.lock.Close()
	if _, err = os.Stat(c.path("data")); errors.Is(err, os.ErrNotExist) {
		err = c.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	return retryTakenPort(func() (*Postgres, error) { return c.serve(ctx) })
}

// cluster is a server's folder.
type cluster struct {
	PostgresConfig
	program string
	// lock is inherited by every PostgreSQL process, so whoever takes it knows
	// that the last backend of an earlier server is gone.
	lock *os.File
}

func (c *cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *cluster) claim(ctx context.Context) (err error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	if err := giveToPostgres(c.Dir); err != nil {
		return err
	}
	if c.lock, err = os.OpenFile(c.path("lock"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 3*stopTimeout, fmt.Errorf("another server is still using %s", c.Dir))
	defer cancel()
	err = poll(ctx, func() (bool, error) {
		err := syscall.Flock(int(c.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		c.lock.Close()
	}
	return err
}

func giveToPostgres(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (c *cluster) launch(program string, args ...string) (*child, error) {
	cmd := exec.Command(filepath.Join(filepath.Dir(c.program), program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{c.lock}
	// On SIGQUIT the server takes its backends with it and frees its shared memory.
	return launch{cmd: cmd, logPath: c.path(program + ".log"), orphanSignal: syscall.SIGQUIT, unprivileged: true}.start()
}

// create makes the cluster under another name, so that "data" is always whole.
func (c *cluster) create(ctx context.Context) error {
	unfinished, password := c.path("data.unfinished"), c.path("password")
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := WritePrivate(password, []byte(rand.Text())); err != nil {
		return err
	}
	if err := giveToPostgres(password); err != nil {
		return err
	}
	args := []string{"--pgdata", unfinished, "--username", postgresUser, "--pwfile", password,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C"}
	if c.Disposable {
		args = append(args, "--no-sync")
	}
	initdb, err := c.launch("initdb", args...)
	if err != nil {
		return err
	}
	if err := initdb.await(ctx, func(context.Context) bool { return !initdb.running() && initdb.err == nil }); err != nil {
		return err
	}
	return os.Rename(unfinished, c.path("data"))
}

func (c *cluster) serve(ctx context.Context) (*Postgres, error) {
	password, err := os.ReadFile(c.path("password"))
	if err != nil {
		return nil, err
	}
	// We hold the lock, so this file is stale even if its process id is in use again.
	pidFile := c.path("data/postmaster.pid")
	if err := os.RemoveAll(pidFile); err != nil {
		return nil, err
	}
	port, err := vacate(ListenAgain(c.Dir, 0))
	if err != nil {
		return nil, err
	}
	args := []string{"-D", c.path("data"), "-p", strconv.Itoa(port)}
	for _, setting := range postgresSettings {
		args = append(args, "-c", setting)
	}
	if c.Disposable {
		args = append(args, "-c", "fsync=off", "-c", "full_page_writes=off")
	}
	server, err := c.launch("postgres", args...)
	if err != nil {
		return nil, err
	}
	err = server.await(ctx, func(context.Context) bool {
		status, _ := os.ReadFile(pidFile) // its last line is the server's state
		return strings.HasSuffix(strings.TrimSpace(string(status)), "\nready")
	})
	if err != nil {
		return nil, err
	}
	return &Postgres{child: server, port: port, password: string(password)}, nil
}
