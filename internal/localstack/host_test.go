package localstack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func attach(t *testing.T, home string) (State, func()) {
	t.Helper()
	state, detach, err := Attach(t.Context(), home, role("host", home))
	must(t, err)
	return state, detach
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func running(home string) bool {
	_, running := Running(home)
	return running
}

func TestAttach_TheLastOneOutStopsTheHost(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	first, detachFirst := attach(t, home)
	second, detachSecond := attach(t, home)
	if first != second || first.URL != "on demand" || first.Dev {
		t.Errorf("got %+v and %+v", first, second)
	}
	if info, err := os.Stat(filepath.Join(home, stateFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the state file is %v, %v", info, err)
	}
	if detachFirst(); !running(home) {
		t.Error("the host stopped under a command")
	}
	if detachSecond(); running(home) || alive(first.PID) {
		t.Error("the host outlived its last command")
	}
}

func TestAttach_RacingCommandsAlwaysHaveAHostAndLeaveNone(t *testing.T) {
	home := t.TempDir()
	var commands sync.WaitGroup
	var hosts sync.Map
	for i := range 6 {
		commands.Go(func() {
			for range 8 {
				state, detach, err := Attach(t.Context(), home, role("host", home))
				if err != nil {
					t.Error(err)
					return
				}
				hosts.Store(state.PID, nil)
				time.Sleep(time.Duration(i) * time.Millisecond)
				if now, _ := Running(home); now != state {
					t.Errorf("attached to %+v, but the host is %+v", state, now)
				}
				detach()
				time.Sleep(time.Duration(i) * 9 * time.Millisecond)
			}
		})
	}
	commands.Wait()
	for pid := range hosts.Range {
		if alive(pid.(int)) {
			t.Errorf("host %d is left", pid)
		}
	}
}

func TestAttach_NeedsNoTemporal(t *testing.T) {
	postgres, err := postgresProgram.find(t.Context())
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(postgres, filepath.Join(bin, "postgres")))
	// An installer that refuses keeps a failure of this test from downloading anything.
	must(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, detach := attach(t, t.TempDir())
	detach()
}

func TestHost_StopsWhenItsCommandIsKilled(t *testing.T) {
	home := t.TempDir()
	command, _ := startRole(t, "command", home)
	if !running(home) {
		t.Fatal("no host is running")
	}
	must(t, command.Process.Kill())
	eventually(t, func() bool { return !running(home) })
}

func TestAttach_ReplacesAKilledHost(t *testing.T) {
	home := t.TempDir()
	killed, detachKilled := attach(t, home)
	must(t, syscall.Kill(killed.PID, syscall.SIGKILL))
	eventually(t, func() bool { return !running(home) })
	fresh, detach := attach(t, home)
	if fresh.PID == killed.PID {
		t.Error("the killed host's state was believed")
	}
	detachKilled()
	detach()
}

func TestAttach_ReportsWhyTheHostDidNotStart(t *testing.T) {
	home := t.TempDir()
	if _, _, err := Attach(t.Context(), home, role("broken host", home)); err == nil || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("got %v", err)
	}
}

func TestClaim_DevWaitsForAnOnDemandHostAndRefusesASecondDev(t *testing.T) {
	home := t.TempDir()
	_, detach := attach(t, home)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Claim(brief, home, Dev); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("beside a running host, got %v", err)
	}
	time.AfterFunc(50*time.Millisecond, detach)
	dev, err := Claim(t.Context(), home, Dev)
	must(t, err)
	defer dev.Close()
	if _, err := Claim(t.Context(), home, Dev); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("a second dev got %v", err)
	}

	// A command that comes while dev is starting ends up with dev.
	announced := make(chan error, 1)
	time.AfterFunc(100*time.Millisecond, func() { announced <- dev.Announce(State{URL: "dev"}) })
	state, detach := attach(t, home)
	must(t, <-announced)
	if detach(); !state.Dev || state.URL != "dev" || !running(home) {
		t.Errorf("got %+v; running afterwards: %t", state, running(home))
	}
}
