package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// A workload is one pipeline with its input, which every system can run.
type workload struct {
	// name is the workload's name in the peers' programs.
	name string
	// pipeline is its folder within a stack's, and catalog where its tables go.
	pipeline, catalog string
	settings          map[string]string
	// peerSettings stand in for Sluice's secrets.
	peerSettings map[string]string
	// prepare, if set, makes a new stack ready for the pipeline.
	prepare func(context.Context, *stack) error
	tables  []table
}

// A site is one system with its own tables of one workload.
type site interface {
	// do takes one of the actions.
	do(ctx context.Context, a action) error
	// files follows the files that a reader of a table would open.
	files(table string) (fileList, error)
	memory() memoryUse
	close()
}

type action string

const (
	// runAll processes all the input that is there.
	runAll action = "run"
	// prepareStream makes the tables; startStream then returns at once, and
	// finishStream when the stream has stopped with all input in the tables.
	prepareStream action = "prepare_stream"
	startStream   action = "start"
	finishStream  action = "finish"
	// settle makes the tables readable as plain Parquet.
	settle action = "settle"
)

type sluiceSite struct {
	*stack
	workload workload
}

func (s sluiceSite) do(ctx context.Context, a action) error {
	args := []string{s.path(s.workload.pipeline)}
	for key, value := range s.workload.settings {
		args = append(args, "--set", key+"="+value)
	}
	switch a {
	case settle:
		return nil
	case startStream:
		return s.stack.do(ctx, append([]string{"start"}, args...)...)
	case finishStream:
		if err := s.stack.do(ctx, "stop", args[0]); err != nil {
			return err
		}
	}
	return s.stack.do(ctx, append([]string{"run"}, args...)...)
}

func (s sluiceSite) files(table string) (fileList, error) {
	return s.deltaTable(s.workload.catalog + "." + table)
}

// deltaTable finds a table, by its full name, in the warehouse.
func (s *stack) deltaTable(name string) (*deltaTable, error) {
	folders, err := filepath.Glob(s.path("home", "warehouse", strings.ReplaceAll(name, ".", "/")+"-*"))
	if err != nil || len(folders) != 1 {
		return nil, fmt.Errorf("find table %s: the warehouse has %d folders for it", name, len(folders))
	}
	return newDeltaTable(folders[0]), nil
}

type peerSite struct {
	scratch
	peer *peer
}

func openPeerSite(ctx context.Context, s settings, p *peer, w workload) (site, error) {
	dir, err := newScratch(s)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(w.settings)
	maps.Copy(all, w.peerSettings)
	if err := p.call(ctx, request{Action: "open", Folder: dir.path(), Workload: w.name, Settings: all}); err != nil {
		dir.remove()
		return nil, err
	}
	return peerSite{dir, p}, nil
}

func (s peerSite) do(ctx context.Context, a action) error {
	return s.peer.call(ctx, request{Action: string(a), Folder: s.path()})
}

func (s peerSite) files(table string) (fileList, error) {
	if s.peer.system == flink {
		return committedFiles(s.path(table)), nil
	}
	_, err := os.Stat(s.path(table))
	return newDeltaTable(s.path(table)), err
}

func (s peerSite) memory() memoryUse { return measureTree(s.peer.process.Process.Pid) }
func (s peerSite) close()            { s.remove() }
