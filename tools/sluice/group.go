package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func groupCommand() *cobra.Command {
	return parentCommand("group", "Manage groups",
		&cobra.Command{
			Use: "add GROUP [USER...]", Short: "Put users or other groups into a group, making it if need be",
			Example: "  sluice group add north_team analyst", Args: cobra.MinimumNArgs(1),
			RunE: withClient(func(ctx context.Context, c connection, args []string) error {
				return c.AddMembers(ctx, args[0], args[1:]...)
			}),
		},
		&cobra.Command{
			Use: "remove GROUP [USER...]", Short: "Take members out of a group or, with none named, remove it and its grants",
			Example: "  sluice group remove north_team analyst", Args: cobra.MinimumNArgs(1),
			RunE: withClient(func(ctx context.Context, c connection, args []string) error {
				if len(args) == 1 {
					return c.RemoveGroup(ctx, args[0])
				}
				return c.RemoveMembers(ctx, args[0], args[1:]...)
			}),
		},
		&cobra.Command{
			Use: "list", Short: "List groups and their members", Example: "  sluice group list",
			Args: cobra.NoArgs, RunE: withClient(listGroups),
		},
	)
}

func listGroups(ctx context.Context, c connection, _ []string) error {
	groups, err := c.Groups(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, group := range groups {
		rows = append(rows, []string{group.Name, strings.Join(group.Members.Members, ", ")})
	}
	printTable(os.Stdout, []string{"GROUP", "MEMBERS"}, rows)
	return nil
}
