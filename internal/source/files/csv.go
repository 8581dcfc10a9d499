package files

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
)

// csvScans makes one scan for each layout.
func (l *load) csvScans() ([]*scan, error) {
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
		rows, err := l.csvRows(files)
		if err != nil {
			return nil, err
		}
		s.from = fmt.Sprintf("(SELECT %s AS file, CAST(NULL AS BIGINT) AS line, * FROM %s WHERE %s)", fileIndex(files), rows, isRow)
		scans = append(scans, s)
	}
	return scans, nil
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
	return fmt.Sprintf(`read_csv(%s, auto_detect = false, hive_partitioning = false, compression = 'none', new_line = '\n', header = %t,
	delim = %s, quote = %s, escape = %s, nullstr = %s, max_line_size = %d, buffer_size = %d, columns = {%s}%s)`,
		paths(files), layout.header, duck.String(layout.separator), duck.String(l.Values["quote"]), duck.String(layout.escape),
		duck.Strings(slices.Compact([]string{"", l.Values["nullValue"]})), maxRecordBytes, 2*maxRecordBytes, strings.Join(columns, ", "), moreOptions)
}
