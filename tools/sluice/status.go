package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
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

func printOverview(all []api.PipelineStatus) {
	if len(all) == 0 {
		fmt.Fprintln(os.Stderr, "Nothing is deployed that you may see. Try `sluice init sales`, or `sluice demo --once`.")
	}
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
