package files

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// brokenRecord is one that DuckDB could not parse.
type brokenRecord struct {
	offset int64
	lines  int
	reason string
	// backslashed is whether it has a backslash before a quote.
	backslashed bool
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
			switch {
			case len(broken[i]) == 0:
			case l.adoptBackslash(ctx, file, broken[i]):
				err = l.repairCSV(ctx, []*stagedFile{file})
			default:
				changed, err = append(changed, file), file.blankBroken(broken[i])
			}
			if err != nil {
				return err
			}
		}
		if files = changed; len(files) == 0 {
			return nil
		}
	}
	return unreadablef("too many of its quotes are never closed; check the options quote and escape")
}

// adoptBackslash switches a file to the escape that Spark writes by default, if
// that leaves fewer of its records broken.
func (l *load) adoptBackslash(ctx context.Context, file *stagedFile, broken []brokenRecord) bool {
	if l.Values["escape"] != "" || file.layout.escape != `"` || !slices.ContainsFunc(broken, func(r brokenRecord) bool { return r.backslashed }) {
		return false
	}
	trial := *file
	trial.layout.escape = `\`
	if left, err := l.findBroken(ctx, []*stagedFile{&trial}); err != nil || len(left[0]) >= len(broken) {
		return false
	}
	file.layout = trial.layout
	return true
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
		record.backslashed = strings.Contains(text, `\"`)
		record.lines = strings.Count(strings.Trim(text, "\n"), "\n") + 1
		switch width := len(files[0].layout.names); kind {
		case "UNQUOTED VALUE":
			record.lines, record.reason = 1, "a quote is not closed where its field ends"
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
