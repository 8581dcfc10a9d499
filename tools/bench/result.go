package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	aloneHeader    = "| Work | Result |\n|---|---|"
	comparedHeader = "| Work | Sluice | Spark | Flink | Sluice is better by | Target |\n|---|---|---|---|---|---|"
)

// lastHeader is that of the table being printed.
var lastHeader string

func printRow(header string, cells ...string) {
	if header != lastHeader {
		lastHeader = header
		fmt.Printf("\n%s\n", header)
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

func report(work, result string) { printRow(aloneHeader, work, result) }

// A comparison is one row of figures, of which less is better.
type comparison struct {
	work string
	// targets say by what factor Sluice is to beat each peer.
	targets map[system]float64
	format  func(float64) string
	samples map[system][]float64
}

func compare(work string, format func(float64) string, targets map[system]float64) comparison {
	return comparison{work, targets, format, map[system][]float64{}}
}

func seconds(s float64) string { return short(time.Duration(s * float64(time.Second))) }

func (c comparison) add(name system, value float64) {
	progress("%s: %s %s, not yet checked", c.work, name, c.format(value))
	c.samples[name] = append(c.samples[name], value)
}

// time adds how long work takes.
func (c comparison) time(name system, work func() error) error {
	letRest()
	started := time.Now()
	err := work()
	if err == nil {
		c.add(name, time.Since(started).Seconds())
	}
	return err
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (c comparison) cell(name system) string {
	values := c.samples[name]
	switch len(values) {
	case 0:
		return ""
	case 1:
		return c.format(values[0]) + " (one run)"
	}
	ends := []string{c.format(slices.Min(values)), c.format(slices.Max(values))}
	return fmt.Sprintf("%s (%s to %s; %d runs)", c.format(median(values)), ends[0], ends[1], len(values))
}

func (c comparison) cells() []string {
	var ratios, targets []string
	for _, name := range allSystems {
		if name == sluice || len(c.samples[name]) == 0 || len(c.samples[sluice]) == 0 {
			continue
		}
		ratio := median(c.samples[name]) / median(c.samples[sluice])
		ratios = append(ratios, fmt.Sprintf("%.2fx %s", ratio, name.title()))
		if target, set := c.targets[name]; set {
			targets = append(targets, fmt.Sprintf("%gx %s: %s", target, name.title(), verdict(ratio >= target)))
		}
	}
	return []string{c.work, c.cell(sluice), c.cell(spark), c.cell(flink), strings.Join(ratios, ", "), strings.Join(targets, ", ")}
}

func printComparisons(rows ...comparison) {
	for _, row := range rows {
		printRow(comparedHeader, row.cells()...)
	}
}

func (name system) title() string { return strings.ToUpper(string(name[:1])) + string(name[1:]) }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}
