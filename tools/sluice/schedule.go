package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/workflows/dispatch"
)

func scheduleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "schedule DIR|NAME --cron C [--timezone Z]",
		Short: "Run a pipeline or job on a timetable",
		Long: `Make or replace the Temporal Schedule of a deployed pipeline or job. A run that
falls due while the last one is still going is skipped.`,
		Example: "  sluice schedule sales --cron '30 23 * * *' --timezone Asia/Kolkata\n  sluice schedule list",
		Args:    cobra.ExactArgs(1),
	}
	var schedule api.NewSchedule
	command.Flags().StringVar(&schedule.Cron, "cron", "", "minute, hour, day, month and weekday")
	command.Flags().StringVar(&schedule.Timezone, "timezone", "UTC", "the zone that the times are in")
	cobra.CheckErr(command.MarkFlagRequired("cron"))
	command.RunE = withLastingClient(func(ctx context.Context, c connection, args []string) error {
		name, err := nameOf(args[0])
		if err != nil {
			return err
		}
		timetable, err := c.PutSchedule(ctx, name, schedule)
		return show([]dispatch.Timetable{timetable}, err, false, printTimetables)
	})
	command.AddCommand(
		listSchedulesCommand(),
		changeScheduleCommand("pause", "paused", "Keep a schedule from firing"),
		changeScheduleCommand("resume", "resumed", "Let a paused schedule fire again"),
		changeScheduleCommand("trigger", "triggered", "Fire a schedule now"),
		changeScheduleCommand("delete", "deleted", "Delete a schedule"),
	)
	return command
}

func listSchedulesCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List schedules", Example: "  sluice schedule list", Args: cobra.NoArgs}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = withClient(func(ctx context.Context, c connection, _ []string) error {
		timetables, err := c.Schedules(ctx)
		return show(timetables, err, *asJSON, printTimetables)
	})
	return command
}

func printTimetables(timetables []dispatch.Timetable) {
	var rows [][]string
	for _, t := range timetables {
		next := "none until `sluice dev` or `sluice serve` starts"
		if zone, err := time.LoadLocation(t.Timezone); t.Paused {
			next = "paused"
		} else if err == nil && !t.Next.IsZero() {
			next = t.Next.In(zone).Format(time.DateTime + " -07:00")
		}
		rows = append(rows, []string{t.Name, t.Cron, t.Timezone, next})
	}
	printTable(os.Stdout, []string{"NAME", "CRON", "TIMEZONE", "NEXT"}, rows)
}

func changeScheduleCommand(verb, done, summary string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " DIR|NAME",
		Short:   summary,
		Example: "  sluice schedule " + verb + " sales",
		Args:    cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			name, err := nameOf(args[0])
			if err == nil && verb == "delete" {
				err = c.DeleteSchedule(ctx, name)
			} else if err == nil {
				err = c.TellSchedule(ctx, name, verb)
			}
			if err == nil {
				fmt.Printf("The schedule of %s is %s.\n", name, done)
			}
			return err
		}),
	}
}
