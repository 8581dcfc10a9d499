package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/internal/deltalog"
	"sluice/internal/duck"
)

// A fileList gives the Parquet files that make up a table now.
type fileList interface{ live() ([]string, error) }

func readParquet(files []string) string {
	return "read_parquet(" + duck.Strings(files) + ", union_by_name = true)"
}

// committedFiles is a folder of Flink's, which hides a file until its checkpoint is complete.
type committedFiles string

func (folder committedFiles) live() ([]string, error) {
	return filepath.Glob(filepath.Join(string(folder), "part-*"))
}

// deltaTable follows a Delta log from its first commit. It knows no deletion vectors.
type deltaTable struct {
	folder string
	next   int64
	files  map[string]bool
}

func newDeltaTable(folder string) *deltaTable {
	return &deltaTable{folder: folder, files: map[string]bool{}}
}

func (t *deltaTable) live() ([]string, error) {
	for ; ; t.next++ {
		name := filepath.Join(t.folder, deltalog.CommitName(t.next))
		commit, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			return slices.Sorted(maps.Keys(t.files)), nil
		}
		if err == nil {
			err = t.apply(commit)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
}

// apply removes before it adds, as a commit can do both to one file.
func (t *deltaTable) apply(commit []byte) error {
	var added []string
	for line := range bytes.Lines(commit) {
		var action struct{ Add, Remove *struct{ Path string } }
		if err := json.Unmarshal(line, &action); err != nil {
			return err
		}
		if action.Add != nil {
			added = append(added, action.Add.Path)
		}
		if action.Remove != nil {
			delete(t.files, filepath.Join(t.folder, action.Remove.Path))
		}
	}
	for _, path := range added {
		t.files[filepath.Join(t.folder, path)] = true
	}
	return nil
}
