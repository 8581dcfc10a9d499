package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/localstack"
	"sluice/internal/store"
)

const (
	allTables = "*"
	// redrawInterval does not delay the end of a run, which the service reports at once.
	redrawInterval = 200 * time.Millisecond
	// patience is how long a command waits for a workflow to heed it, or for the service to return.
	patience = 30 * time.Second
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run DIR|NAME",
		Short: "Process all that is there now",
		Long: `Run a pipeline or job once, deploying it first if given a folder. Progress goes to
standard error and the summary to standard output. Ctrl-C stops the run; what it
has committed stays, and the next run carries on from there.`,
		Example: "  sluice run ./sales --set landing=./samples\n  sluice run sales --full-refresh=silver.orders",
		Args:    cobra.ExactArgs(1),
	}
	values := addSetFlag(command, "a setting for this run only")
	flags := command.Flags()
	full := flags.StringSlice("full-refresh", nil, "rebuild these `tables`, or all, and what is downstream of them")
	flags.Lookup("full-refresh").NoOptDefVal = allTables
	only := flags.StringSlice("refresh", nil, "update only these `tables`")
	force := flags.Bool("force", false, "with --full-refresh: rebuild even if a source has lost history")
	command.MarkFlagsMutuallyExclusive("full-refresh", "refresh")

	var run api.NewRun
	command.PreRunE = func(*cobra.Command, []string) error {
		tables := slices.Concat(*full, *only)
		switch {
		case *force && len(*full) == 0:
			return fault.Userf("--force goes with --full-refresh")
		case len(tables) > 0:
			run.Refresh = &store.Refresh{Tables: tables, Full: len(*full) > 0, Force: *force}
			if slices.Contains(tables, allTables) {
				run.Refresh.Tables = nil
			}
		case flags.Changed("full-refresh") || flags.Changed("refresh"):
			return fault.Userf("the list of tables to refresh is empty: name some, as in --full-refresh=silver.orders")
		}
		return nil
	}
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		pipeline, err := c.prepare(ctx, args[0], api.Deployment{Overrides: values, ForRun: true, Refresh: run.Refresh})
		if err != nil {
			return err
		}
		run.Overrides = values.anchored(pipeline.Dir)
		return c.run(ctx, pipeline, run)
	})
	return command
}

// run starts a triggered run, follows it to its end and prints the summary.
func (c connection) run(ctx context.Context, pipeline api.Pipeline, run api.NewRun) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.local != nil && c.local.TemporalAddress == "" {
		// The host would install it too, but where the user cannot see why the run waits.
		if _, err := localstack.TemporalCLI(ctx); err != nil {
			return err
		}
	}
	// Ctrl-C must not lose the id of a run that has started.
	started, err := c.StartRun(context.WithoutCancel(ctx), pipeline.Name, run)
	if err != nil {
		return err
	}
	display := newProgress(os.Stderr)
	report, err := c.follow(ctx, pipeline.Name, started, display)
	display.clear()
	if err != nil {
		return fmt.Errorf("%w\nthe run may still be going: see `sluice status %s`", err, pipeline.Name)
	}
	printFlows(pipeline, report)
	switch report.State {
	case store.RunCompleted:
		took := seconds(report.FinishedAt.Sub(report.StartedAt))
		if skipped := flowsIn(store.FlowSkipped, report); len(skipped) > 0 {
			fmt.Printf("%s ended in %s, but skipped %s\n", pipeline.Name, took, oneLine(strings.Join(skipped, ", ")))
		} else {
			fmt.Printf("%s completed in %s\n", pipeline.Name, took)
		}
		return leftUndone(report)
	case store.RunStopped:
		fmt.Fprintf(os.Stderr, "%s stopped; what it committed stays\n", pipeline.Name)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("run %d was stopped before its end: `sluice run %s` carries on from there", report.ID, pipeline.Name)
	default:
		return fmt.Errorf("%s failed: %s", pipeline.Name, report.Error)
	}
}

// leftUndone fails a run that skipped a flow which has input, as a script would
// go on to read a table that lacks it. An empty source is only nothing to do.
func leftUndone(report api.RunReport) error {
	var errs []error
	for _, flow := range report.Flows {
		if flow.State == store.FlowSkipped && !flow.NoInput {
			errs = append(errs, fmt.Errorf("%s is not up to date: %s", flowName(flow), flow.Message))
		}
	}
	return errors.Join(errs...)
}

// follow shows a run until it ends, and stops it when ctx does.
func (c connection) follow(ctx context.Context, name string, run api.StartedRun, display *progress) (api.RunReport, error) {
	lasting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() {
		if err := c.TellRun(lasting, name, run.ID, "stop"); err != nil {
			giveUp(err)
		}
		time.AfterFunc(patience, func() {
			giveUp(fmt.Errorf("no worker has stopped the run after %s: is `sluice worker` running?", patience))
		})
	})()
	for answered := time.Now(); ; {
		report, err := c.AwaitRun(lasting, name, run.ID, redrawInterval, run.LastEvent)
		switch {
		case lasting.Err() != nil:
			return report, context.Cause(lasting)
		case err != nil && (c.local != nil || fault.ClassOf(err) != fault.Passing || time.Since(answered) > patience):
			return report, err
		case err != nil: // a remote service may be restarting
			time.Sleep(redrawInterval)
			continue
		}
		answered = time.Now()
		display.show(report)
		if n := len(report.Warnings); n > 0 {
			run.LastEvent = report.Warnings[n-1].ID
		} else if report.State.Final() {
			return report, nil
		}
	}
}
