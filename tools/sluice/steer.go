package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/store"
)

func stopCommand() *cobra.Command {
	return steeringCommand("stop", "Stop a stream, run or job; what it committed stays")
}

func pauseCommand() *cobra.Command {
	return steeringCommand("pause", "Hold a stream, run or job until it is resumed", store.RunPaused)
}

func resumeCommand() *cobra.Command {
	return steeringCommand("resume", "Let a paused stream, run or job go on", store.RunRunning, store.RunRetrying)
}

// steeringCommand tells the open run to do something, and waits until that has
// ended or is in one of the wanted states.
func steeringCommand(verb, summary string, wanted ...store.RunState) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " DIR|NAME",
		Short:   summary,
		Example: "  sluice " + verb + " payments",
		Args:    cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			return c.steer(ctx, args[0], verb, wanted...)
		}),
	}
}

func (c connection) steer(ctx context.Context, argument, verb string, wanted ...store.RunState) error {
	status, err := c.lookUp(ctx, argument)
	if err != nil {
		return err
	}
	if status.Latest == nil || status.Latest.State.Final() {
		if len(wanted) > 0 {
			return fault.Userf("%s is not running, so there is nothing to %s: `sluice start %[1]s` or `sluice run %[1]s` begins it", status.Name, verb)
		}
		fmt.Printf("%s is not running\n", status.Name)
		return nil
	}
	if err := c.TellRun(ctx, status.Name, status.Latest.ID, verb); err != nil {
		return err
	}
	report, err := c.await(ctx, status.Name, status.Latest.ID, func(r api.RunReport) bool { return slices.Contains(wanted, r.State) })
	if err == nil {
		fmt.Printf("%s: %s\n", status.Name, report.State)
	}
	return err
}
