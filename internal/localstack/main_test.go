package localstack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const roleVariable = "LOCALSTACK_TEST_ROLE"

// roles are what the test binary does when a test runs it as another process.
var roles = map[string]func(ctx context.Context, home string) error{
	"servers": func(ctx context.Context, home string) error {
		postgres, err := StartPostgres(ctx, PostgresConfig{Dir: filepath.Join(home, "postgres"), Disposable: true})
		if err != nil {
			return err
		}
		temporal, err := StartTemporal(ctx, TemporalConfig{Dir: home, InMemory: true})
		if err != nil {
			return err
		}
		return reportAndStay(address(postgres.port), temporal.Address)
	},
	"host": func(ctx context.Context, home string) error {
		host, err := Claim(ctx, home, OnDemand)
		if err != nil {
			return err
		}
		defer host.Close()
		if err := host.Announce(State{URL: "on demand"}); err != nil {
			return err
		}
		defer time.Sleep(50 * time.Millisecond) // as services take to stop
		return host.WaitUntilUnused(ctx)
	},
	"broken host": func(context.Context, string) error { return errors.New("the disk is full") },
	"command": func(ctx context.Context, home string) error {
		_, detach, err := Attach(ctx, home, role("host", home))
		if err != nil {
			return err
		}
		defer detach()
		return reportAndStay("attached")
	},
}

func reportAndStay(words ...string) error {
	fmt.Println(strings.Join(words, " "))
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func TestMain(m *testing.M) {
	play := roles[os.Getenv(roleVariable)]
	if play == nil {
		m.Run()
	} else if err := play(context.Background(), os.Getenv("SLUICE_HOME")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func role(name, home string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+name, "SLUICE_HOME="+home)
	return cmd
}

// startRole returns the process and its first line. It stays until the test ends.
func startRole(t *testing.T, name, home string) (*exec.Cmd, string) {
	cmd := role(name, home)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // the test may have killed it
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return cmd, line
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, poll(ctx, func() (bool, error) { return holds(), nil }))
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}
