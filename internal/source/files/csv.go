package files

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
)

// csvScans makes one scan for each layout.
func (l *load) csvScans() []*scan {
	var scans []*scan
	for _, files := range groupBy(l.scannable(), func(f *stagedFile) string {
		return fmt.Sprintf("%#v %q %t", f.layout, l.columnNames(f), f.headerOnly)
	}) {
		s := &scan{files: files}
		names := l.columnNames(files[0])
		cells := make([]string, len(names))
		for i, name := range names {
			cells[i] = fmt.Sprintf("c%d", i)
			s.inputs = append(s.inputs, input{name: name, text: l.trimmed(cells[i], files[0].layout), loose: true})
		}
		// Spreadsheets save an empty row as separators, and joined files repeat the header.
		isRow := "coalesce(" + strings.Join(cells, ", ") + ") <> " + duck.String(endCell)
		if header := files[0].layout.names; len(header) > 1 && header[0] != "" {
			isRow = fmt.Sprintf("CASE WHEN c0 = %s THEN [%s] IS DISTINCT FROM %s ELSE %s END",
				duck.String(header[0]), strings.Join(cells, ", "), duck.Strings(header), isRow)
		}
		s.from = fmt.Sprintf("(SELECT %s AS file, CAST(NULL AS BIGINT) AS line, * FROM %s WHERE %s)", fileIndex(files), l.readCSV(files, ""), isRow)
		scans = append(scans, s)
	}
	return scans
}

func (l *load) trimmed(cell string, layout csvLayout) string {
	if l.Bool("ignoreLeadingWhiteSpace") || l.Values["ignoreLeadingWhiteSpace"] == "" && layout.spaced {
		cell = "nullif(ltrim(" + cell + "), '')"
	}
	if l.Bool("ignoreTrailingWhiteSpace") {
		cell = "nullif(rtrim(" + cell + "), '')"
	}
	return cell
}

func (l *load) readCSV(files []*stagedFile, moreOptions string) string {
	layout := files[0].layout
	columns := make([]string, len(layout.names))
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d: 'VARCHAR'", i)
	}
	quote := l.Values["quote"]
	return fmt.Sprintf(`read_csv(%s, auto_detect = false, hive_partitioning = false, compression = 'none', new_line = '\n', header = %t,
	delim = %s, quote = %s, escape = %s, nullstr = %s, max_line_size = %d, buffer_size = %d, columns = {%s}%s)`,
		paths(files), layout.header, duck.String(layout.separator), duck.String(quote), duck.String(cmp.Or(l.Values["escape"], quote)),
		duck.Strings(slices.Compact([]string{"", l.Values["nullValue"]})), maxRecordBytes, 2*maxRecordBytes, strings.Join(columns, ", "), moreOptions)
}

// brokenRecord is one that DuckDB could not parse.
type brokenRecord struct {
	offset int64
	lines  int
	reason string
}

// maxRepairs bounds the rounds of repairCSV.
const maxRepairs = 20

// repairCSV rejects and blanks the broken lines of files that share a layout. A
// quote that is never closed swallows the lines after it; so only its own line
// goes, and the next round sees the others for the first time.
func (l *load) repairCSV(ctx context.Context, files []*stagedFile) error {
	for range maxRepairs {
		broken, err := l.findBroken(ctx, files)
		if err != nil {
			return err
		}
		var changed []*stagedFile
		for i, file := range files {
			if len(broken[i]) > 0 {
				changed, err = append(changed, file), errors.Join(err, file.blankBroken(broken[i]))
			}
		}
		if files = changed; len(files) == 0 || err != nil {
			return err
		}
	}
	return unreadablef("too many of its quotes are never closed; check the options quote and escape")
}

func (l *load) findBroken(ctx context.Context, files []*stagedFile) (map[int][]brokenRecord, error) {
	connection, err := l.env.DB.Conn(ctx) // DuckDB keeps rejects in temporary tables
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	defer connection.ExecContext(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans") //nolint:errcheck // only frees memory
	if _, err := connection.ExecContext(ctx, "SELECT count(COLUMNS(*)) FROM "+l.readCSV(files, ", store_rejects = true")); err != nil {
		return nil, err
	}
	broken := map[int][]brokenRecord{}
	return broken, eachRow(ctx, connection, `SELECT DISTINCT ON (file_id, line_byte_position)
	file_id, line_byte_position, CAST(error_type AS VARCHAR), csv_line, error_message
FROM reject_errors ORDER BY file_id, line_byte_position, error_type <> 'UNQUOTED VALUE', byte_position`, func(rows *sql.Rows) error {
		var file int
		var record brokenRecord
		var kind, text string
		err := rows.Scan(&file, &record.offset, &kind, &text, &record.reason)
		record.offset--
		record.lines = strings.Count(strings.Trim(text, "\n"), "\n") + 1
		switch width := len(files[0].layout.names); kind {
		case "UNQUOTED VALUE":
			record.lines, record.reason = 1, `a quote is not closed where its field ends; if quotes are written as \", set escape => '\\'`
		case "MISSING COLUMNS":
			record.reason = fmt.Sprintf("the line has fewer than the %d fields expected", width)
		case "TOO MANY COLUMNS":
			record.reason = fmt.Sprintf("the line has more than the %d fields expected", width)
		case "INVALID ENCODING":
			record.reason = encodingHint
		case "LINE SIZE OVER MAXIMUM":
			record.lines, record.reason = 1, overlongReason
		}
		broken[file] = append(broken[file], record)
		return err
	})
}

// blankBroken takes records in order of offset. DuckDB counts the blank lines
// before a record as part of it.
func (f *stagedFile) blankBroken(broken []brokenRecord) error {
	left := 0 // lines of the record being blanked
	return f.blank(func(l line) bool {
		if left > 0 {
			left--
			f.rejects[len(f.rejects)-1].record += "\n" + excerpt(l.text)
			return true
		}
		if len(broken) == 0 || l.offset < broken[0].offset || len(l.text) == 0 {
			return false
		}
		if len(bytes.Trim(l.text, f.layout.separator+" \t")) > 0 {
			left = broken[0].lines - 1
			f.rejectLine(l, broken[0].reason)
		}
		broken = broken[1:]
		return true
	})
}
