package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/project"
)

func deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy DIR",
		Short: "Store a pipeline or job, and its schedule",
		Long: `Check a folder and store it in the catalog, with its schedule. Nothing runs, but a
stream that is running takes up the new definition by itself. A change that needs
a table rebuilt is refused: sluice plan shows it beforehand.`,
		Example: "  sluice deploy ./sales --set landing=s3://exports/sales",
		Args:    cobra.ExactArgs(1),
	}
	values := addSetFlag(command, "a setting to keep until the next deploy")
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		deployed, err := c.deploy(ctx, args[0], api.Deployment{Settings: values})
		if err != nil {
			return err
		}
		next := "run"
		if deployed.Continuous {
			next = "start"
		}
		fmt.Printf("Deployed %s, version %d. Next: sluice %s %[1]s\n", deployed.Name, deployed.Version, next)
		return nil
	})
	return command
}

// deploy sends a folder and shows the warnings.
func (c connection) deploy(ctx context.Context, dir string, deployment api.Deployment) (deployed api.Deployed, err error) {
	if err := c.fill(&deployment, dir); err != nil {
		return deployed, err
	}
	deployed, err = c.Deploy(ctx, deployment)
	printWarnings(deployed.Warnings)
	return deployed, err
}

// fill gives a deployment its bundle from a folder.
func (c connection) fill(deployment *api.Deployment, dir string) (err error) {
	if deployment.Bundle, err = project.Load(dir); err != nil {
		return err
	}
	deployment.Folder = fault.ShellWord(dir)
	if c.local == nil {
		deployment.Bundle.Dir = "" // it means nothing on another machine
	}
	deployment.Settings = settings(deployment.Settings).anchored(deployment.Bundle.Dir)
	deployment.Overrides = settings(deployment.Overrides).anchored(deployment.Bundle.Dir)
	return nil
}

func printWarnings(warnings fault.Findings) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", printable(warning.String()))
	}
}
