package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/planner"
)

func planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan DIR",
		Short: "Show what deploying a pipeline would change",
		Long: `Compare a folder with what is deployed and with what its tables hold. Each dataset is
unchanged, new, removed, applied in place, or needs a rebuild. Nothing is changed.`,
		Example: "  sluice plan ./sales --set landing=s3://exports/sales",
		Args:    cobra.ExactArgs(1),
	}
	values := addSetFlag(command, "a setting that the deploy would have")
	asJSON := command.Flags().Bool("json", false, "print the changes as JSON")
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		deployment := api.Deployment{Settings: values}
		if err := c.fill(&deployment, args[0]); err != nil {
			return err
		}
		planned, err := c.Plan(ctx, deployment)
		if err != nil {
			return err
		}
		printWarnings(planned.Warnings)
		if *asJSON {
			return json.NewEncoder(os.Stdout).Encode(planned.Changes)
		}
		printChanges(planned.Changes)
		fmt.Println(nextStep(planned.Changes, deployment.Folder, fault.SetFlags(values)))
		return nil
	})
	return command
}

func printChanges(changes []planner.Change) {
	var rows [][]string
	for _, change := range changes {
		notes := slices.Clone(change.Reasons)
		if len(change.Downstream) > 0 {
			notes = append(notes, "downstream: "+strings.Join(change.Downstream, ", "))
		}
		if len(change.Elsewhere) > 0 {
			notes = append(notes, "outside this pipeline: "+strings.Join(change.Elsewhere, ", "))
		}
		rows = append(rows, []string{change.Name, string(change.Action), ""})
		for i, note := range notes {
			if i > 0 {
				rows = append(rows, make([]string, 3))
			}
			rows[len(rows)-1][2] = note
		}
	}
	printTable(os.Stdout, []string{"DATASET", "CHANGE", "WHY"}, rows)
}

func nextStep(changes []planner.Change, dir, setFlags string) string {
	var rebuilt, following []string
	for _, change := range changes {
		if change.Action == planner.Rebuild {
			rebuilt, following = append(rebuilt, change.Name), append(following, change.Downstream...)
		}
	}
	rebuilt = slices.DeleteFunc(rebuilt, func(name string) bool { return slices.Contains(following, name) })
	switch {
	case len(rebuilt) > 0:
		command := "sluice run " + dir + setFlags + " --full-refresh=" + strings.Join(rebuilt, ",")
		if setFlags != "" { // a run's settings do not last
			command += " && sluice deploy " + dir + setFlags
		}
		return printable("A deploy would be refused. Next: " + command)
	case slices.ContainsFunc(changes, func(c planner.Change) bool { return c.Action != planner.Unchanged }):
		return "Nothing needs a rebuild. Next: sluice deploy " + dir + setFlags
	default:
		return "No dataset changes."
	}
}
