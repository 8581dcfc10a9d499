package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/internal/access"
	"sluice/internal/store"
)

const objectHelp = `OBJECT is a catalog, catalog.schema or catalog.schema.table. For another type,
put the type first: pipeline NAME, function NAME, location PATH, secret-scope NAME,
address HOST[:PORT], or metastore alone.`

var privileges = []string{"select", "create", "refresh", "execute", "read-files", "read-secrets", "connect", "manage", "all"}

// objectOf reads [TYPE] NAME.
func objectOf(args []string) api.Object {
	switch {
	case len(args) == 2:
		return api.Object{Type: strings.NewReplacer("-", " ", "_", " ").Replace(strings.ToLower(args[0])), Name: args[1]}
	case args[0] == string(store.MetastoreClass):
		return api.Object{Type: args[0]}
	case filepath.IsAbs(args[0]) || strings.HasPrefix(args[0], "s3://"):
		return api.Object{Type: string(store.LocationClass), Name: args[0]}
	default:
		return api.Object{Name: args[0]}
	}
}

func grantCommand() *cobra.Command {
	return privilegeCommand("grant", "to", "Give a user or group a privilege on an object", (*client.Client).Grant)
}

func revokeCommand() *cobra.Command {
	return privilegeCommand("revoke", "from", "Take a privilege back", (*client.Client).Revoke)
}

func privilegeCommand(verb, flag, short string, apply func(*client.Client, context.Context, api.GrantChange) error) *cobra.Command {
	var principals []string
	command := &cobra.Command{
		Use:   fmt.Sprintf("%s PRIVILEGE [TYPE] OBJECT --%s GROUP", verb, flag),
		Short: short,
		Long: short + ".\n\nPRIVILEGE is one of these, or several with commas between them:\n  " +
			strings.Join(privileges, ", ") + "\n\n" + objectHelp,
		Example: fmt.Sprintf("  sluice %s select shop.gold.sales_north --%s north_team\n"+
			"  sluice %[1]s read-files location /data/landing --%[2]s engineers", verb, flag),
		Args: cobra.RangeArgs(2, 3),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			return apply(c.Client, ctx, api.GrantChange{Privileges: strings.Split(args[0], ","), Object: objectOf(args[1:]), Principals: principals})
		}),
	}
	command.Flags().StringSliceVar(&principals, flag, nil, "a `GROUP` or user; may be repeated")
	cobra.CheckErr(command.MarkFlagRequired(flag))
	return command
}

func accessCommand() *cobra.Command {
	return parentCommand("access", "Say who can read what and why, and narrow it with Rego",
		&cobra.Command{
			Use: "explain USER [TYPE] OBJECT", Short: "Say what a user may do with an object, and why", Long: objectHelp,
			Example: "  sluice access explain analyst shop.gold.sales_north", Args: cobra.RangeArgs(2, 3),
			RunE: withClient(func(ctx context.Context, c connection, args []string) error {
				return printExplanations(c.Explain(ctx, args[0], objectOf(args[1:])))
			}),
		},
		&cobra.Command{
			Use: "who [TYPE] OBJECT", Short: "List the users who may read an object", Long: objectHelp,
			Example: "  sluice access who shop.gold.sales_north", Args: cobra.RangeArgs(1, 2),
			RunE: withClient(func(ctx context.Context, c connection, args []string) error {
				return printExplanations(c.Who(ctx, objectOf(args)))
			}),
		},
		parentCommand("policy", "Manage Rego that narrows access",
			&cobra.Command{
				Use: "put NAME FILE", Short: "Add or replace a restriction", Example: "  sluice access policy put contractors contractors.rego",
				Args: cobra.ExactArgs(2), RunE: withClient(putRestriction),
			},
			&cobra.Command{
				Use: "list", Short: "Print every restriction", Example: "  sluice access policy list",
				Args: cobra.NoArgs, RunE: withClient(listRestrictions),
			},
			&cobra.Command{
				Use: "remove NAME", Short: "Remove a restriction", Example: "  sluice access policy remove contractors",
				Args: cobra.ExactArgs(1),
				RunE: withClient(func(ctx context.Context, c connection, args []string) error {
					return c.RemoveRestriction(ctx, args[0])
				}),
			},
		),
	)
}

func printExplanations(explanations []access.Explanation, err error) error {
	if err != nil {
		return err
	}
	var rows [][]string
	for _, e := range explanations {
		decision := "denied"
		if e.Allowed {
			decision = "allowed"
		}
		rows = append(rows, []string{e.User, string(e.Privilege), decision, e.Reason})
	}
	printTable(os.Stdout, []string{"USER", "PRIVILEGE", "DECISION", "REASON"}, rows)
	return nil
}

func putRestriction(ctx context.Context, c connection, args []string) error {
	rego, err := os.ReadFile(args[1])
	if err != nil {
		return err
	}
	return c.PutRestriction(ctx, args[0], string(rego))
}

func listRestrictions(ctx context.Context, c connection, _ []string) error {
	restrictions, err := c.Restrictions(ctx)
	for _, restriction := range restrictions {
		fmt.Printf("# %s\n%s\n\n", restriction.Name, printable(strings.TrimSpace(restriction.Rego)))
	}
	return err
}
