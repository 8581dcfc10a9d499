package files

import (
	"cmp"
	"context"
	"os"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/schema"
)

var textColumn = schema.Column{Name: "value", Type: schema.Of(schema.String)}

func (l *load) textScan(ctx context.Context) (*scan, error) {
	table, err := l.loadRecords(ctx, l.eachTextRecord)
	return &scan{files: l.scannable(), from: table, inputs: []input{{name: textColumn.Name, text: "record", seen: textColumn.Type}}}, err
}

func (l *load) eachTextRecord(file *stagedFile, emit func(line) error) error {
	checked := func(record line) error {
		switch {
		case record.number <= file.oldLines:
		case record.overlong:
			file.rejectLine(record, overlongReason)
		case !utf8.Valid(record.text):
			file.rejectLine(record, encodingHint)
		default:
			return emit(record)
		}
		return nil
	}
	if !l.Bool("wholeText") {
		return file.eachLine(checked)
	}
	if file.mark.size > maxRecordBytes {
		return unreadablef("with wholeText the limit on a file is 16 MiB")
	}
	text, err := os.ReadFile(file.path)
	if err != nil {
		return err
	}
	return checked(line{number: 1, text: text})
}

// loadRecords fills a table of (file, line, record). DuckDB's own readers of
// lines do not number them.
func (l *load) loadRecords(ctx context.Context, eachRecord func(*stagedFile, func(line) error) error) (string, error) {
	table := l.table("records")
	return table, l.appendTo(ctx, table, "file INTEGER, line BIGINT, record VARCHAR", func(appender *duckdb.Appender) error {
		for _, file := range l.scannable() {
			err := eachRecord(file, func(record line) error {
				return cmp.Or(ctx.Err(), appender.AppendRow(int32(file.index), record.number, string(record.text)))
			})
			if err := file.rejectIfUnreadable(err); err != nil {
				return err
			}
		}
		return nil
	})
}
