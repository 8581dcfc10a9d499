package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"sluice/catalog/client"
	"sluice/catalog/query"
)

// tablePageRows is how many rows are aligned together, which bounds memory.
const tablePageRows = 10_000

var resultFormats = map[string]func(io.Writer, *client.Result) error{"table": writeTable, "csv": writeCSV, "json": writeJSON}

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
		case string:
			cells[i] = spell(value)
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
		if err != nil {
			return err
		}
		fields := make([]string, len(keys))
		for i, item := range query.Items(row) {
			fields[i] = keys[i] + ":" + cmp.Or(string(item), "null")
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
