package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"sluice/catalog/api"
	"sluice/internal/store"
)

// flowName is the flow's target, with the flow's own name if it has one.
func flowName(flow store.FlowProgress) string {
	if strings.HasSuffix("."+flow.Target, "."+flow.Flow) {
		return flow.Target
	}
	return flow.Target + " (" + flow.Flow + ")"
}

type flowColumn struct {
	title string
	cell  func(store.FlowProgress) string
	// optional columns are left out if no flow has anything in them.
	optional bool
}

var flowColumns = []flowColumn{
	{"TABLE", flowName, false},
	{"STATE", func(f store.FlowProgress) string { return string(f.State) }, false},
	{"READ", func(f store.FlowProgress) string { return thousands(f.Read) }, false},
	{"WRITTEN", func(f store.FlowProgress) string { return thousands(f.Written) }, false},
	{"DELETED", func(f store.FlowProgress) string { return unlessZero(f.Deleted) }, true},
	{"QUARANTINED", func(f store.FlowProgress) string { return unlessZero(f.Quarantined) }, true},
	{"LATE", func(f store.FlowProgress) string { return unlessZero(f.Late) }, true},
	{"FILES REWRITTEN", func(f store.FlowProgress) string { return unlessZero(f.FilesRewritten) }, true},
	{"ROWS", tableRows, true},
	{"TIME", func(f store.FlowProgress) string { return seconds(f.Busy) }, false},
	{"LAG", func(f store.FlowProgress) string { return f.Lag }, true},
	{"WATERMARK", watermark, true},
	{"HELD BY", func(f store.FlowProgress) string { return f.HeldBy }, true},
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return thousands(n)
}

func tableRows(flow store.FlowProgress) string {
	if flow.TableRows == nil {
		return ""
	}
	return thousands(*flow.TableRows)
}

func watermark(flow store.FlowProgress) string {
	if flow.Watermark.IsZero() {
		return ""
	}
	return localTime(flow.Watermark)
}

// printFlows prints a run's rows, time and expectations.
func printFlows(pipeline api.Pipeline, report api.RunReport) {
	if len(report.Flows) == 0 {
		return
	}
	var header []string
	rows := make([][]string, len(report.Flows))
	for _, column := range flowColumns {
		if column.optional && !slices.ContainsFunc(report.Flows, func(f store.FlowProgress) bool { return column.cell(f) != "" }) {
			continue
		}
		header = append(header, column.title)
		for i, flow := range report.Flows {
			rows[i] = append(rows[i], column.cell(flow))
		}
	}
	if pipeline.IsJob {
		header[0] = "PIPELINE"
	}
	printTable(os.Stdout, header, rows)
	fmt.Println()
	printExpectations(report.Flows)
	printShards(report.Flows)
}

func printExpectations(flows []store.FlowProgress) {
	var total store.Counters
	for _, flow := range flows {
		total = total.Plus(flow.Counters)
	}
	var rows [][]string
	for _, e := range total.Expectations {
		rows = append(rows, []string{e.Name, e.Dataset, e.Action, thousands(e.Passed), thousands(e.Failed)})
	}
	if len(rows) > 0 {
		printTable(os.Stdout, []string{"EXPECTATION", "DATASET", "ACTION", "PASSED", "FAILED"}, rows)
		fmt.Println()
	}
}

// printShards shows how the rows of each spread flow were split.
func printShards(flows []store.FlowProgress) {
	var rows [][]string
	for _, flow := range flows {
		undivided := flow.Read
		for _, shard := range flow.Shards {
			undivided -= shard.Read
			rows = append(rows, []string{flowName(flow), strconv.Itoa(shard.Shard), shard.Worker, thousands(shard.Read), seconds(shard.Busy)})
		}
		if len(flow.Shards) > 0 && undivided > 0 {
			rows = append(rows, []string{flowName(flow), "undivided", "", thousands(undivided), ""})
		}
	}
	if len(rows) > 0 {
		printTable(os.Stdout, []string{"TABLE", "SHARD", "WORKER", "READ", "TIME"}, rows)
		fmt.Println()
	}
}
