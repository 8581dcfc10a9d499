package files

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// line is one line of a staged file, without its end.
type line struct {
	number int64 // from 1
	offset int64
	// text is valid until the next line is read. If the line is over the limit, it
	// is only the start.
	text     []byte
	overlong bool
}

const overlongReason = "the line is longer than the limit of 16 MiB"

// errStop ends eachLine early, with no error.
var errStop = errors.New("stop")

func (f *stagedFile) eachLine(visit func(line) error) error {
	handle, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer handle.Close()
	in, release := buffered(handle)
	defer release()
	var long []byte
	for number, offset := int64(1), int64(0); ; number++ {
		text, err := in.ReadSlice('\n')
		size := len(text)
		if errors.Is(err, bufio.ErrBufferFull) {
			long = append(long[:0], text...)
			for errors.Is(err, bufio.ErrBufferFull) {
				text, err = in.ReadSlice('\n')
				if size += len(text); len(long) <= maxRecordBytes {
					long = append(long, text...)
				}
			}
			text = long
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if size == 0 {
			return nil
		}
		err = visit(line{number, offset, bytes.TrimSuffix(text, []byte{'\n'}), size > maxRecordBytes})
		if errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
		offset += int64(size)
	}
}

// blank empties the lines that unwanted picks, and any overlong one. The other
// lines keep their numbers.
func (f *stagedFile) blank(unwanted func(line) bool) error {
	handle, err := os.Create(f.path + ".next")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(handle)
	err = f.eachLine(func(l line) error {
		switch {
		case unwanted(l):
		case l.overlong:
			f.rejectLine(l, overlongReason)
		default:
			_, _ = out.Write(l.text) // the next write reports any error
		}
		return out.WriteByte('\n')
	})
	if err := errors.Join(err, out.Flush(), handle.Close()); err != nil {
		return err
	}
	return os.Rename(handle.Name(), f.path)
}

func (f *stagedFile) rejectLine(l line, reason string) {
	f.rejects = append(f.rejects, reject{reason, l.number, excerpt(l.text)})
}

// excerpt is as much of a record as the quarantine keeps.
func excerpt(record []byte) string {
	return string(bytes.ToValidUTF8(record[:min(len(record), 1<<20)], []byte("\ufffd")))
}

// prefix returns the checksum of the file's first bytes, and counts their line ends.
func (f *stagedFile) prefix(size int64) (checksum uint32, lines int64, err error) {
	handle, err := os.Open(f.path)
	if err != nil {
		return 0, 0, err
	}
	defer handle.Close()
	var tally prefixTally
	_, err = io.Copy(&tally, io.LimitReader(handle, size))
	return tally.checksum, tally.lines, err
}

type prefixTally struct {
	checksum uint32
	lines    int64
}

func (t *prefixTally) Write(p []byte) (int, error) {
	t.checksum = crc32.Update(t.checksum, castagnoli, p)
	t.lines += int64(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
