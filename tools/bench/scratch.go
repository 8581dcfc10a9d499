package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// scratch is a temporary folder.
type scratch struct {
	dir  string
	kept bool
}

func newScratch(s settings) (scratch, error) {
	dir, err := os.MkdirTemp("", "sluice-bench-")
	return scratch{dir, s.keep}, err
}

func (s scratch) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

func (s scratch) remove() {
	if s.kept {
		fmt.Fprintln(os.Stderr, "kept", s.dir)
		return
	}
	_ = os.RemoveAll(s.dir)
}
