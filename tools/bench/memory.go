package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

type megabytes int64

func (m megabytes) String() string { return fmt.Sprintf("%d MB", int64(m)) }

// peakMemory samples a process and all below it until the function that it
// returns is called. It adds up proportional set sizes, so a page that several
// processes share counts once.
func peakMemory(pid int) (stop func() megabytes) {
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		var peak int64
		for {
			peak = max(peak, treeKiB(pid))
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return func() megabytes {
		close(done)
		return megabytes(<-result * 1024 / 1e6)
	}
}

// treeKiB counts a process that has ended as nothing.
func treeKiB(pid int) (total int64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if _, after, found := strings.Cut(string(rollup), "\nPss:"); found {
		total, _ = strconv.ParseInt(strings.Fields(after)[0], 10, 64)
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			total += treeKiB(id)
		}
	}
	return total
}
