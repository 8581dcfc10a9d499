package query

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"sluice/internal/fault"
)

// Readers yield to a stream on the same machine: a little if someone waits for the
// answer, and much in the background. A process cannot get its priority back.
const foregroundNiceness, backgroundNiceness = 3, 10

const (
	readBufferBytes = 64 << 10
	maxRowBytes     = 64 << 20
)

// process is the service's end of a child.
type process struct {
	setup
	cmd     *exec.Cmd
	input   io.WriteCloser
	output  *os.File
	lines   *bufio.Scanner
	exited  chan struct{}
	started time.Time
	// unsettled means that a request is unanswered, or that the child is broken.
	unsettled bool
}

func startProcess(s setup) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	output, childOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOutput.Close()
	cmd := exec.Command(self, childFlag)
	cmd.Env = []string{} // nil would pass on the service's credentials
	cmd.Dir, cmd.ExtraFiles, cmd.Stderr = "/", []*os.File{childOutput}, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	niceness := foregroundNiceness
	if s.Background {
		niceness = backgroundNiceness
	}
	// Linux keeps a priority for each thread, hence the group. If it is refused, they only compete.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, niceness)
	p := &process{setup: s, cmd: cmd, input: input, output: output, lines: bufio.NewScanner(output), exited: make(chan struct{}), started: time.Now()}
	p.lines.Buffer(make([]byte, readBufferBytes), maxRowBytes)
	p.lines.Split(wholeLines)
	go func() {
		_ = cmd.Wait() // lost reads the status
		os.RemoveAll(s.SpillDir)
		close(p.exited)
	}()
	_ = json.NewEncoder(p.input).Encode(s) // a child that has died already fails its first request
	return p, nil
}

// wholeLines drops the part of a line that a killed child leaves.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // fails only if it has ended

func (p *process) stop() {
	p.kill()
	<-p.exited
	p.output.Close()
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) ask(r request) (reply, error) {
	p.unsettled = true
	if json.NewEncoder(p.input).Encode(r) != nil {
		return reply{}, p.lost()
	}
	_, answer, err := p.read()
	if err == nil && r.Operation == runQuery {
		p.unsettled = true // the rows are yet to come
	}
	return answer, err
}

// read returns the next row or else the next reply, and its error.
func (p *process) read() (row []byte, answer reply, err error) {
	if !p.lines.Scan() {
		return nil, answer, p.lost()
	}
	// A failure can cut a row short, so the mark need not come first.
	line, text, isReply := bytes.Cut(p.lines.Bytes(), []byte{replyMark})
	if !isReply {
		return line, answer, nil
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return nil, answer, fmt.Errorf("read from the query process: %w", err)
	}
	if p.unsettled = answer.Broken != ""; p.unsettled {
		slog.Error("query process failed", "error", answer.Broken)
		err = errors.New(answer.Error)
	} else if answer.Error != "" {
		err = fault.Userf("%s", answer.Error)
	}
	return nil, answer, err
}

// lost says why the child no longer answers.
func (p *process) lost() error {
	p.kill()
	<-p.exited
	switch {
	case errors.Is(p.lines.Err(), bufio.ErrTooLong):
		return fault.Userf("a row of the result is larger than %d MiB", maxRowBytes>>20)
	case p.cmd.ProcessState.ExitCode() == exitOutOfMemory:
		return outOfMemory(p.MemoryBytes)
	default:
		return cmp.Or(p.lines.Err(), fmt.Errorf("the query's process ended (%s)", p.cmd.ProcessState))
	}
}
