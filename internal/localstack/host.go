package localstack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"sluice/internal/fault"
)

// One host process runs a home's services, and commands attach to it. They
// agree through file locks alone, which the system frees when a process is killed.
const (
	hostLock  = "host.lock"  // the host holds it for life
	devLock   = "dev.lock"   // `sluice dev` holds it, also while it waits to be the host
	stateFile = "state.json" // true only while the host holds its lock
	usersLock = "users.lock" // commands share it; a host takes it to stop
	spawnLock = "spawn.lock" // a command holds it while it starts a host
	leaveLock = "leave.lock" // a command holds it while it detaches
)

// State tells commands where a running stack is.
type State struct {
	URL             string `json:"url"`
	AdminToken      string `json:"admin_token"`
	PostgresURL     string `json:"postgres_url"`
	TemporalAddress string `json:"temporal_address"`
	TemporalUI      string `json:"temporal_ui,omitempty"`
	KafkaBrokers    string `json:"kafka_brokers,omitempty"`
	SMTPAddress     string `json:"smtp_address,omitempty"`
	QueryHost       string `json:"query_host,omitempty"`
	QueryPort       int    `json:"query_port,omitempty"`
	// Announce fills in the rest.
	Dev bool `json:"dev"`
	PID int  `json:"pid"`
}

// Mode says how long a host stays.
type Mode int

const (
	// OnDemand hosts are spawned by Attach and stop when the last command leaves.
	OnDemand Mode = iota
	// Dev hosts stay until they are told to stop.
	Dev
)

// Host is this process's claim to run a home's services.
type Host struct {
	home                    string
	mode                    Mode
	dev, host, state, users *flock.Flock
}

func lockIn(home, name string) *flock.Flock { return flock.New(filepath.Join(home, name)) }

func stateLock(home string) *flock.Flock {
	return flock.New(filepath.Join(home, stateFile), flock.SetFlag(os.O_RDONLY))
}

// Claim makes this process the host, once any on-demand host has stopped. The
// caller starts the services, calls Announce and WaitUntilUnused, stops the
// services and calls Close.
func Claim(ctx context.Context, home string, mode Mode) (*Host, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("create the local stack's folder: %w", err)
	}
	h := &Host{home: home, mode: mode, dev: lockIn(home, devLock), host: lockIn(home, hostLock),
		state: stateLock(home), users: lockIn(home, usersLock)}
	claim := h.claimOnDemand
	if mode == Dev {
		claim = h.claimDev
	}
	if err := claim(ctx); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) claimDev(ctx context.Context) error {
	if only, err := h.dev.TryLock(); err != nil {
		return err
	} else if !only {
		return fault.Userf("sluice dev is already running in %s: use that one (see sluice env), or set SLUICE_HOME to another folder", h.home)
	}
	if claimed, err := h.host.TryLock(); claimed || err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Waiting for the commands that are using the local stack to finish.")
	_, err := h.host.TryLockContext(ctx, pollInterval)
	return err
}

func (h *Host) claimOnDemand(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		if _, running := Running(h.home); running {
			return false, fmt.Errorf("the local stack in %s is already running", h.home)
		}
		return h.host.TryLock()
	})
}

// Announce lets commands use the stack.
func (h *Host) Announce(state State) error {
	state.Dev, state.PID = h.mode == Dev, os.Getpid()
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := WritePrivate(h.state.Path(), text); err != nil {
		return fmt.Errorf("announce the local stack: %w", err)
	}
	return h.state.Lock()
}

// WaitUntilUnused returns when the services should stop: when ctx ends, which
// is no error, or when an on-demand host has no command left. From then on, new
// commands wait for the next host.
func (h *Host) WaitUntilUnused(ctx context.Context) error {
	defer h.withdraw()
	if h.mode == Dev {
		<-ctx.Done()
		return nil
	}
	if _, err := h.users.TryLockContext(ctx, pollInterval); !errors.Is(err, ctx.Err()) {
		return err
	}
	return nil
}

func (h *Host) withdraw() {
	if h.state.Locked() {
		os.Remove(h.state.Path()) // a leftover counts for nothing without its lock
		h.state.Close()
	}
}

// Close gives up the claim. The services must have stopped.
func (h *Host) Close() {
	h.withdraw()
	h.host.Close()
	h.dev.Close()
	h.users.Close()
}

// Running reports the state of the stack in home, if a host is serving there.
// It changes nothing, and does not keep an on-demand host from stopping.
func Running(home string) (State, bool) {
	lock := stateLock(home)
	defer lock.Close()
	if abandoned, err := lock.TryRLock(); abandoned || err != nil {
		return State{}, false
	}
	var state State
	text, err := os.ReadFile(lock.Path())
	if err != nil || json.Unmarshal(text, &state) != nil {
		return State{}, false
	}
	return state, true
}
