package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/internal/fault"
	"sluice/internal/localstack"
	"sluice/tools/sluice/server"
)

func devCommand() *cobra.Command {
	local := server.NewLocal()
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run the local stack in the foreground",
		Long: `Run Postgres, Temporal with its UI, a Kafka-protocol broker, a mail catcher, a worker
and the catalog service, all on loopback, until Ctrl-C. Data is kept under SLUICE_HOME.
Streams and schedules carry on from where they were.`,
		Example: "  sluice dev\n  SLUICE_HOME=/tmp/scratch sluice dev",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return local.Host(cmd.Context(), localstack.Dev, true, func(state localstack.State) {
				printAddresses(state)
				fmt.Println(`ready: run eval "$(sluice env)" in another terminal to reach it with other tools`)
			})
		},
	}
	command.Flags().AddFlagSet(local.Flags)
	return command
}

func printAddresses(state localstack.State) {
	home, _ := localstack.Home() // the stack runs there
	fmt.Printf("Data             %s\n", home)
	fmt.Printf("Catalog service  %s\n", state.URL)
	fmt.Printf("BI tools         PostgreSQL protocol at %s:%d\n", state.QueryHost, state.QueryPort)
	fmt.Printf("Temporal         %s, UI at %s\n", state.TemporalAddress, state.TemporalUI)
	fmt.Printf("Kafka            %s\n", state.KafkaBrokers)
	fmt.Printf("Mail catcher     smtp://%s, keeps mail in %s\n", state.SMTPAddress, filepath.Join(home, server.MailFolder))
	printConsole(state)
}

// hostCommand is the process that other commands start when no stack is up.
func hostCommand() *cobra.Command {
	command := &cobra.Command{Use: "host", Hidden: true, Args: cobra.NoArgs}
	eager := command.Flags().Bool("eager", false, "start every service at once")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.NewLocal().Host(cmd.Context(), localstack.OnDemand, *eager, func(localstack.State) {})
	}
	return command
}

func envCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "env",
		Short:   "Print shell exports for the running local stack",
		Example: `  eval "$(sluice env)"`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			state, running := runningDev()
			if !running {
				return fault.Userf("the local stack is not up: run `sluice dev` in another terminal")
			}
			exports := [][2]string{
				{"SLUICE_URL", state.URL}, {"TEMPORAL_ADDRESS", state.TemporalAddress},
				{"TEMPORAL_CLI_ADDRESS", state.TemporalAddress}, {"KAFKA_BROKERS", state.KafkaBrokers},
				{"PGHOST", state.QueryHost}, {"PGPORT", strconv.Itoa(state.QueryPort)},
			}
			for _, export := range exports {
				fmt.Printf("export %s=%s\n", export[0], export[1]) // loopback addresses need no quoting
			}
			return nil
		},
	}
}
