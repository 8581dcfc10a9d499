package localstack

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

const (
	usualTemporalPort   = 7233
	usualTemporalUIPort = 8233
)

// TemporalConfig describes Temporal's development server.
type TemporalConfig struct {
	// Dir is the server's own folder, made if needed: database and log.
	Dir string
	// InMemory runs it on a free port with no UI, and forgets every workflow and
	// schedule when it stops. Otherwise it tries the usual ports first.
	InMemory bool
}

// Temporal is a running server with the namespace "default".
type Temporal struct {
	*child
	Address string // host:port
	UI      string // URL, or "" if in memory
}

// Stop ends the server and waits for that. Its orderly shutdown takes seconds
// and saves nothing: SQLite has already committed all that was acknowledged.
func (t *Temporal) Stop() { t.stop(syscall.SIGKILL) }

// StartTemporal starts a server. The context bounds the start only.
func StartTemporal(ctx context.Context, config TemporalConfig) (*Temporal, error) {
	program, err := TemporalCLI(ctx)
	if err != nil {
		return nil, err
	}
	if !config.InMemory {
		// Stacks that start together take turns at the usual ports, or one would take
		// the other's server for its own. The program is the one file that they share.
		turn := flock.New(program, flock.SetFlag(os.O_RDONLY))
		if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
			return nil, fmt.Errorf("start Temporal: %w", err)
		}
		defer turn.Close()
	}
	server, err := retryTakenPort(func() (*Temporal, error) { return startTemporal(ctx, program, config) })
	if err != nil {
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	return server, nil
}

func startTemporal(ctx context.Context, program string, config TemporalConfig) (*Temporal, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	server := &Temporal{}
	args := []string{"server", "start-dev", "--ip", loopback, "--log-level", "warn",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"}
	usualPort := 0
	if config.InMemory {
		args = append(args, "--headless")
	} else {
		uiPort, err := FreePort(usualTemporalUIPort)
		if err != nil {
			return nil, err
		}
		usualPort, server.UI = usualTemporalPort, "http://"+address(uiPort)
		args = append(args, "--ui-port", strconv.Itoa(uiPort), "--db-filename", filepath.Join(config.Dir, "temporal.db"),
			"--sqlite-pragma", "journal_mode=WAL")
	}
	port, err := FreePort(usualPort)
	if err != nil {
		return nil, err
	}
	server.Address = address(port)
	cmd := exec.Command(program, append(args, "--port", strconv.Itoa(port))...)
	server.child, err = launch{cmd: cmd, logPath: filepath.Join(config.Dir, "temporal.log"), orphanSignal: syscall.SIGKILL}.start()
	if err != nil {
		return nil, err
	}
	return server, server.await(ctx, server.serving)
}

func (t *Temporal) serving(ctx context.Context) bool {
	// gRPC would wait for a second after a refused connection.
	conn, err := net.Dial("tcp", t.Address)
	if err != nil {
		return false
	}
	conn.Close()
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	temporal, err := client.DialContext(ctx, client.Options{HostPort: t.Address, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return false
	}
	defer temporal.Close()
	_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace})
	return err == nil
}
