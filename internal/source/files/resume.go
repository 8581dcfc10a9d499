package files

import (
	"slices"
)

// change is how a file differs from the version that a stream has read.
type change int

const (
	unchanged change = iota // or new
	appended
	overwritten
)

// resume compares a staged file with what was read of it before, and leaves to be
// parsed only what has not been.
func (s *stream) resume(file *stagedFile) error {
	old := s.ledger.markOf(file.File)
	if old.size == 0 {
		return nil
	}
	checksum, lines, err := file.prefix(old.size)
	continues := old.size != unread && old.size <= file.mark.size && checksum == old.checksum
	switch {
	case err != nil:
		return err
	case continues && old.size == file.mark.size:
		file.done = true
	case s.Bool("allowOverwrites"):
	case continues && !file.workbook && s.format != formatParquet && !s.Bool("wholeText"):
		file.change, file.oldLines = appended, lines
		return file.closeOldLine(old.size)
	default:
		file.change, file.done = overwritten, true
	}
	return nil
}

// closeOldLine deals with a last line that had no line end when it was read.
func (f *stagedFile) closeOldLine(oldSize int64) error {
	return f.eachLine(func(l line) error {
		if l.number <= f.oldLines {
			return nil
		}
		if l.offset < oldSize {
			f.oldLines, f.oldLineOpen = f.oldLines+1, true
			if l.offset+int64(len(l.text)) > oldSize {
				f.cutLine = l.number
				f.rejectLine(l, "the start of this line was loaded as a row before the rest was appended; write whole lines, or rename a finished file into the folder")
			}
		}
		return errStop
	})
}

// finalMark covers only what has given rows for good. So a file that gave none is
// read again when it is mended, and so is a broken line that may be unfinished.
func (f *stagedFile) finalMark(old mark) mark {
	final := f.mark
	switch {
	case f.rows == 0 && (old.size == 0 || f.done):
		final = old
	case slices.ContainsFunc(f.rejects, func(r reject) bool { return r.line == f.openLine && r.line > f.oldLines }):
		final = f.closedMark
	}
	final.version = f.Version
	return final
}
