package files

import (
	"bytes"
	"os"

	"sluice/internal/duck"
)

// DuckDB takes as long to start on a CSV file as to parse tens of kilobytes of it, so
// many tiny ones are read as one.
const (
	leastJoined = 32
	tinyBytes   = 16 << 10
)

// csvRows is a relation of the cells of files that share a layout, with file_index.
func (l *load) csvRows(files []*stagedFile) (string, error) {
	text, err := joinTiny(files)
	if err != nil || text == nil {
		return l.readCSV(files, ""), err
	}
	joined := &stagedFile{path: files[0].path + ".joined", layout: files[0].layout}
	joined.layout.header = false
	// Each file's end row moves the index on. Such a window keeps the order of the rows.
	return "(SELECT *, sum(CAST(c0 IS NOT DISTINCT FROM " + duck.String(endCell) + " AS INTEGER)) OVER (ROWS UNBOUNDED PRECEDING) AS file_index FROM " +
		l.readCSV([]*stagedFile{joined}, "") + ")", os.WriteFile(joined.path, text, 0o600)
}

// joinTiny returns the files' text without their headers, or nil if they are best read apart.
func joinTiny(files []*stagedFile) (joined []byte, _ error) {
	if len(files) < leastJoined {
		return nil, nil
	}
	for _, file := range files {
		if file.workbook || file.mark.size > tinyBytes {
			return nil, nil
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file.path)
		if err != nil || bytes.Count(text, []byte(endCell)) != 1 {
			return nil, err
		}
		for line := int64(0); file.layout.header && line < file.headerLines; line++ {
			_, text, _ = bytes.Cut(text, []byte{'\n'})
		}
		joined = append(joined, text...)
	}
	return joined, nil
}
