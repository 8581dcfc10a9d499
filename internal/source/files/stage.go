package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/internal/source/files/landing"
)

// stagedFile is a private copy of an input file. Text in it is UTF-8, if it was
// in the encoding that the options name, and its lines end in LF.
type stagedFile struct {
	landing.File
	path  string
	index int // in its load
	mark  mark
	// workbook is set if the file is an xlsx one, whatever the format.
	workbook bool
	// done is set once there is nothing in the file to scan.
	done bool
	// oldLines were read from an earlier version of the file.
	oldLines int64
	change   change
	// openLine is the last line if it has no line end. The closedMark stops before it.
	openLine   int64
	closedMark mark
	// oldLineOpen is set if the earlier version's last line gave a row without a line end.
	oldLineOpen bool
	// cutLine is that line if it has grown since.
	cutLine int64

	layout      csvLayout
	headerLines int64
	// headerOnly files say nothing of their columns' types.
	headerOnly bool
	rejects    []reject
	rows       int64
}

// reject is input that gave no row. A line of 0 stands for the whole file.
type reject struct {
	reason string
	line   int64
	record string
}

// unreadable is the error for a file that no retry will make readable.
type unreadable struct{ error }

func unreadablef(format string, args ...any) error { return unreadable{fmt.Errorf(format, args...)} }

// rejectIfUnreadable gives up on the file if err says so, and returns other errors.
func (f *stagedFile) rejectIfUnreadable(err error) error {
	if cause, ok := errors.AsType[unreadable](err); ok {
		f.giveUp(cause)
		return nil
	}
	return err
}

func (f *stagedFile) giveUp(cause error) {
	f.done, f.rejects = true, []reject{{reason: "the file cannot be read: " + cause.Error()}}
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	readers    = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 256<<10) }}
)

// stage copies a file to path. The error may be one of landing.Area.Read's.
func (r *reader) stage(ctx context.Context, file landing.File, path string) (*stagedFile, error) {
	out, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	staged := &stagedFile{path: path}
	staged.File, err = r.area.Read(ctx, file, func(content io.Reader) error {
		checksum := crc32.New(castagnoli)
		err := r.decode(staged, io.MultiWriter(out, checksum), content, file.Size)
		staged.mark.checksum = checksum.Sum32()
		if _, ofSystem := errors.AsType[*fs.PathError](err); err != nil && !ofSystem {
			return unreadable{err}
		}
		return err
	})
	size, seekErr := out.Seek(0, io.SeekCurrent)
	staged.mark.version, staged.mark.size, staged.done = staged.Version, size, size == 0
	return staged, errors.Join(staged.rejectIfUnreadable(err), seekErr, out.Close())
}

// decode undoes gzip, the encoding and Windows' line ends.
func (r *reader) decode(file *stagedFile, out io.Writer, content io.Reader, size int64) error {
	in, release := buffered(content)
	defer release()
	if startsWith(in, "\x1f\x8b") {
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		in, release = buffered(&boundedReader{inflated, expansionLimit(size), errors.New("it expands too far: land it in parts, or uncompressed")})
		defer release()
	}
	if file.workbook = startsWith(in, "PK\x03\x04"); file.workbook || r.format == formatParquet || r.format == formatExcel {
		_, err := in.WriteTo(out)
		return err
	}
	if r.encoding != encoding.Nop || startsWith(in, "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff") {
		in, release = buffered(transform.NewReader(in, unicode.BOMOverride(r.encoding.NewDecoder())))
		defer release()
	}
	// One NUL may be the end of a value from a fixed-width export.
	if head, _ := in.Peek(64); bytes.Count(head, []byte{0}) > 1 {
		return errors.New("it is not text; if it is UTF-16 with no byte order mark, set encoding => 'UTF-16LE'")
	}
	if r.Bool("wholeText") {
		_, err := in.WriteTo(out)
		return err
	}
	return copyLines(out, in)
}

func expansionLimit(size int64) int64 { return max(allowedExpansion, maxExpansion*size) }

func buffered(content io.Reader) (in *bufio.Reader, release func()) {
	in = readers.Get().(*bufio.Reader)
	in.Reset(content)
	return in, func() { readers.Put(in) }
}

// startsWith leaves a read error for the next read to meet again.
func startsWith(in *bufio.Reader, signatures ...string) bool {
	head, _ := in.Peek(4)
	return slices.ContainsFunc(signatures, func(s string) bool { return bytes.HasPrefix(head, []byte(s)) })
}

// copyLines turns CRLF and CR into LF, since DuckDB refuses a file that mixes them.
// It works in place, in the reader's buffer.
func copyLines(out io.Writer, in *bufio.Reader) error {
	for afterCR := false; ; {
		chunk, readErr := in.Peek(in.Size())
		kept := 0
		for rest := chunk; len(rest) > 0; {
			if afterCR && rest[0] == '\n' {
				rest = rest[1:]
			}
			var line []byte
			line, rest, afterCR = bytes.Cut(rest, []byte{'\r'})
			if kept += copy(chunk[kept:], line); afterCR {
				chunk[kept] = '\n'
				kept++
			}
		}
		if _, err := out.Write(chunk[:kept]); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if _, err := in.Discard(len(chunk)); err != nil || readErr != nil {
			return errors.Join(readErr, err)
		}
	}
}

// boundedReader fails with tooMuch once it has given more than left.
type boundedReader struct {
	in      io.Reader
	left    int64
	tooMuch error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, b.tooMuch
	}
	n, err := b.in.Read(p)
	b.left -= int64(n)
	return n, err
}
