package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/catalog/query"
	"sluice/internal/fault"
)

// tablePageRows is how many rows are aligned together, which bounds memory.
const tablePageRows = 10_000

var resultFormats = map[string]func(io.Writer, *client.Result) error{"table": writeTable, "csv": writeCSV, "json": writeJSON}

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

// eachRow gives a result's rows as text, spelling strings and NULL as asked.
func eachRow(result *client.Result, null string, spell func(string) string, use func(cells []string) error) error {
	for row, err := range result.Rows() {
		if err != nil {
			return err
		}
		cells, err := spellRow(row, null, spell)
		if err != nil {
			return err
		}
		if err := use(cells); err != nil {
			return err
		}
	}
	return nil
}

func spellRow(row query.Row, null string, spell func(string) string) ([]string, error) {
	values, err := query.Values(row)
	if err != nil {
		return nil, err
	}
	cells := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case nil:
			cells[i] = null
		case json.RawMessage:
			cells[i] = spell(string(value))
		default:
			cells[i] = spell(fmt.Sprint(value))
		}
	}
	return cells, nil
}

func columnNames(result *client.Result, spell func(string) string) []string {
	names := make([]string, len(result.Columns))
	for i, column := range result.Columns {
		names[i] = spell(column.Name)
	}
	return names
}

func writeTable(w io.Writer, result *client.Result) error {
	var page [][]string
	err := eachRow(result, "NULL", oneLine, func(cells []string) error {
		if len(page) == tablePageRows {
			printTable(w, columnNames(result, oneLine), page)
			page = page[:0]
		}
		page = append(page, cells)
		return nil
	})
	printTable(w, columnNames(result, oneLine), page)
	return err
}

// writeCSV tells NULL from the empty string, which encoding/csv cannot.
func writeCSV(w io.Writer, result *client.Result) error {
	quote := func(text string) string {
		if text != "" && !strings.ContainsAny(text, ",\"\r\n") {
			return text
		}
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	writeLine := func(cells []string) error {
		_, err := fmt.Fprintln(w, strings.Join(cells, ","))
		return err
	}
	if err := writeLine(columnNames(result, quote)); err != nil {
		return err
	}
	return eachRow(result, "", quote, writeLine)
}

// writeJSON leaves the array open after a failure, so that nothing takes it for whole.
func writeJSON(w io.Writer, result *client.Result) error {
	keys, separator := uniqueKeys(result.Columns), ""
	fmt.Fprint(w, "[")
	for row, err := range result.Rows() {
		var cells []json.RawMessage
		if err == nil {
			err = json.Unmarshal(row, &cells)
		}
		if err != nil {
			return err
		}
		fields := make([]string, len(cells))
		for i, cell := range cells {
			fields[i] = keys[i] + ":" + string(cell)
		}
		if _, err := fmt.Fprintf(w, "%s{%s}", separator, strings.Join(fields, ",")); err != nil {
			return err
		}
		separator = ",\n "
	}
	_, err := fmt.Fprintln(w, "]")
	return err
}

// uniqueKeys numbers a repeated name, whose values a JSON reader would drop.
func uniqueKeys(columns []query.Column) []string {
	var keys []string
	for _, column := range columns {
		key, _ := json.Marshal(column.Name) // a string always marshals
		for n := 1; slices.Contains(keys, string(key)); n++ {
			key, _ = json.Marshal(column.Name + "_" + strconv.Itoa(n))
		}
		keys = append(keys, string(key))
	}
	return keys
}
