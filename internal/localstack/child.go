// Package localstack runs the services that Sluice needs on one machine, and
// shares them between commands.
//
// PostgreSQL and Temporal are child processes. They listen on loopback only,
// log to files, sit in their own process groups so that Ctrl-C reaches only
// their parent, and end when that parent does, even by SIGKILL. What a kill
// leaves on disk is recovered at the next start.
package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 5 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = 10 * time.Second
)

// launch describes a child process.
type launch struct {
	cmd          *exec.Cmd
	logPath      string
	orphanSignal syscall.Signal // what it gets if we die
	unprivileged bool           // it refuses to run as root
}

// child is a started process.
type child struct {
	launch
	exited chan struct{}
	err    error // set before exited closes
}

func (l launch) start() (*child, error) {
	log, err := createLog(l.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	l.cmd.Stdout, l.cmd.Stderr = log, log
	l.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if l.unprivileged && os.Geteuid() == 0 {
		l.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	c := &child{launch: l, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends. The lock
		// is never released, so this thread lasts as long as the child and no longer.
		runtime.LockOSThread()
		wait, err := startTethered(l.cmd, l.orphanSignal)
		started <- err
		if err == nil {
			c.err = wait()
			close(c.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", l.cmd.Path, err)
	}
	return c, nil
}

// createLog starts a new log and keeps the one before it.
func createLog(path string) (*os.File, error) {
	if err := os.Rename(path, path+".previous"); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Exited is closed when the process has ended.
func (c *child) Exited() <-chan struct{} { return c.exited }

// Failure describes why the process ended. Call it only once Exited is closed.
func (c *child) Failure() error {
	return fmt.Errorf("%s ended (%s); %s ends with:\n%s",
		filepath.Base(c.cmd.Path), c.cmd.ProcessState, c.logPath, lastLines(c.logPath))
}

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// await polls until ready reports true. Otherwise the process is gone on return.
func (c *child) await(ctx context.Context, ready func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := poll(ctx, func() (bool, error) {
		ended := !c.running()
		if ready(ctx) {
			return true, nil
		}
		if ended {
			return false, c.Failure()
		}
		return false, nil
	})
	if err != nil && c.running() {
		c.stop(c.orphanSignal)
		return fmt.Errorf("wait for %s (see %s): %w", filepath.Base(c.cmd.Path), c.logPath, err)
	}
	return err
}

// stop sends the signal and waits, killing a process that takes too long.
func (c *child) stop(signal syscall.Signal) {
	_ = c.cmd.Process.Signal(signal) // fails only if it has ended
	select {
	case <-c.exited:
	case <-time.After(stopTimeout):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
}

// poll calls done until it reports true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

func lastLines(path string) string {
	text, _ := os.ReadFile(path) // a missing log has no lines
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

// StartDisposable runs any other server as a child, and waits until its log has
// the text readyLine. Stop kills it.
func StartDisposable(ctx context.Context, cmd *exec.Cmd, logPath, readyLine string) (stop func(), err error) {
	server, err := launch{cmd: cmd, logPath: logPath, orphanSignal: syscall.SIGKILL}.start()
	if err != nil {
		return nil, err
	}
	return func() { server.stop(syscall.SIGKILL) }, server.await(ctx, func(context.Context) bool {
		log, _ := os.ReadFile(logPath) // an unreadable log is not ready
		return strings.Contains(string(log), readyLine)
	})
}
