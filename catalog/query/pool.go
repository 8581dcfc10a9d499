package query

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"sluice/internal/scratch"
)

var errClosed = errors.New("the service is stopping")

// maxAge bounds a process's memory. It keeps the footer of each file that it has read,
// and a stream makes new files all the time.
const maxAge = 5 * time.Minute

// pool keeps child processes warm between queries.
type pool struct {
	limits  Limits
	folders []string
	// scratch holds spills, and rows copied from the catalog database.
	scratch       string
	removeScratch func() error
	slots         *semaphore.Weighted
	rendered      *renderings

	mu      sync.Mutex
	shares  map[int64]*semaphore.Weighted // by principal
	live    map[*process]struct{}         // nil once closed
	idle    []*process
	started int
}

func newPool(folders []string, limits Limits) (*pool, error) {
	rendered, err := lru.New[[sha256.Size]byte, string](memoEntries)
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New("", "sluice-query-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for queries: %w", err)
	}
	return &pool{
		limits: limits, folders: append(slices.Clone(folders), dir.Path), scratch: dir.Path, removeScratch: dir.Remove, rendered: rendered,
		slots: semaphore.NewWeighted(int64(limits.Processes)), shares: map[int64]*semaphore.Weighted{}, live: map[*process]struct{}{},
	}, nil
}

// acquire waits for a process. Ending ctx kills it.
func (p *pool) acquire(ctx context.Context, principalID int64, background bool) (*lease, error) {
	share := p.share(principalID)
	if err := share.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := p.slots.Acquire(ctx, 1); err != nil {
		share.Release(1)
		return nil, err
	}
	vacate := func() { p.slots.Release(1); share.Release(1) }
	child, err := p.take(background)
	if err != nil {
		vacate()
		return nil, err
	}
	// The place is given up with the process, even if a stalled reader never closes its result.
	spare := context.AfterFunc(ctx, func() { child.kill(); vacate() })
	return &lease{ctx, child, p.rendered, func() {
		spared := spare()
		child.unsettled = child.unsettled || !spared
		if p.put(child); spared {
			vacate()
		}
	}}, nil
}

// share keeps one user's queries from taking every process.
func (p *pool) share(principalID int64) *semaphore.Weighted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares[principalID] == nil {
		p.shares[principalID] = semaphore.NewWeighted(int64(max(1, p.limits.Processes/2)))
	}
	return p.shares[principalID]
}

// take prefers the process used last, whose caches are the warmest.
func (p *pool) take(background bool) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live == nil {
		return nil, errClosed
	}
	for i := len(p.idle) - 1; i >= 0; i-- {
		child := p.idle[i]
		if child.Background != background {
			continue
		}
		if p.idle = slices.Delete(p.idle, i, i+1); child.alive() {
			return child, nil
		}
		child.stop()
		delete(p.live, child)
	}
	p.started++
	spill := filepath.Join(p.scratch, "spill-"+strconv.Itoa(p.started))
	child, err := startProcess(setup{Folders: p.folders, SpillDir: spill, MemoryBytes: p.limits.MemoryBytes, Background: background})
	if err != nil {
		return nil, fmt.Errorf("start a query process: %w", err)
	}
	p.live[child] = struct{}{}
	return child, nil
}

func (p *pool) put(child *process) {
	spent := child.unsettled || time.Since(child.started) > maxAge
	if spent {
		child.stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if spent {
		delete(p.live, child)
	} else {
		p.idle = append(p.idle, child)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for child := range p.live {
		child.stop()
	}
	p.live, p.idle = nil, nil
	_ = p.removeScratch() // or else the next pool does
}
