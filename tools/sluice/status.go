package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/store"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "status [DIR|NAME]",
		Short:   "Show all pipelines and jobs, or what one is doing",
		Example: "  sluice status\n  sluice status sales --json",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		if len(args) == 0 {
			all, err := c.Pipelines(ctx)
			return show(all, err, *asJSON, printOverview)
		}
		status, err := c.lookUp(ctx, args[0])
		return show(status, err, *asJSON, printStatus)
	})
	return command
}

func show[T any](result T, err error, asJSON bool, print func(T)) error {
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	print(result)
	return nil
}

// lookUp returns the status of a DIR|NAME argument.
func (c connection) lookUp(ctx context.Context, argument string) (api.PipelineStatus, error) {
	name, err := nameOf(argument)
	if err != nil {
		return api.PipelineStatus{}, err
	}
	status, err := c.Pipeline(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		all, _ := c.Pipelines(ctx) // only for a suggestion
		var names []string
		for _, pipeline := range all {
			names = append(names, pipeline.Name)
		}
		err = fmt.Errorf("%w%s", err, fault.Suggest(name, names))
	}
	return status, err
}

func printOverview(all []api.PipelineStatus) {
	var rows [][]string
	for _, status := range all {
		row := []string{status.Name, kindOf(status), "never run", "", ""}
		if run := status.Latest; run != nil {
			row[2], row[3], row[4] = stateOf(*run), localTime(run.StartedAt), run.WorkflowID
		}
		rows = append(rows, row)
	}
	printTable(os.Stdout, []string{"NAME", "KIND", "STATE", "STARTED", "WORKFLOW"}, rows)
}

func kindOf(status api.PipelineStatus) string {
	switch {
	case status.IsJob:
		return "job"
	case status.Latest != nil && status.Latest.Continuous, status.Latest == nil && status.Continuous:
		return "continuous"
	default:
		return "triggered"
	}
}

func stateOf(run api.RunReport) string {
	failed, skipped := len(flowsIn(store.FlowFailed, run)), len(flowsIn(store.FlowSkipped, run))
	switch {
	case run.Suspended:
		return "suspended until `sluice dev`"
	case run.State == store.RunQueued:
		return "waiting for a worker"
	case failed > 0 && !run.State.Final():
		return fmt.Sprintf("%d of %d flows failed, the rest %s", failed, len(run.Flows), run.State)
	case skipped > 0 && run.State == store.RunCompleted:
		return fmt.Sprintf("ended with %d of %d skipped", skipped, len(run.Flows))
	default:
		return string(run.State)
	}
}

// flowsIn names a run's flows that are in a state.
func flowsIn(state store.FlowState, run api.RunReport) (names []string) {
	for _, flow := range run.Flows {
		if flow.State == state {
			names = append(names, flowName(flow))
		}
	}
	return names
}

func printStatus(status api.PipelineStatus) {
	run := status.Latest
	if run == nil {
		fmt.Printf("%s (%s, version %d): never run\n", status.Name, kindOf(status), status.Version)
		return
	}
	fmt.Printf("%s (%s, version %d): %s\n", status.Name, kindOf(status), status.Version, stateOf(*run))
	fmt.Printf("run %d in workflow %s, started %s", run.ID, oneLine(run.WorkflowID), localTime(run.StartedAt))
	if run.FinishedAt != nil {
		fmt.Printf(", ended after %s", seconds(run.FinishedAt.Sub(run.StartedAt)))
	}
	fmt.Print("\n\n")
	printFlows(status.Pipeline, *run)
	for _, flow := range run.Flows {
		if flow.Message != "" && !strings.Contains(run.Error, flow.Message) {
			fmt.Printf("%s: %s\n", oneLine(flowName(flow)), printable(flow.Message))
		}
	}
	if run.Error != "" {
		fmt.Println(printable(run.Error))
	}
}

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
