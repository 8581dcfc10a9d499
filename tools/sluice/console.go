package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice/catalog/client"
	"sluice/internal/access"
	"sluice/internal/localstack"
)

func consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Print an address that signs you in to the console",
		Long:  fmt.Sprintf("The address works once, within %.0f minutes, and does not hold your token.", access.CodeLifetime.Minutes()),
		Example: `  sluice console
  SLUICE_TOKEN=$(sluice user token analyst) sluice console`,
		Args: cobra.NoArgs,
		RunE: withLastingClient(func(ctx context.Context, c connection, _ []string) error {
			address, err := c.ConsoleAddress(ctx)
			if err == nil {
				fmt.Println(address)
			}
			return err
		}),
	}
}

// printConsole prints an address that signs the local stack's administrator in.
func printConsole(state localstack.State) {
	address, err := client.New(state.URL, state.AdminToken).ConsoleAddress(context.Background())
	if err != nil {
		address = err.Error() // the stack is of use without it
	}
	fmt.Printf("\nConsole          %s\n", address)
	fmt.Print("                 It signs you in once; `sluice console` prints another.\n\n")
}
