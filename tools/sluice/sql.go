package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/internal/fault"
)

func sqlCommand() *cobra.Command {
	var statement api.Statement
	var format string
	command := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Run a query, or GRANT, REVOKE, SHOW, DESCRIBE, ALTER or DROP",
		Long:  "Runs one statement in DuckDB's SQL. A STATEMENT of - is read from standard input.",
		Example: `  sluice sql 'SHOW TABLES'
  sluice sql --format csv 'SELECT region, sum(amount) FROM shop.gold.sales GROUP BY ALL'
  sluice sql "SELECT * FROM quarantine('shop.silver.orders')"`,
		Args: cobra.ExactArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if resultFormats[format] == nil {
				return fault.Userf("--format is table, csv or json, not %q", format)
			}
			if statement.SQL = args[0]; statement.SQL != "-" {
				return nil
			}
			text, err := io.ReadAll(os.Stdin)
			statement.SQL = string(text)
			return err
		},
		RunE: withClient(func(ctx context.Context, c connection, _ []string) error {
			result, err := c.SQL(ctx, statement)
			if err != nil {
				return err
			}
			defer result.Close()
			if len(result.Columns) == 0 && format != "json" {
				return nil
			}
			out := bufio.NewWriter(os.Stdout)
			return errors.Join(resultFormats[format](out, result), out.Flush())
		}),
	}
	command.Flags().StringVar(&format, "format", "table", "table, csv or json")
	command.Flags().StringVar(&statement.Catalog, "catalog", "", "the catalog of names that leave it out")
	command.Flags().StringVar(&statement.Schema, "schema", "", "the schema of names that leave it out")
	return command
}
