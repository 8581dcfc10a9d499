package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
)

// printable keeps text that came from data from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// oneLine is printable for a table's cell.
func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(printable(text))
}

// printTable writes a header and rows in aligned columns. A column of numbers
// is aligned to the right.
func printTable(w io.Writer, header []string, rows [][]string) {
	widths, textual := make([]int, len(header)), make([]bool, len(header))
	lines := append([][]string{header}, rows...)
	for i, line := range lines {
		for column, cell := range line {
			widths[column] = max(widths[column], uniseg.StringWidth(oneLine(cell)))
			_, err := strconv.ParseFloat(strings.TrimRight(strings.ReplaceAll(cell, ",", ""), "s"), 64)
			textual[column] = textual[column] || i > 0 && cell != "" && err != nil
		}
	}
	for _, line := range lines {
		cells := make([]string, len(line))
		for column, cell := range line {
			cell = oneLine(cell)
			padding := strings.Repeat(" ", widths[column]-uniseg.StringWidth(cell))
			if cells[column] = padding + cell; textual[column] {
				cells[column] = cell + padding
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}

// show prints a result, as JSON or with print, unless getting it failed.
func show[T any](result T, err error, asJSON bool, print func(T)) error {
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	print(result)
	return nil
}

// thousands writes a count such as 1,234,567.
func thousands(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// counted writes "1 table" or "2 tables".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.2fs", d.Seconds())
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
