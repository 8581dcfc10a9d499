package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"

	"sluice/examples"
	"sluice/internal/localstack"
)

// stack is a new home with the examples beside it and, once started, `sluice dev`.
type stack struct {
	settings
	localstack.State
	scratch
	dev *exec.Cmd
	// commandPID is that of the latest other command.
	commandPID atomic.Int64
}

func newStack(s settings) (*stack, error) {
	dir, err := newScratch(s)
	if err != nil {
		return nil, err
	}
	return &stack{settings: s, scratch: dir}, os.CopyFS(dir.path("examples"), examples.Files)
}

// withStack runs work against a new `sluice dev`.
func withStack(ctx context.Context, s settings, work func(*stack) error) error {
	st, err := newStack(s)
	if err != nil {
		return err
	}
	defer st.close()
	if err := st.start(ctx); err != nil {
		return err
	}
	return work(st)
}

func (s *stack) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, args...)
	command.Env = append(os.Environ(), "SLUICE_HOME="+s.path("home"), "SLUICE_URL=", "AWS_EC2_METADATA_DISABLED=true")
	return command
}

func (s *stack) start(ctx context.Context) error {
	s.dev = s.command(context.WithoutCancel(ctx), "dev")
	s.dev.Stderr = os.Stderr
	output, err := s.dev.StdoutPipe()
	if err != nil {
		return err
	}
	if err := s.dev.Start(); err != nil {
		s.dev = nil
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "ready") {
			s.State, _ = localstack.Running(s.path("home"))
			return nil
		}
	}
	return errors.New("sluice dev did not start")
}

func (s *stack) close() {
	if s.dev != nil {
		_ = s.dev.Process.Signal(syscall.SIGTERM) // it may have ended by itself
		_ = s.dev.Wait()
	}
	s.remove()
}

// memory counts the stack and the command that is talking to it.
func (s *stack) memory() memoryUse {
	use := measureTree(s.PID)
	use.stack += measureTree(int(s.commandPID.Load())).stack
	return use
}

// sluice runs a command and returns its standard output.
func (s *stack) sluice(ctx context.Context, input string, args ...string) (string, error) {
	command := s.command(ctx, args...)
	var output, messages strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &output, &messages
	err := command.Start()
	if err == nil {
		s.commandPID.Store(int64(command.Process.Pid))
		err = command.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("sluice %s: %w\n%s", strings.Join(args, " "), err, messages.String())
	}
	return strings.TrimSpace(output.String()), nil
}

func (s *stack) do(ctx context.Context, args ...string) error {
	_, err := s.sluice(ctx, "", args...)
	return err
}

// expect fails unless a query gives one row with the wanted values.
func (s *stack) expect(ctx context.Context, query, want string) error {
	output, err := s.sluice(ctx, "", "sql", "--format", "csv", query)
	if _, got, _ := strings.Cut(output, "\n"); err == nil && got != want {
		return fmt.Errorf("%s gave %s, not %s", query, got, want)
	}
	return err
}

// connect signs in to the Postgres endpoint, as a BI tool does.
func (s *stack) connect(ctx context.Context, user, token, catalog string) (*pgx.Conn, error) {
	return pgx.Connect(ctx, fmt.Sprintf("postgres://%s:%s@%s:%d/%s?sslmode=disable", user, token, s.QueryHost, s.QueryPort, catalog))
}
