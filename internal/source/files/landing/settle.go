package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"sluice/internal/blob"
)

// How long a file must have been left alone before it is read. A writer may
// close a file and open it again, so even one that nobody has open gets a moment.
const (
	quietForPatient = 50 * time.Millisecond
	quietForOthers  = 300 * time.Millisecond
	quietIfUnknown  = time.Second
)

// writers is what the system knows of processes that have a file open to write.
type writers int

const (
	noWriters writers = iota
	someWriters
	unknownWriters
)

func (f *folder) Read(ctx context.Context, file File, consume func(io.Reader) error) (File, error) {
	err := f.read(ctx, &file, consume)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastRead = time.Now()
	switch {
	case errors.Is(err, ErrUnsettled), errors.Is(err, fs.ErrNotExist):
		f.unsettled = append(f.unsettled, file.Key)
	case errors.Is(err, fs.ErrPermission):
		err = describeFailure(file.URL, err)
	}
	return file, err
}

func (f *folder) read(ctx context.Context, file *File, consume func(io.Reader) error) error {
	// The name may have become a link since it was listed; this cannot follow one out.
	handle, err := os.OpenInRoot(f.base, file.Key)
	if err != nil {
		return err
	}
	defer handle.Close()
	before, err := handle.Stat()
	if err != nil {
		return err
	}
	if err := f.settle(ctx, handle, before); err != nil {
		return err
	}
	file.Object = blob.FileObject(file.Key, before)
	consumeErr := consume(io.LimitReader(handle, before.Size()))
	after, err := handle.Stat()
	if err != nil {
		return err
	}
	if blob.FileObject(file.Key, after).Version != file.Version || writersOf(handle) == someWriters {
		return ErrUnsettled
	}
	return consumeErr
}

func (f *folder) settle(ctx context.Context, handle *os.File, info fs.FileInfo) error {
	quiet := quietForOthers
	switch state := writersOf(handle); {
	case state == someWriters:
		return ErrUnsettled
	case state == unknownWriters:
		quiet = quietIfUnknown
	case f.patient:
		quiet = quietForPatient
	}
	if f.openLineQuiet != nil && stopsInLine(handle, info) {
		quiet = max(quiet, f.openLineQuiet())
	}
	age := time.Since(info.ModTime())
	if age.Abs() >= quiet { // a time far ahead was set on purpose, or by another clock
		return nil
	}
	if quiet > quietIfUnknown {
		f.mu.Lock()
		f.warn(fmt.Sprintf("%s stops in the middle of a line, so it is read only once it has been left alone for %s; end its last line to have it read at once",
			handle.Name(), quiet))
		f.mu.Unlock()
	}
	if !f.patient {
		return ErrUnsettled
	}
	select {
	case <-time.After(quiet - age):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stopsInLine is false for packed files, which show by themselves that they are cut
// short. A line end in UTF-16 may finish with a zero.
func stopsInLine(handle *os.File, info fs.FileInfo) bool {
	if ending := strings.ToLower(path.Ext(info.Name())); ending == ".gz" || ending == ".xlsx" {
		return false
	}
	last := []byte{0}
	_, err := handle.ReadAt(last, info.Size()-1)
	return err == nil && last[0] != '\n' && last[0] != '\r' && last[0] != 0
}
