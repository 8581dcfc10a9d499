package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"sluice/catalog/ask"
	"sluice/catalog/mcpserver"
	"sluice/internal/fault"
)

func askCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Answer a question in plain language, with a query that a model writes",
		Long: `Prints the model's query to standard error and its rows to standard output. The query runs
with your grants and can change nothing. Read it: a model can misread a question.`,
		Example: "  sluice ask 'Which region sold the most last month?'",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := command.Flags().Bool("json", false, "print the whole answer as JSON")
	command.RunE = withClient(func(ctx context.Context, c connection, args []string) error {
		answer, err := c.Ask(ctx, strings.Join(args, " "))
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = json.NewEncoder(os.Stdout).Encode(answer)
		default:
			err = printAnswer(answer)
		}
		switch {
		case err != nil || answer.SQL != "":
			return err
		case answer.Refusal != "":
			return fault.Userf("the model wrote no query: %s", answer.Refusal)
		default:
			return fault.Userf("no query of the model's worked: reword the question, or use `sluice sql`")
		}
	})
	return command
}

func printAnswer(answer ask.Answer) error {
	note := func(format string, args ...any) { fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...))) }
	if answer.OmittedTables > 0 {
		note("The model was not told of %s, for lack of room: name those that matter in the question.\n", counted(int64(answer.OmittedTables), "table"))
	}
	for _, attempt := range answer.Attempts {
		note("%s\n", strings.TrimSpace(attempt.SQL+"\nfailed: "+attempt.Error))
	}
	if answer.SQL == "" {
		return nil
	}
	note("%s\n", answer.SQL)
	header, rows := make([]string, len(answer.Columns)), make([][]string, len(answer.Rows))
	for i, column := range answer.Columns {
		header[i] = column.Name
	}
	for i, row := range answer.Rows {
		var err error
		if rows[i], err = spellRow(row, "NULL", oneLine); err != nil {
			return err
		}
	}
	printTable(os.Stdout, header, rows)
	if answer.Truncated {
		note("\nThere are more rows: give the query to `sluice sql` for all of them.")
	}
	if answer.Summary != "" {
		note("\n%s", answer.Summary)
	}
	return nil
}

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an assistant list, describe and query tables, over the Model Context Protocol",
		Long: `Serves MCP on standard input and output. The assistant can change nothing, and reads all
that the user of SLUICE_TOKEN may: on the local stack, with no token, that is everything.`,
		Example: "  SLUICE_TOKEN=$(sluice user add assistant --service-account) sluice mcp",
		Args:    cobra.NoArgs,
		RunE: withClient(func(ctx context.Context, c connection, _ []string) error {
			return mcpserver.New(c.Client, version()).Run(ctx, &mcp.StdioTransport{})
		}),
	}
}
