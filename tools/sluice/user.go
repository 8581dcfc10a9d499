package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
)

func userCommand() *cobra.Command {
	return parentCommand("user", "Manage users, service accounts and their tokens",
		addUserCommand(), tokenCommand(),
		&cobra.Command{
			Use: "list", Short: "List users and their groups", Example: "  sluice user list",
			Args: cobra.NoArgs, RunE: withClient(listUsers),
		},
		&cobra.Command{
			Use: "remove NAME", Short: "Remove a user, with their tokens and grants", Example: "  sluice user remove analyst",
			Args: cobra.ExactArgs(1),
			RunE: withClient(func(ctx context.Context, c connection, args []string) error { return c.RemoveUser(ctx, args[0]) }),
		},
		&cobra.Command{
			Use: "tokens NAME", Short: "List a user's tokens by id", Example: "  sluice user tokens analyst",
			Args: cobra.ExactArgs(1), RunE: withClient(listTokens),
		},
		&cobra.Command{
			Use: "revoke NAME [TOKEN_ID...]", Short: "Revoke some of a user's tokens, or all", Example: "  sluice user revoke analyst 7",
			Args: cobra.MinimumNArgs(1), RunE: withClient(revokeTokens),
		},
	)
}

func addUserCommand() *cobra.Command {
	var user api.NewUser
	command := &cobra.Command{
		Use: "add NAME", Short: "Add a user, and print their token", Example: "  TOKEN=$(sluice user add analyst)",
		Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			user.Name = args[0]
			return printToken(c.AddUser(ctx, user))
		}),
	}
	command.Flags().BoolVar(&user.ServiceAccount, "service-account", false, "the user is a program, not a person")
	expiryFlag(command, &user.NewToken)
	return command
}

func tokenCommand() *cobra.Command {
	var token api.NewToken
	command := &cobra.Command{
		Use: "token NAME", Short: "Print a new token for a user; earlier ones go on working",
		Example: "  sluice user token analyst --expires 12h", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			return printToken(c.IssueToken(ctx, args[0], token))
		}),
	}
	expiryFlag(command, &token)
	return command
}

func expiryFlag(command *cobra.Command, token *api.NewToken) {
	const day = 24 * time.Hour
	usage := fmt.Sprintf("the token's `lifetime`, such as 12h or 30d, or never (default %dd)", api.DefaultTokenLifetime/day)
	command.Flags().Func("expires", usage, func(text string) error {
		token.LifetimeSeconds = new(uint32)
		if text == "never" {
			return nil
		}
		unit := 1.0
		if days, ok := strings.CutSuffix(text, "d"); ok {
			text, unit = days+"h", day.Hours()
		}
		lifetime, err := time.ParseDuration(text)
		seconds := lifetime.Seconds() * unit
		if err != nil || seconds < 1 || seconds > math.MaxUint32 {
			return fault.Userf("write a lifetime such as 90s, 12h or 30d, or never")
		}
		*token.LifetimeSeconds = uint32(seconds)
		return nil
	})
}

func printToken(token api.IssuedToken, err error) error {
	if err == nil {
		_, err = fmt.Println(token.Secret)
	}
	return err
}

func listUsers(ctx context.Context, c connection, _ []string) error {
	users, err := c.Users(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, user := range users {
		rows = append(rows, []string{user.Name, string(user.Kind), strings.Join(user.Groups, ", ")})
	}
	printTable(os.Stdout, []string{"USER", "KIND", "GROUPS"}, rows)
	return nil
}

func listTokens(ctx context.Context, c connection, args []string) error {
	tokens, err := c.Tokens(ctx, args[0])
	if err != nil {
		return err
	}
	var rows [][]string
	for _, token := range tokens {
		expires := "never"
		if token.ExpiresAt != nil {
			expires = localTime(*token.ExpiresAt)
		}
		rows = append(rows, []string{strconv.FormatInt(token.ID, 10), localTime(token.CreatedAt), expires})
	}
	printTable(os.Stdout, []string{"ID", "CREATED", "EXPIRES"}, rows)
	return nil
}

func revokeTokens(ctx context.Context, c connection, args []string) error {
	for _, text := range args[1:] {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fault.Userf("a token's id is a number: see `sluice user tokens %s`", args[0])
		}
		if err := c.RevokeToken(ctx, args[0], id); err != nil {
			return err
		}
	}
	if len(args) > 1 {
		return nil
	}
	return c.RevokeTokens(ctx, args[0])
}
