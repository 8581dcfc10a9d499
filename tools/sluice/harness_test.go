package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"sluice/catalog/query"
	"sluice/internal/localstack"
	"sluice/internal/stacktest"
	"sluice/workflows/dispatch"
)

// waitLimit only keeps a broken test from hanging. Nothing here is timed.
const waitLimit = 2 * time.Minute

var binary string

func TestMain(m *testing.M) {
	query.RunChildIfAsked()
	dir, err := os.MkdirTemp("", "sluice-binary-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "sluice")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build sluice: %v\n%s", err, output))
	}
	stacktest.Main(m)
}

// shell runs the binary as one user, with a home and a current folder of its own.
type shell struct {
	*testing.T
	home, dir string
	env       []string
}

func newShell(t *testing.T) shell {
	s := shell{T: t, home: t.TempDir(), dir: t.TempDir()}
	s.env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SLUICE_") || strings.HasPrefix(setting, "TEMPORAL_")
	})
	return s.with("SLUICE_HOME="+s.home, "AWS_EC2_METADATA_DISABLED=true")
}

func (s shell) with(settings ...string) shell {
	s.env = slices.Concat(s.env, settings)
	return s
}

// step runs a subtest on the same stack.
func (s shell) step(name string, test func(shell)) {
	s.Run(name, func(t *testing.T) {
		s := s
		s.T = t
		test(s)
	})
}

// write makes a file appear whole.
func (s shell) write(name, text string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	draft := filepath.Join(s.dir, ".draft")
	s.must(os.WriteFile(draft, []byte(text), 0o644))
	s.must(os.Rename(draft, path))
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// process is a running command.
type process struct {
	*exec.Cmd
	stdout, stderr sharedBuffer
	exited         chan struct{}
}

type sharedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// end signals the process and returns its exit code.
func (p *process) end(signal syscall.Signal) int {
	_ = p.Process.Signal(signal) // fails only if it has ended
	return p.wait()
}

func (p *process) wait() int {
	defer time.AfterFunc(waitLimit, func() { _ = p.Process.Kill() }).Stop()
	<-p.exited
	return p.ProcessState.ExitCode()
}

func (s shell) spawn(stdin string, args ...string) *process {
	s.Helper()
	p := &process{Cmd: exec.Command(binary, args...), exited: make(chan struct{})}
	p.Dir, p.Env, p.Stdin, p.Stdout, p.Stderr = s.dir, s.env, strings.NewReader(stdin), &p.stdout, &p.stderr
	s.must(p.Start())
	go func() {
		_ = p.Wait() // the exit code says it
		close(p.exited)
	}()
	s.Cleanup(func() { p.end(syscall.SIGTERM) })
	return p
}

// ok runs a command that must succeed, and returns its standard output.
func (s shell) ok(args ...string) string {
	s.Helper()
	p := s.spawn("", args...)
	if code := p.wait(); code != 0 {
		s.Fatalf("sluice %q exited with %d:\n%s", args, code, p.output())
	}
	return p.stdout.String()
}

// fails runs a command that must fail, and returns its standard error.
func (s shell) fails(args ...string) string {
	s.Helper()
	p := s.spawn("", args...)
	if code := p.wait(); code != 1 {
		s.Fatalf("sluice %q exited with %d, want 1:\n%s", args, code, p.output())
	}
	return p.stderr.String()
}

// server starts a command and waits until it says that it is ready.
func (s shell) server(args ...string) *process {
	s.Helper()
	p := s.spawn("", args...)
	s.eventually(args[0]+" is ready", func() bool {
		select {
		case <-p.exited:
			s.Fatalf("sluice %q ended:\n%s", args, p.output())
		default:
		}
		return strings.Contains(p.stdout.String(), "\nready") || strings.Contains(p.stderr.String(), " ready ")
	})
	return p
}

func (s shell) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("never true: %s", what)
		}
	}
}

// mentions checks that text holds each of the parts.
func (s shell) mentions(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// query returns the rows without the header.
func (s shell) query(sql string) [][]string {
	s.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.ok("sql", "--format", "csv", sql))).ReadAll()
	s.must(err)
	return rows[1:]
}

// expect checks a result, written as cells with commas and rows with spaces between.
func (s shell) expect(sql, want string) {
	s.Helper()
	if got := s.result(sql); got != want {
		s.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

func (s shell) result(sql string) string {
	s.Helper()
	var rows []string
	for _, row := range s.query(sql) {
		rows = append(rows, strings.Join(row, ","))
	}
	return strings.Join(rows, " ")
}

func (s shell) stack() localstack.State {
	s.Helper()
	state, running := localstack.Running(s.home)
	if !running {
		s.Fatal("the local stack is not running")
	}
	return state
}

func (s shell) temporal() client.Client {
	s.Helper()
	temporal, err := dispatch.Server{Address: s.stack().TemporalAddress}.Dial(s.Context())
	s.must(err)
	s.Cleanup(temporal.Close)
	return temporal
}

// parents maps each live process to its parent.
func (s shell) parents() map[int]int {
	s.Helper()
	listing, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=").Output()
	s.must(err)
	parents := map[int]int{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		if !strings.HasPrefix(fields[2], "Z") {
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}

// leavesNothing checks that the stack's host and all its descendants are gone after end.
func (s shell) leavesNothing(end func()) {
	s.Helper()
	family, parents := []int{s.stack().PID}, s.parents()
	for i := 0; i < len(family); i++ {
		for pid, parent := range parents {
			if parent == family[i] {
				family = append(family, pid)
			}
		}
	}
	if len(family) < 3 {
		s.Fatalf("the stack has only the processes %v", family)
	}
	end()
	s.eventually(fmt.Sprint("the processes ", family, " are gone"), func() bool {
		alive := s.parents()
		return !slices.ContainsFunc(family, func(pid int) bool { _, ok := alive[pid]; return ok })
	})
}
