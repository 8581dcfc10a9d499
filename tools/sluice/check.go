package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sluice/internal/engine"
	"sluice/internal/project"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Find a pipeline's or job's mistakes without running it",
		Long: `Report every mistake in a folder, with file, line and column. It needs no running
service and changes nothing, and it names the sources that it could not look at.`,
		Example: "  sluice check ./sales --set landing=./samples\n  sluice check ./sales --graph > sales.mmd",
		Args:    cobra.ExactArgs(1),
	}
	values := addSetFlag(command, "a setting to check with")
	graph := command.Flags().Bool("graph", false, "print the graph as Mermaid")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		bundle, err := project.Load(args[0])
		if err != nil {
			return err
		}
		report, err := engine.Check(cmd.Context(), bundle, values.anchored(bundle.Dir))
		printWarnings(report.Warnings)
		for _, source := range report.Unseen {
			fmt.Fprintln(os.Stderr, "not looked at:", printable(source))
		}
		switch {
		case err != nil:
			return err
		case *graph:
			fmt.Println(report.Mermaid)
		case bundle.IsJob():
			fmt.Printf("%s: no mistakes found\n", report.Name)
		default:
			fmt.Printf("%s: no mistakes found in %s and %s\n", report.Name, counted(int64(report.Datasets), "dataset"), counted(int64(report.Flows), "flow"))
		}
		return nil
	}
	return command
}
