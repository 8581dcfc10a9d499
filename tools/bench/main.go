// Command bench times a built sluice through the interfaces that users call, with
// default settings, beside Spark and Flink and alone, and prints Markdown tables.
// A time counts only if the work's result is right. It needs Linux, for /proc, and
// an otherwise idle machine. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the command's flags, and what its benchmarks share.
type settings struct {
	binary  string
	repeats int
	rounds  int
	scale   float64
	warmUp  bool
	systems []system
	shapes  []shape
	// keep leaves each temporary folder behind, to look into.
	keep  bool
	arena *arena
}

func (s settings) scaled(size int) int { return max(1, int(float64(size)*s.scale)) }

// among keeps those of a benchmark's systems that were chosen.
func (s settings) among(systems ...system) []system {
	return slices.DeleteFunc(systems, func(name system) bool { return !slices.Contains(s.systems, name) })
}

func (s *settings) chooseSystems(list string) error {
	s.systems = nil
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(allSystems, system(name)) {
			return fmt.Errorf("there is no system %s: choose from %v", name, allSystems)
		}
		s.systems = append(s.systems, system(name))
	}
	return nil
}

type benchmark struct {
	name string
	run  func(context.Context, settings) error
}

var benchmarks = []benchmark{
	{"backlog", versusBacklog},
	{"latency", versusLatency},
	{"cold", versusCold},
	{"large", versusLarge},
	{"merge", versusMerge},
	{"idle", idle},
	{"goodcabs", goodCabs},
	{"alerts", alerts},
	{"console", alertsWithConsole},
	{"dashboard", dashboard},
	{"queries", queries},
	{"wide", wide},
	{"soak", soak},
}

func main() {
	s := settings{systems: allSystems, shapes: shapes, arena: &arena{peers: map[system]*peer{}}}
	flag.StringVar(&s.binary, "sluice", "bin/sluice", "the binary to time")
	flag.IntVar(&s.repeats, "repeats", 5, "how often to repeat a short measurement")
	flag.IntVar(&s.rounds, "rounds", 3, "how often to repeat a long side-by-side measurement")
	flag.Float64Var(&s.scale, "scale", 1, "the size of the side-by-side and wide inputs, as a share of the full size")
	flag.BoolVar(&s.warmUp, "warm-up", true, "warm up the peers; without that their times are unfair")
	flag.BoolVar(&s.arena.rocksDB, "spark-rocksdb", false, "keep Spark's state in RocksDB, not on the heap")
	flag.Func("systems", "which to run side by side (default sluice,spark,flink)", s.chooseSystems)
	flag.Func("shapes", "which shapes wide times (default all)", s.chooseShapes)
	flag.BoolVar(&s.keep, "keep", false, "keep each temporary folder")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, flag.Args())
	s.arena.close()
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, chosen []string) error {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("there is no benchmark %s: choose from %s", chosen[i], strings.Join(names, ", "))
	}
	if s.repeats < 1 || s.rounds < 1 || s.scale <= 0 || s.scale > 1 {
		return errors.New("-repeats and -rounds must be at least 1, and -scale above 0 and at most 1")
	}
	for _, b := range benchmarks {
		if (len(chosen) > 0 || b.name == "soak") && !slices.Contains(chosen, b.name) {
			continue
		}
		if err := b.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}

// times are repeated measurements of one thing.
type times []time.Duration

func (t times) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(t))[int(q*float64(len(t)-1)+0.5)]
}

// String gives the median and the range.
func (t times) String() string {
	return fmt.Sprintf("%s (%s to %s)", short(t.quantile(0.5)), short(slices.Min(t)), short(slices.Max(t)))
}

func (t times) percentiles() string {
	return fmt.Sprintf("p50 %s, p99 %s, of %d", short(t.quantile(0.5)), short(t.quantile(0.99)), len(t))
}

func short(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
}

// measure adds how long work takes.
func (t *times) measure(work func() error) error {
	started := time.Now()
	err := work()
	*t = append(*t, time.Since(started))
	return err
}
