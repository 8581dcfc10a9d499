package files

import (
	"bytes"
	"errors"
	"os"
	"time"
)

// A last line with no line end may be whole, or its writer may come back to it.
// The bytes cannot tell, so such a file must have been left alone for a while. Only
// files that have ended so before, and stayed so, earn the next a short wait.
const (
	quietForUsualEnd = time.Second
	quietForOtherEnd = 10 * time.Second
	// quietForUnusualEnd is for a continuous stream, where waiting holds up no other file.
	quietForUnusualEnd = time.Minute
)

// partOfLineIsRow is false where a record that is cut short cannot be parsed.
func (r *reader) partOfLineIsRow() bool {
	return r.format == formatCSV || r.format == formatText && !r.Bool("wholeText")
}

// openLineQuiet is no time for a batch, which reads a file again when it changes.
func (r *reader) openLineQuiet(patient bool) time.Duration {
	switch {
	case !r.partOfLineIsRow(), r.describing, !r.streaming && !r.env.Once:
		return 0
	case r.leavesLinesOpen:
		return quietForUsualEnd
	case r.endsLines && !patient:
		return quietForUnusualEnd
	}
	return quietForOtherEnd
}

// findOpenLine notes what the file's mark would be without a last line that has no
// line end, which a writer may yet come back to.
func (f *stagedFile) findOpenLine() error {
	if f.workbook {
		return nil
	}
	handle, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer handle.Close()
	last := []byte{0}
	if _, err := handle.ReadAt(last, f.mark.size-1); err != nil || last[0] == '\n' {
		return err
	}
	err = f.eachLine(func(l line) error {
		f.openLine, f.closedMark.size = l.number, l.offset
		return nil
	})
	var sumErr error
	f.closedMark.checksum, _, sumErr = f.prefix(f.closedMark.size)
	return errors.Join(err, sumErr)
}

// holdOpenLine keeps back the open line of a file whose writer has come back before
// and has ended its lines, for however long it stays away.
func (r *reader) holdOpenLine(file *stagedFile) error {
	if file.change != appended || file.openLine == 0 || file.oldLineOpen || !r.partOfLineIsRow() {
		return nil
	}
	var closesQuote bool
	err := file.eachLine(func(l line) error {
		if l.number < file.openLine {
			return nil
		}
		// Cutting such a line off would break the record that it finishes.
		quote := []byte(r.Values["quote"])
		if closesQuote = r.format == formatCSV && len(quote) > 0 && bytes.Count(l.text, quote)%2 == 1; !closesQuote {
			file.rejectLine(l, "the line was appended with no line end, and is loaded once it has one")
		}
		return nil
	})
	if err != nil || closesQuote {
		return err
	}
	return os.Truncate(file.path, file.closedMark.size)
}
