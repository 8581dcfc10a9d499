package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"sluice/internal/judge"
	"sluice/internal/localstack"
)

type system string

const (
	sluice system = "sluice"
	spark  system = "spark"
	flink  system = "flink"
)

var allSystems = []system{sluice, spark, flink}

// arena holds what the side-by-side benchmarks share. Each part is started when
// it is first needed and lasts until close, so that the peers stay warm.
type arena struct {
	peers            map[system]*peer
	brokers, bankURL string
	closers          []func()
	rocksDB          bool
	warmForFinGuard  bool
}

func (a *arena) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

// startServices starts the Kafka broker and the bank's database.
func (a *arena) startServices(ctx context.Context, s settings) error {
	if a.brokers != "" {
		return nil
	}
	dir, err := newScratch(s)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, dir.remove)
	server, err := localstack.StartPostgres(ctx, localstack.PostgresConfig{Dir: dir.path("postgres"), Disposable: true})
	if err != nil {
		return err
	}
	a.closers = append(a.closers, server.Stop)
	if a.bankURL, err = loadBank(ctx, server.URL("postgres")); err != nil {
		return err
	}
	// A partition for each core, as the peers read a partition with one task.
	brokers, stop, err := judge.StartKafka(ctx, dir.path(), runtime.NumCPU())
	if err != nil {
		return err
	}
	a.brokers, a.closers = brokers, append(a.closers, stop)
	return nil
}

// open gives a system empty tables for a workload. Sluice gets a new stack.
func (a *arena) open(ctx context.Context, s settings, name system, w workload) (site, error) {
	if name == sluice {
		return openSluiceSite(ctx, s, w)
	}
	if a.peers[name] == nil {
		p, err := installPeer(ctx, s, name)
		if err != nil {
			return nil, err
		}
		a.peers[name], a.closers = p, append(a.closers, p.close)
	}
	return openPeerSite(ctx, s, a.peers[name], w)
}

func openSluiceSite(ctx context.Context, s settings, w workload) (site, error) {
	st, err := newStack(s)
	if err != nil {
		return nil, err
	}
	if err = st.start(ctx); err == nil && w.prepare != nil {
		err = w.prepare(ctx, st)
	}
	if err != nil {
		st.close()
		return nil, err
	}
	return sluiceSite{st, w}, nil
}

func (a *arena) with(ctx context.Context, s settings, name system, w workload, work func(site) error) error {
	at, err := a.open(ctx, s, name, w)
	if err != nil {
		return err
	}
	defer at.close()
	return work(at)
}

// warmUp has the peers run a workload, so that their JVMs compile its code.
func (a *arena) warmUp(ctx context.Context, s settings, systems []system, w workload) error {
	for _, name := range systems {
		if name == sluice || !s.warmUp {
			continue
		}
		progress("warming up %s", name)
		if err := a.with(ctx, s, name, w, func(at site) error { return at.do(ctx, runAll) }); err != nil {
			return err
		}
	}
	return nil
}

// inTurn changes who goes first with each round.
func inTurn(systems []system, round int) []system {
	first := round % max(1, len(systems))
	return slices.Concat(systems[first:], systems[:first])
}

// letRest keeps one system's unwritten pages and last chores out of the next one's time.
func letRest() {
	syscall.Sync()
	time.Sleep(time.Second)
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s "+format+"\n", append([]any{time.Now().Format(time.TimeOnly)}, args...)...)
}
