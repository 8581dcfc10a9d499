package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/store"
)

const (
	// firstStepAllowance is how long start waits to see whether the first step fails.
	firstStepAllowance = 3 * time.Second
	heedInterval       = 50 * time.Millisecond
	noWarnings         = math.MaxInt64 // an event id that none follows
)

func startCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "start DIR|NAME",
		Short: "Keep a pipeline's tables current until it is stopped",
		Long: `Start a pipeline in continuous mode, deploying it first if given a folder, and
return once it runs. The stream outlives this command, and restarts of workers.`,
		Example: "  sluice start ./payments --set brokers=kafka:9092",
		Args:    cobra.ExactArgs(1),
	}
	values := addSetFlag(command, "with a folder: a setting to keep, as deploy does")
	command.RunE = withLastingClient(func(ctx context.Context, c connection, args []string) error {
		if len(values) > 0 && !isFolder(args[0]) {
			return fault.Userf("a stream runs with its deployed settings: give the pipeline's folder with --set")
		}
		pipeline, err := c.prepare(ctx, args[0], api.Deployment{Settings: values, ForRun: len(values) == 0})
		if err != nil {
			return err
		}
		return c.start(ctx, pipeline.Name)
	})
	return command
}

// start returns once the stream has tried its flows, or has failed.
func (c connection) start(ctx context.Context, name string) error {
	status, err := c.Pipeline(ctx, name)
	if err != nil {
		return err
	}
	if run := status.Latest; run != nil && run.Continuous && !run.State.Final() {
		fmt.Printf("%s is already started (%s), and takes up version %d by itself\n", name, stateOf(*run), status.Version)
		return nil
	}
	started, err := c.StartRun(ctx, name, api.NewRun{Continuous: true})
	if err != nil {
		return err
	}
	began := time.Now()
	report, err := c.await(ctx, name, started.ID, func(r api.RunReport) bool {
		return r.Error != "" || len(r.Flows) > 0 && (!slices.ContainsFunc(r.Flows, untried) || time.Since(began) > firstStepAllowance)
	})
	failed := slices.IndexFunc(report.Flows, func(f store.FlowProgress) bool { return f.State == store.FlowFailed })
	switch {
	case err != nil:
		return err
	case report.State.Final():
		return fmt.Errorf("%s %s: %s", name, report.State, report.Error)
	case failed >= 0:
		return fmt.Errorf("%s\nflows that do not depend on it go on: see `sluice status %s`", report.Flows[failed].Message, name)
	case report.Error != "":
		fmt.Fprintln(os.Stderr, "retrying:", printable(report.Error))
	}
	fmt.Printf("%s started in workflow %s. See `sluice status %[1]s`; `sluice stop %[1]s` ends it.\n", name, started.WorkflowID)
	return nil
}

func untried(flow store.FlowProgress) bool {
	return flow.State == store.FlowQueued || flow.State == store.FlowRunning && flow.Read == 0
}

// await returns a run once it has ended or is as wanted.
func (c connection) await(ctx context.Context, name string, id int64, wanted func(api.RunReport) bool) (api.RunReport, error) {
	for deadline := time.Now().Add(patience); ; {
		report, err := c.AwaitRun(ctx, name, id, heedInterval, noWarnings)
		if err != nil || report.State.Final() || wanted(report) {
			return report, err
		}
		if time.Now().After(deadline) {
			return report, fmt.Errorf("%s is still %s after %s, but the request stands: is `sluice worker` running?", name, report.State, patience)
		}
	}
}
