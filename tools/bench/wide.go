package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const wideHeader = "| Shape | Work | Wall time | CPU time | Peak memory | At a tenth: wall, CPU, memory | CPU growth | Bare DuckDB at a tenth: CPU |\n" +
	"|---|---|---|---|---|---|---|---|"

// A shape is a kind of work that is timed at its size and at a tenth of that.
type shape struct {
	name string
	// title has a verb for the size.
	title string
	size  int
	// folder, under shapes/, has its SQL. The default is the shape's name.
	folder string
	// steps end with the check of the result. One of them is timed.
	steps []step
}

type step func(*trial, context.Context) error

var (
	generate = (*trial).generate
	runFlows = running("flows.sql")
	// fromFiles is the whole of most shapes.
	fromFiles = []step{generate, timed(runFlows), (*trial).check}
	withBare  = append(slices.Clip(fromFiles), (*trial).timeBareDuckDB)
)

var shapes = []shape{
	{name: "columns", title: "%d rows of 501 columns, from CSV", size: 100_000, steps: withBare},
	{name: "nested", title: "%d nested JSON records, stored and exploded", size: 1_000_000, steps: withBare},
	{name: "groups", title: "%d group keys, with ten rows each", size: 1_000_000, steps: withBare},
	{name: "join", title: "Two streams of %d rows, all kept, joined in ten steps", size: 5_000_000, steps: withBare},
	{name: "sliding", title: "%d rows, each in ten sliding windows", size: 10_000_000, steps: withBare},
	{name: "sessions", title: "%d rows in sessions of ten", size: 10_000_000, steps: withBare},
	{name: "files", title: "%d CSV files of one row", size: 100_000, steps: append([]step{(*trial).landTinyFiles}, withBare[1:]...)},
	{name: "file", title: "One CSV file of %d lines of 200 bytes", size: 25_000_000, steps: withBare},
	{name: "tables", title: "100000 rows through a chain of %d tables", size: 50, steps: fromFiles},
	{name: "postgres", title: "A Postgres table of %d rows", size: 10_000_000, steps: []step{onServer("server.sql"), timed(runFlows), (*trial).check}},
	{name: "log", title: "%d changes from Postgres's log, into as many rows", size: 1_000_000,
		steps: []step{onServer("server.sql"), runFlows, onServer("changes.sql"), timed(runFlows), (*trial).check}},
	{name: "mail", title: "%d rows to a mail sink", size: 10_000, folder: "orders", steps: []step{generate, (*trial).sendMail}},
	{name: "kafka", title: "%d rows to a Kafka sink", size: 1_000_000, folder: "orders", steps: []step{generate, (*trial).sendToKafka}},
	{name: "webhook", title: "%d rows to a webhook sink", size: 10_000, folder: "orders", steps: []step{generate, (*trial).sendToWebhook}},
	{name: "wire", title: "%d rows out over the Postgres protocol", size: 1_000_000, folder: "orders", steps: reading((*trial).readOverWire)},
	{name: "http", title: "%d rows out over HTTP", size: 1_000_000, folder: "orders", steps: reading((*trial).readOverHTTP)},
	{name: "cli", title: "%d rows out through `sluice sql`, as CSV", size: 1_000_000, folder: "orders", steps: reading((*trial).readThroughCLI)},
}

func (s *settings) chooseShapes(list string) error {
	var names []string
	for _, sh := range shapes {
		names = append(names, sh.name)
	}
	s.shapes = nil
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("there is no shape %s: choose from %s", name, strings.Join(names, ", "))
		}
		s.shapes = append(s.shapes, shapes[i])
	}
	return nil
}

// wide goes on after a shape has failed, as each stands alone.
func wide(ctx context.Context, s settings) (failures error) {
	for _, sh := range s.shapes {
		if err := withStack(ctx, s, func(st *stack) error { return sh.run(ctx, st) }); err != nil {
			progress("%s failed", sh.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", sh.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}

func (sh shape) run(ctx context.Context, st *stack) error {
	tenth := st.scaled(sh.size / 10)
	if tenth > 100 {
		tenth -= tenth % 100 // the generators divide their rows evenly
	}
	// A stack's first run costs more, which would hide the growth.
	if err := running("warm_up.sql")(&trial{Name: "warm_up", stack: st}, ctx); err != nil {
		return err
	}
	small, large := newTrial(st, sh, "small", tenth), newTrial(st, sh, "large", 10*tenth)
	small.wantsBare = true
	for _, t := range []*trial{small, large} {
		if err := os.MkdirAll(t.Landing, 0o755); err != nil {
			return err
		}
		for _, do := range sh.steps {
			if err := do(t, ctx); err != nil {
				return fmt.Errorf("at size %d: %w", t.Size, err)
			}
		}
	}
	bare := ""
	if small.bareCPU > 0 {
		bare = short(small.bareCPU)
	}
	printRow(wideHeader, sh.name, fmt.Sprintf(sh.title, large.Size), short(large.wall), short(large.cpu), megabytes(float64(large.peak.stack)),
		fmt.Sprintf("%s, %s, %s", short(small.wall), short(small.cpu), megabytes(float64(small.peak.stack))),
		fmt.Sprintf("%.1fx", large.cpu.Seconds()/small.cpu.Seconds()), bare)
	return nil
}

// timed measures a step: the stack, and the commands that the step runs.
func timed(work step) step {
	return func(t *trial, ctx context.Context) error {
		used := func() time.Duration { return cpuTime(t.stack.PID) + ownCPUTime(syscall.RUSAGE_CHILDREN) }
		peak, before, started := samplePeak(t.stack.memory), used(), time.Now()
		err := work(t, ctx)
		t.wall, t.cpu = time.Since(started), used()-before
		t.peak = peak()
		return err
	}
}

// ownCPUTime is that of this process, or of its children that have ended.
func ownCPUTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // fails only for an unknown who
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
