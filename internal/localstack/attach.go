package localstack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Attach returns the state of the stack in home, and keeps an on-demand host
// running until detach is called or this process ends. If there is no host it
// starts spawn, a command that calls Claim with OnDemand, in its own session with
// SLUICE_HOME set and its output in host.log. The last command's detach returns
// once that host is gone.
func Attach(ctx context.Context, home string, spawn *exec.Cmd) (state State, detach func(), err error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return State{}, nil, fmt.Errorf("create the local stack's folder: %w", err)
	}
	// This waits out a host that is stopping, and keeps any other from beginning to.
	users := lockIn(home, usersLock)
	if _, err := users.TryRLockContext(ctx, pollInterval); err != nil {
		return State{}, nil, fmt.Errorf("attach to the local stack: %w", err)
	}
	if state, err = findHost(ctx, home, spawn); err != nil {
		users.Close()
		return State{}, nil, fmt.Errorf("start the local stack: %w", err)
	}
	return state, func() { leave(home, users, state) }, nil
}

func findHost(ctx context.Context, home string, spawn *exec.Cmd) (State, error) {
	turn := lockIn(home, spawnLock)
	if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
		return State{}, err
	}
	defer turn.Close()
	if state, running := Running(home); running {
		return state, nil
	}
	// Install here, where the user sees why the first start is slow. Temporal is
	// left to the commands that need it.
	if _, err := postgresProgram.find(ctx); err != nil {
		return State{}, err
	}
	host, err := spawnHost(home, spawn)
	if err != nil {
		return State{}, err
	}
	var state State
	err = host.await(ctx, func(context.Context) (running bool) {
		state, running = Running(home)
		return running
	})
	if err == nil && state.PID != spawn.Process.Pid {
		host.stop(syscall.SIGKILL) // another host was already starting
	}
	return state, err
}

// spawnHost starts the one child that may outlive us, as other commands share it.
func spawnHost(home string, cmd *exec.Cmd) (*child, error) {
	logPath := filepath.Join(home, "host.log")
	log, err := createLog(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(cmd.Environ(), "SLUICE_HOME="+home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	host := &child{launch: launch{cmd: cmd, logPath: logPath, orphanSignal: syscall.SIGTERM}, exited: make(chan struct{})}
	go func() {
		host.err = cmd.Wait()
		close(host.exited)
	}()
	return host, nil
}

// leave gives up our share of users and, if it was the last, waits for the host
// to end. The host stops whether or not we see it do so, so errors only cut the
// wait short.
func leave(home string, users *flock.Flock, host State) {
	defer users.Close()
	if host.Dev {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*stopTimeout)
	defer cancel()
	// One at a time, or two that leave could each take the other for a user.
	turn := lockIn(home, leaveLock)
	_, _ = turn.TryLockContext(ctx, pollInterval)
	defer turn.Close()
	stopping := false
	_ = poll(ctx, func() (bool, error) {
		shared := sharedByOthers(users)
		now, _ := Running(home)
		stopping = now.PID != host.PID
		return shared || stopping, nil
	})
	if !stopping {
		return
	}
	_, _ = users.TryRLockContext(ctx, pollInterval) // free once the services have stopped
	users.Close()
	// Bounded, since a host whose parent has gone may never be reaped in a container.
	ctx, cancel = context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = poll(ctx, func() (bool, error) { return syscall.Kill(host.PID, 0) != nil, nil })
}

// sharedByOthers releases the lock and reports whether others hold it shared.
func sharedByOthers(users *flock.Flock) bool {
	users.Close()
	defer users.Close()
	if free, _ := users.TryLock(); free {
		return false
	}
	shared, _ := users.TryRLock()
	return shared
}
