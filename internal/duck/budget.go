package duck

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// DefaultInstanceBytes is the most that one instance gets of a Budget.
	DefaultInstanceBytes = 2 << 30
	// leastShare is what an instance needs to read and write files at all.
	leastShare = 256 << 20
	// threadBytes is the memory that each thread of an instance needs.
	threadBytes = 128 << 20
	// instancesPercent of a process's memory goes to its instances. The rest is for Go,
	// for Kafka's buffers and for what DuckDB does not count.
	instancesPercent = 60
	shrinkRetry      = time.Second
)

// Budget divides a process's memory evenly among its instances, anew whenever one
// opens or closes. Each spills to disk past its share, and fails alone if it cannot.
// The zero value is ready for use.
type Budget struct {
	// ProcessBytes of 0 means the limit of the process's cgroup, or else all of the machine's memory.
	ProcessBytes int64
	// InstanceBytes of 0 means DefaultInstanceBytes.
	InstanceBytes int64

	mu        sync.Mutex
	instances map[*sql.DB]*instance
	retry     *time.Timer
}

type instance struct {
	// bytes and threads are what it is known to keep to.
	bytes   int64
	threads int
	// hires counts the large work that it is running, and releases all that has ended.
	hires, releases int
	resting         bool
}

var availableBytes = sync.OnceValues(func() (uint64, error) {
	machine, err := memlimit.FromSystem()
	if container, unlimited := memlimit.FromCgroup(); unlimited == nil {
		return min(container, machine), err
	}
	return machine, err
})

func (b *Budget) measure() error {
	if b.ProcessBytes == 0 {
		available, err := availableBytes()
		if err != nil {
			return fmt.Errorf("find the size of the machine's memory: %w", err)
		}
		b.ProcessBytes = int64(available)
	}
	return nil
}

// LimitHeap has Go collect its garbage before it outgrows what the instances leave.
// Left alone, the heap grows to twice the slices that it holds.
func (b *Budget) LimitHeap() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.measure(); err != nil {
		return err
	}
	rest := max(b.ProcessBytes, leastShare*100/instancesPercent) * (100 - instancesPercent) / 100
	debug.SetMemoryLimit(min(rest, debug.SetMemoryLimit(-1))) // a lower GOMEMLIMIT stays
	return nil
}

// Open is the package's Open with the memory and the threads of one share. The
// instance must be given to Close.
func (b *Budget) Open(ctx context.Context, config Config) (*sql.DB, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.measure(); err != nil {
		return nil, err
	}
	config.MemoryBytes = b.share(len(b.instances) + 1)
	config.Threads = threadsFor(config.MemoryBytes)
	db, err := Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if b.instances == nil {
		b.instances = map[*sql.DB]*instance{}
	}
	b.instances[db] = &instance{bytes: config.MemoryBytes, threads: config.Threads}
	b.divide()
	return db, nil
}

// Close closes an instance, and gives its share to the others.
func (b *Budget) Close(db *sql.DB) error {
	err := db.Close()
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.instances, db)
	b.divide()
	return err
}

func (b *Budget) share(instances int) int64 {
	even := b.ProcessBytes * instancesPercent / 100 / int64(instances)
	return min(max(even, leastShare), cmp.Or(b.InstanceBytes, DefaultInstanceBytes))
}

func threadsFor(bytes int64) int { return min(max(int(bytes/threadBytes), 1), runtime.GOMAXPROCS(0)) }

// divide comes back to an instance whose running statement holds more than its new share.
func (b *Budget) divide() {
	for db, i := range b.instances {
		share := b.share(len(b.instances))
		threads := threadsFor(share)
		if i.resting {
			threads = 1
		}
		if share == i.bytes && threads == i.threads {
			continue
		}
		if _, err := db.Exec(fmt.Sprintf("SET GLOBAL memory_limit = '%dB'; SET GLOBAL threads = %d", share, threads)); err == nil {
			i.bytes, i.threads = share, threads
		} else if b.retry == nil {
			b.retry = time.AfterFunc(shrinkRetry, b.divideAgain)
		}
	}
}

func (b *Budget) divideAgain() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.retry = nil
	b.divide()
}
