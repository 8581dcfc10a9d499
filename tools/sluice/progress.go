package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"sluice/catalog/api"
	"sluice/internal/store"
)

const (
	// plainInterval spaces the lines about a flow whose state stays the same.
	plainInterval = 2 * time.Second
	// queuedAllowance is how long a run may wait for a worker before we say so.
	queuedAllowance = 3 * time.Second
)

// progress shows a run: as a table that is redrawn on a terminal, and elsewhere
// as a line for each change.
type progress struct {
	out      *os.File
	terminal bool
	drawn    int // lines of the table on the screen
	said     map[string]saying
	note     string
	working  time.Time // when the run was last seen not queued
}

type saying struct {
	state store.FlowState
	line  string
	at    time.Time
}

func newProgress(out *os.File) *progress {
	terminal := term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	return &progress{out: out, terminal: terminal, said: map[string]saying{}, working: time.Now()}
}

func (p *progress) show(report api.RunReport) {
	p.clear()
	for _, warning := range report.Warnings {
		fmt.Fprintln(p.out, "warning:", describeEvent(warning))
	}
	if note := p.noteOn(report.Run); note != p.note {
		if p.note = note; note != "" {
			fmt.Fprintln(p.out, printable(note))
		}
	}
	if p.terminal {
		p.draw(report.Flows)
		return
	}
	for _, flow := range report.Flows {
		line, last := oneLine(fmt.Sprintf("%s: %s, %s", flowName(flow), flow.State, describeWork(flow))), p.said[flow.Flow]
		if flow.State != store.FlowQueued && line != last.line && (flow.State != last.state || time.Since(last.at) > plainInterval) {
			fmt.Fprintln(p.out, line)
			p.said[flow.Flow] = saying{flow.State, line, time.Now()}
		}
	}
}

// noteOn says why a run that has not ended is not working.
func (p *progress) noteOn(run store.Run) string {
	if run.State != store.RunQueued {
		p.working = time.Now()
	}
	switch {
	case run.State.Final():
		return ""
	case run.Error != "":
		return "retrying: " + run.Error
	case run.State == store.RunPaused:
		return "paused; `sluice resume` goes on"
	case time.Since(p.working) > queuedAllowance:
		return "waiting for a worker; is `sluice worker` running?"
	default:
		return ""
	}
}

func describeWork(flow store.FlowProgress) string {
	work := fmt.Sprintf("%s read, %s written", counted(flow.Read, "row"), thousands(flow.Written))
	if flow.Message != "" && flow.State != store.FlowFailed { // a failure comes in full at the end
		work += "; " + flow.Message
	}
	return work
}

// draw keeps within the screen, since what scrolls off cannot be cleared.
func (p *progress) draw(flows []store.FlowProgress) {
	if len(flows) == 0 {
		return
	}
	rows := make([][]string, len(flows))
	for i, flow := range flows {
		rows[i] = []string{flowName(flow), string(flow.State), describeWork(flow)}
	}
	var table bytes.Buffer
	printTable(&table, []string{"TABLE", "STATE", "PROGRESS"}, rows)
	lines := strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")
	if _, height, err := term.GetSize(int(p.out.Fd())); err == nil && height > 2 && len(lines) >= height {
		lines = append(lines[:height-2], fmt.Sprintf("and %d more", len(lines)-height+2))
	}
	const wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	fmt.Fprint(p.out, wrapOff+strings.Join(lines, "\n")+"\n"+wrapOn)
	p.drawn = len(lines)
}

func (p *progress) clear() {
	if p.drawn > 0 {
		fmt.Fprintf(p.out, "\x1b[%dA\x1b[J", p.drawn)
		p.drawn = 0
	}
}
