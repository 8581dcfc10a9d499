// Sluice runs declarative data pipelines and the catalog that guards their tables.
//
// Results go to standard output; progress and errors go to standard error. Apart
// from init, check, test and those of package server, every command is a client of
// the catalog service.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/query"
	"sluice/internal/fault"
	"sluice/tools/sluice/server"
)

const exitInterrupted = 130

func main() {
	query.RunChildIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends us at once, but supervisors can send one signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	err := rootCommand().ExecuteContext(ctx)
	switch findings, _ := errors.AsType[fault.Findings](err); {
	case err == nil:
		return
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		os.Exit(exitInterrupted)
	case len(findings) > 0 && findings.Error() == err.Error():
		fmt.Fprintln(os.Stderr, printable(err.Error())) // each line starts with file:line:column
	default:
		fmt.Fprintln(os.Stderr, "sluice:", printable(err.Error()))
	}
	os.Exit(1)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Declarative data pipelines and their catalog, on your own machines",
		Long: `Sluice keeps Delta tables current from files, Kafka and Postgres, as a folder of SQL declares them.

SLUICE_URL and SLUICE_TOKEN choose the service and the user. With no SLUICE_URL,
commands use the local stack under SLUICE_HOME, and start it if they need to.`,
		Example:       "  sluice demo --once\n  sluice run ./my-pipeline",
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "Pipelines:",
		initCommand(), checkCommand(), testCommand(), planCommand(),
		deployCommand(), runCommand(), startCommand(), stopCommand(), pauseCommand(), resumeCommand(),
		statusCommand(), logsCommand(), scheduleCommand(), deliveriesCommand(),
	)
	addGroup(root, "Data and access:", sqlCommand(), userCommand(), groupCommand(), grantCommand(), revokeCommand(), accessCommand(), secretCommand())
	addGroup(root, "Questions in plain language:", askCommand(), mcpCommand())
	addGroup(root, "Stacks:", demoCommand(), devCommand(), consoleCommand(), envCommand(), server.ServeCommand(), server.WorkerCommand(), server.RestoreCommand())
	root.AddCommand(versionCommand(), hostCommand())
	addHelp(root)
	addCompletion(root)
	return root
}
