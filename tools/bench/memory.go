package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// memoryUse is in KiB of proportional set size, in which a page that several
// processes share counts once.
type memoryUse struct{ own, stack int64 }

func (m memoryUse) max(other memoryUse) memoryUse {
	return memoryUse{max(m.own, other.own), max(m.stack, other.stack)}
}

func (m memoryUse) String() string {
	return fmt.Sprintf("%s; %s with Temporal and Postgres", megabytes(float64(m.own)), megabytes(float64(m.stack)))
}

func megabytes(kib float64) string { return fmt.Sprintf("%.0f MB", kib*1024/1e6) }

// peakMemory samples a process and all below it until the function that it
// returns is called.
func peakMemory(pid int) (stop func() memoryUse) {
	return samplePeak(func() memoryUse { return measureTree(pid) })
}

// samplePeak samples a large process less often, so as to take no more than a
// fiftieth of a core from it.
func samplePeak(measure func() memoryUse) (stop func() memoryUse) {
	done, result := make(chan struct{}), make(chan memoryUse)
	go func() {
		var peak memoryUse
		for {
			started := time.Now()
			peak = peak.max(measure())
			select {
			case <-done:
				result <- peak.max(measure())
				return
			case <-time.After(max(25*time.Millisecond, 50*time.Since(started))):
			}
		}
	}()
	return func() memoryUse {
		close(done)
		return <-result
	}
}

// measureTree counts a process that has ended as nothing.
func measureTree(pid int) (use memoryUse) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if _, after, found := strings.Cut(string(rollup), "\nPss:"); found {
		use.own, _ = strconv.ParseInt(strings.Fields(after)[0], 10, 64)
		use.stack = use.own
	}
	for _, child := range childrenOf(pid) {
		use.stack += measureTree(child).stack
	}
	return use
}

func childrenOf(pid int) (ids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			ids = append(ids, id)
		}
	}
	return ids
}

// cpuTime is that of a process and all below it, those that have ended included.
func cpuTime(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 14 {
		for _, field := range fields[11:15] { // utime, stime, cutime and cstime
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	for _, child := range childrenOf(pid) {
		total += cpuTime(child)
	}
	return total
}
