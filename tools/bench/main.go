// Command bench times a built sluice through the interfaces that users call, with
// default settings, and prints a Markdown table. A time counts only if the work's
// result is right. It needs Linux, for /proc, and an otherwise idle machine.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// settings are the command's flags.
type settings struct {
	binary  string
	repeats int
	// keep leaves each stack's folder behind, to look into.
	keep bool
}

type benchmark struct {
	name string
	run  func(context.Context, settings) error
}

var benchmarks = []benchmark{
	{"goodcabs", goodCabs},
	{"alerts", alerts},
	{"console", alertsWithConsole},
	{"backlog", backlog},
	{"queries", queries},
	{"soak", soak},
}

func main() {
	var s settings
	flag.StringVar(&s.binary, "sluice", "bin/sluice", "the binary to time")
	flag.IntVar(&s.repeats, "repeats", 5, "how often to repeat a short measurement")
	flag.BoolVar(&s.keep, "keep", false, "keep each stack's folder")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, flag.Args())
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
	fmt.Println("| Work | Result |\n|---|---|")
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

func report(work, result string) { fmt.Printf("| %s | %s |\n", work, result) }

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
