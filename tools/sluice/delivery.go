package main

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/store"
)

func deliveriesCommand() *cobra.Command {
	return parentCommand("deliveries", "See, resend and discard what a pipeline's sinks have not sent",
		listDeliveriesCommand(), resendCommand(), discardCommand())
}

func listDeliveriesCommand() *cobra.Command {
	var state string
	var asJSON bool
	command := &cobra.Command{
		Use:     "list PIPELINE",
		Short:   "List parked, uncertain and waiting deliveries",
		Example: "  sluice deliveries list shop --state parked",
		Args:    cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			deliveries, err := c.Deliveries(ctx, args[0], state)
			return show(deliveries, err, asJSON, printDeliveries)
		}),
	}
	command.Flags().StringVar(&state, "state", "", "only those that are waiting, parked or uncertain")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each delivery's whole row")
	return command
}

func printDeliveries(deliveries api.Deliveries) {
	var rows [][]string
	for _, d := range deliveries.List {
		rows = append(rows, []string{strconv.FormatInt(d.ID, 10), d.Sink, string(d.State), thousands(int64(d.Rows)),
			strconv.Itoa(d.Attempts), localTime(d.QueuedAt), fmt.Sprintf("%.60s", d.Row), d.Cause})
	}
	printTable(os.Stdout, []string{"ID", "SINK", "STATE", "ROWS", "ATTEMPTS", "QUEUED", "ROW", "CAUSE"}, rows)
	if len(rows) == api.MaxDeliveries {
		fmt.Fprintf(os.Stderr, "These are the first %d. ", api.MaxDeliveries)
	}
	counts := deliveries.Rows
	fmt.Fprintf(os.Stderr, "Rows: %s parked, %s uncertain, %s waiting.\n", thousands(counts.Parked), thousands(counts.Uncertain), thousands(counts.Waiting))
}

func resendCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "resend PIPELINE [ID...]",
		Short:   "Send failed deliveries again: those named, or all that are parked",
		Example: "  sluice deliveries resend shop 41 42",
		Args:    cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			choice, err := chooseDeliveries(args[1:])
			if err != nil {
				return err
			}
			if len(choice.IDs) == 0 {
				choice.State = store.DeliveryParked
			}
			changed, err := c.ResendDeliveries(ctx, args[0], choice)
			if err == nil {
				fmt.Fprintf(os.Stderr, "%s will be sent: within seconds if the pipeline is running, else by its next run.\n", counted(changed.Rows, "row"))
			}
			return err
		}),
	}
}

func discardCommand() *cobra.Command {
	var state string
	command := &cobra.Command{
		Use:     "discard PIPELINE [ID...]",
		Short:   "Delete deliveries for good: those named, or all in one --state",
		Example: "  sluice deliveries discard shop 41\n  sluice deliveries discard shop --state parked",
		Args:    cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			choice, err := chooseDeliveries(args[1:])
			if err != nil {
				return err
			}
			choice.State = store.DeliveryState(state)
			changed, err := c.DiscardDeliveries(ctx, args[0], choice)
			if err == nil {
				fmt.Fprintf(os.Stderr, "Discarded %s.\n", counted(changed.Rows, "row"))
			}
			return err
		}),
	}
	command.Flags().StringVar(&state, "state", "", "all that are waiting, parked or uncertain")
	return command
}

func chooseDeliveries(ids []string) (choice api.DeliveryChoice, _ error) {
	for _, text := range ids {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return choice, fault.Userf("%q is not a delivery's id: `sluice deliveries list` shows them", text)
		}
		choice.IDs = append(choice.IDs, id)
	}
	return choice, nil
}
