package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/store"
)

const followInterval = 500 * time.Millisecond

func logsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "logs DIR|NAME",
		Short:   "Print a pipeline's event log",
		Long:    "Print the end of a pipeline's event log. In SQL the same log is event_log('NAME').",
		Example: "  sluice logs sales --follow",
		Args:    cobra.ExactArgs(1),
	}
	last := command.Flags().UintP("last", "n", 100, "how many past events to print")
	follow := command.Flags().BoolP("follow", "f", false, "go on printing new events")
	asJSON := command.Flags().Bool("json", false, "print each event as a line of JSON")
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		pipeline, err := c.lookUp(ctx, args[0])
		if err != nil {
			return err
		}
		// Even --last 0 needs one event, for an id to go on from.
		events, err := c.LastEvents(ctx, pipeline.Name, max(*last, 1))
		for after, quiet := int64(0), *last == 0; err == nil; quiet = false {
			for _, event := range events {
				if after = event.ID; !quiet {
					err = show(event, err, *asJSON, printEvent)
				}
			}
			if err != nil || len(events) < api.MaxEvents && (!*follow || !sleep(ctx, followInterval)) {
				break
			}
			events, err = c.EventsAfter(ctx, pipeline.Name, after)
		}
		return err
	})
	return command
}

func printEvent(event store.Event) {
	fmt.Printf("%s %-5s %s\n", localTime(event.At), event.Level, describeEvent(event))
}

func describeEvent(event store.Event) string {
	if strings.Contains(event.Message, event.Flow) {
		return printable(event.Message)
	}
	return printable(event.Flow + ": " + event.Message)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
