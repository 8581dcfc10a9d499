package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"sluice/catalog/api"
	"sluice/catalog/query"
)

// fetch runs a statement whose result is small, and returns it as text.
func (c connection) fetch(ctx context.Context, sql string) (header []string, rows [][]string, err error) {
	result, err := c.SQL(ctx, api.Statement{SQL: sql})
	if err != nil {
		return nil, nil, err
	}
	defer result.Close()
	for _, column := range result.Columns {
		header = append(header, column.Name)
	}
	for row, err := range result.Rows() {
		var values []any
		if err == nil {
			values, err = query.Values(row)
		}
		if err != nil {
			return nil, nil, err
		}
		cells := make([]string, len(values))
		for i, value := range values {
			if value != nil {
				cells[i] = fmt.Sprint(value)
			}
		}
		rows = append(rows, cells)
	}
	return header, rows, nil
}

func (c connection) execute(ctx context.Context, sql string) error {
	_, _, err := c.fetch(ctx, sql)
	return err
}

// answer prints a query's result under a title.
func (c connection) answer(ctx context.Context, title, sql string) error {
	header, rows, err := c.fetch(ctx, sql)
	if err == nil {
		fmt.Println(title)
		printTable(os.Stdout, header, rows)
		fmt.Println()
	}
	return err
}

func (d *demo) printPulse(ctx context.Context, e example) error {
	_, rows, err := d.fetch(ctx, e.pulse)
	if err == nil {
		fmt.Printf("%s %s: %s\n", time.Now().Format(time.TimeOnly), e.name, oneLine(rows[0][0]))
	}
	return err
}
