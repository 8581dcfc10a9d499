package main

import (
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
	return fmt.Sprintf("%d MB; %d MB with Temporal and Postgres", m.own*1024/1e6, m.stack*1024/1e6)
}

// peakMemory samples a process and all below it until the function that it
// returns is called.
func peakMemory(pid int) (stop func() memoryUse) {
	done, result := make(chan struct{}), make(chan memoryUse)
	go func() {
		var peak memoryUse
		for {
			peak = peak.max(measureTree(pid))
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(25 * time.Millisecond):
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
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			use.stack += measureTree(id).stack
		}
	}
	return use
}
