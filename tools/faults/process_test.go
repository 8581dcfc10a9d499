//go:build conformance && linux

package faults

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	restartDelay = time.Second
	// stopGrace is that of docker-compose.yml.
	stopGrace = 20 * time.Second
)

// process is a server that is started again whenever it ends, as a container is.
type process struct {
	name string
	// ready says whether it serves.
	ready func(context.Context) error
	// down keeps it from starting while it is locked.
	down    sync.Mutex
	current atomic.Pointer[life]
}

// life is one stretch from a start to an end.
type life struct {
	*os.Process
	ended chan struct{}
}

// supervise runs the command line until the test ends, and fails the test if it
// panics or dies of a signal that nobody sent.
func (r *rig) supervise(name string, line, env []string, ready func(context.Context) error) *process {
	p := &process{name: name, ready: ready}
	log, err := os.Create(filepath.Join(r.dir, name+".log"))
	must(r.T, err)
	start := func() (*exec.Cmd, error) {
		p.down.Lock()
		defer p.down.Unlock()
		command := exec.CommandContext(r.Context(), line[0], line[1:]...)
		command.Env, command.Dir, command.Stdout, command.Stderr = append(env, "PATH="+os.Getenv("PATH")), r.dir, log, log
		command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		err := command.Start()
		if err == nil {
			p.current.Store(&life{command.Process, make(chan struct{})})
		}
		return command, err
	}
	var running sync.WaitGroup
	r.Cleanup(running.Wait)
	running.Go(func() {
		runtime.LockOSThread() // Pdeathsig comes when the starting thread ends
		defer log.Close()
		for ; r.Context().Err() == nil; pause(r.Context(), restartDelay) {
			command, err := start()
			if err != nil {
				fmt.Fprintln(log, "could not start:", err)
				continue
			}
			_ = command.Wait() // its state says more
			close(p.current.Load().ended)
			fmt.Fprintln(log, time.Now().Format(time.TimeOnly), "ended:", command.ProcessState)
			status := command.ProcessState.Sys().(syscall.WaitStatus)
			if status.ExitStatus() == 2 || status.Signaled() && status.Signal() != syscall.SIGKILL && status.Signal() != syscall.SIGTERM {
				r.Errorf("%s crashed by itself (%s): see %s", name, command.ProcessState, log.Name())
			}
		}
	})
	return p
}

// end sends a signal, and waits until the process has ended.
func (p *process) end(signal syscall.Signal) {
	if now := p.current.Load(); now != nil {
		_ = now.Signal(signal) // fails only if it has ended
		defer time.AfterFunc(stopGrace, func() { _ = now.Kill() }).Stop()
		<-now.ended
	}
}

func (p *process) kill() { p.end(syscall.SIGKILL) }

// crash kills the process, and keeps it down until meanwhile returns.
func (p *process) crash(meanwhile func() error) error {
	p.down.Lock()
	defer p.down.Unlock()
	p.kill()
	return meanwhile()
}

// freeze stops the process until thaw is called.
func (p *process) freeze() (thaw func()) {
	now := p.current.Load()
	_ = now.Signal(syscall.SIGSTOP) // both fail only if another fault has killed it
	return func() { _ = now.Signal(syscall.SIGCONT) }
}

func (p *process) await(ctx context.Context) error {
	return eventually(ctx, p.name+" serves", p.ready)
}
