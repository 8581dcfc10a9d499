package lake

import (
	"container/list"
	"os"
	"path/filepath"
	"sync"

	"sluice/internal/scratch"
)

const (
	cachePrefix = "lake-"
	// leastCharge makes the bound on bytes a bound on the number of files too.
	leastCharge = 64 << 10
)

// cache holds local copies of files, by their unique base names, in a folder of
// this process's own. Past its limit it evicts the unpinned, longest unused first.
type cache struct {
	dir   string
	close func() error
	limit int64

	mu      sync.Mutex
	used    int64
	entries map[string]*cacheEntry
	idle    list.List // of *cacheEntry
}

type cacheEntry struct {
	path   string
	charge int64
	pins   int
	idle   *list.Element

	filling sync.Mutex
	filled  bool
}

func openCache(parent string, limit int64) (*cache, error) {
	dir, err := scratch.New(parent, cachePrefix)
	if err != nil {
		return nil, err
	}
	return &cache{dir: dir.Path, close: dir.Remove, limit: limit, entries: map[string]*cacheEntry{}}, nil
}

// path is where the copy of the file with that key is or will be.
func (c *cache) path(key string) string { return filepath.Join(c.dir, filepath.Base(key)) }

// pin keeps a file's place in the cache until unpin.
func (c *cache) pin(key string, size int64) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := c.path(key)
	entry := c.entries[path]
	if entry == nil {
		entry = &cacheEntry{path: path, charge: max(size, leastCharge)}
		c.entries[path] = entry
		c.used += entry.charge
	} else if entry.pins == 0 {
		c.idle.Remove(entry.idle)
	}
	entry.pins++
	return entry
}

func (c *cache) unpin(entries ...*cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range entries {
		if entry.pins--; entry.pins == 0 {
			entry.idle = c.idle.PushBack(entry)
		}
	}
	for c.used > c.limit && c.idle.Len() > 0 {
		oldest := c.idle.Remove(c.idle.Front()).(*cacheEntry)
		delete(c.entries, oldest.path)
		c.used -= oldest.charge
		_ = os.Remove(oldest.path) // it may never have been filled; close removes the rest
	}
}

// adopt takes charge of a file that is already at its path.
func (c *cache) adopt(key string, size int64) {
	entry := c.pin(key, size)
	entry.filled = true // nobody else knows the key yet
	c.unpin(entry)
}

// fill has write make the pinned file, unless it is there.
func (e *cacheEntry) fill(write func(path string) error) error {
	e.filling.Lock()
	defer e.filling.Unlock()
	if e.filled {
		return nil
	}
	err := write(e.path)
	e.filled = err == nil
	return err
}
