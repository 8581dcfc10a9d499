package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

// A stream's loads are this large whatever the size of its slices, so that the
// schema that it infers does not depend on maxFilesPerTrigger.
const (
	loadFiles = 1000
	loadBytes = 32 << 20
	// compressionRatio is a guess at how much a compressed file grows.
	compressionRatio = 6
)

// position is what a stream stores besides its ledger.
type position struct {
	Format          string `json:"format,omitempty"`
	Fields          fields `json:"fields,omitempty"`
	EndsLines       bool   `json:"ends_lines,omitempty"`
	LeavesLinesOpen bool   `json:"leaves_lines_open,omitempty"`
}

type stream struct {
	*reader
	bounded bool
	ledger  *ledger // ahead of what is committed
	// skipExisting is set until the first look of a first start that is to skip them.
	skipExisting bool
	looked       bool
	nextLook     time.Time
	pending      []landing.File  // found and not loaded
	ready        []*source.Slice // loaded and not handed over
	// owesEnd is set while the last slice made was partial.
	owesEnd bool
	// loadLeft is how many of the pending files belong to a load that has begun, and
	// divided how many the last Divide gave out.
	loadLeft, divided int
}

func parsePosition(text json.RawMessage) (stored position, err error) {
	if err := json.Unmarshal(text, &stored); err != nil {
		return stored, fmt.Errorf("read the stored position of read_files: %w", err)
	}
	return stored, nil
}

func (s *stream) moveTo(p position) {
	s.format, s.fields, s.endsLines, s.leavesLinesOpen = cmp.Or(s.Values["format"], p.Format), p.Fields, p.EndsLines, p.LeavesLinesOpen
}

func (s *stream) position() (json.RawMessage, error) {
	return json.Marshal(position{s.format, s.fields, s.endsLines, s.leavesLinesOpen})
}

func openStream(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
	r, err := openReader(ctx, env, options, from.Bounded)
	if err != nil {
		return nil, awaitFolder(err, !from.Bounded && from.Position != nil)
	}
	r.streaming = true
	s := &stream{reader: r, bounded: from.Bounded, ledger: newLedger()}
	if from.Position == nil {
		s.skipExisting = !options.Bool("includeExistingFiles")
		return s, nil
	}
	stored, err := parsePosition(from.Position)
	if err != nil {
		return nil, err
	}
	s.moveTo(stored)
	s.ledger, err = readLedger(ctx, from.Ledger)
	return s, err
}

// awaitFolder lets a stream that never ends outlast a remount or a swap of a folder
// that it has seen.
func awaitFolder(err error, patient bool) error {
	if patient && errors.Is(err, landing.ErrNoFolder) {
		return fault.As(fault.Passing, err)
	}
	return err
}

// Shape reads ahead if no file has shown the columns yet.
func (s *stream) Shape(ctx context.Context) (source.Shape, error) {
	if len(s.fields) == 0 && len(s.pending)+len(s.ready) == 0 && !s.ended() {
		if err := s.look(ctx); err != nil {
			return source.Shape{}, err
		}
	}
	for len(s.fields) == 0 && len(s.pending) > 0 {
		if err := s.loadPending(ctx); err != nil {
			return source.Shape{}, err
		}
	}
	return s.shape()
}

func (s *stream) ended() bool { return s.bounded && s.looked }

func (s *stream) Next(ctx context.Context) (*source.Slice, error) {
	for deadline := time.Now().Add(source.PollInterval); len(s.ready) == 0; {
		found, err := s.awaitFiles(ctx, deadline)
		switch {
		case err != nil:
		case !found && s.ended():
			err = io.EOF
		case found && len(s.ready) == 0:
			err = s.loadPending(ctx)
		}
		if err != nil || !found {
			return nil, err
		}
	}
	slice := s.ready[0]
	s.ready = s.ready[1:]
	return slice, nil
}

// awaitFiles looks until there is something to load or hand over, or the stream or the time ends.
func (s *stream) awaitFiles(ctx context.Context, deadline time.Time) (found bool, err error) {
	for len(s.pending)+len(s.ready) == 0 {
		if s.ended() {
			return false, nil
		}
		if s.nextLook.After(deadline) {
			return false, sleepUntil(ctx, deadline)
		}
		if err := sleepUntil(ctx, s.nextLook); err != nil {
			return false, err
		}
		if err := s.look(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}

func sleepUntil(ctx context.Context, at time.Time) error {
	select {
	case <-time.After(time.Until(at)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// look finds the files that are new, or not the version in the ledger.
func (s *stream) look(ctx context.Context) error {
	files, err := s.area.Poll(ctx)
	if err != nil {
		return awaitFolder(err, !s.bounded)
	}
	if !s.looked && len(files) == 0 && s.ledger.isEmpty() {
		// A landing prefix may be empty before its first object, or be mistyped.
		if err := s.area.Verify(ctx); fault.ClassOf(err) == fault.User {
			s.warnOnce(err.Error())
		} else if err != nil {
			return err
		}
	}
	s.looked, s.nextLook = true, time.Now().Add(s.area.Rest())
	if s.skipExisting {
		return s.skip(ctx, files)
	}
	s.pending = slices.DeleteFunc(files, func(f landing.File) bool { return s.ledger.markOf(f).version == f.Version })
	return nil
}

// skip enters files in the ledger unread, but infers the schema from them.
func (s *stream) skip(ctx context.Context, files []landing.File) error {
	l, _, err := s.read(ctx, files[:countWithin(files, loadFiles, loadBytes)], func(*stagedFile) error { return nil })
	if err != nil {
		return err
	}
	l.release()
	slice := &source.Slice{Shape: s.shapeOf(s.fields), Origin: "the files already at " + s.Values["path"]}
	marks := map[string]mark{}
	for _, file := range files {
		marks[file.URL] = mark{version: file.Version, size: unread}
	}
	slice.Entries, s.skipExisting = s.ledger.record(marks), false
	return s.enqueue(slice, 0)
}

// loadPending turns the first of the pending files into slices.
func (s *stream) loadPending(ctx context.Context) error {
	count := s.nextLoad()
	l, unsettled, err := s.read(ctx, s.pending[:count], s.resume)
	if err != nil {
		return err
	}
	defer l.release()
	s.consume(count)
	for _, file := range unsettled {
		if s.bounded {
			s.warnOnce(file.URL + " is still being written, and is left for the next run")
		}
	}
	listed := make([]landing.File, len(l.files))
	for i, file := range l.files {
		listed[i] = file.File
	}
	for start := 0; start < len(l.files) || s.owesEnd && len(s.pending) == 0; {
		files := l.files[start : start+countWithin(listed[start:], s.Count("maxFilesPerTrigger"), s.maxBytes)]
		start += len(files)
		slice := l.slice(files)
		slice.Entries = s.ledger.record(s.conclude(files))
		if err := s.enqueue(slice, len(l.files)-start+len(s.pending)); err != nil {
			return err
		}
	}
	return nil
}

// nextLoad is how many of the pending files are read together next. Loads end at the
// same files whether or not some of theirs were read in parts.
func (s *stream) nextLoad() int {
	if s.loadLeft == 0 {
		s.loadLeft = countWithin(s.pending, max(loadFiles, s.Count("maxFilesPerTrigger")), loadBytes)
	}
	return s.loadLeft
}

// consume passes over the first of the pending files.
func (s *stream) consume(count int) {
	for count > 0 {
		n := min(count, s.nextLoad())
		s.pending, s.loadLeft, count = s.pending[n:], s.loadLeft-n, count-n
	}
}

// conclude notes what the files have shown, and returns their marks by URL.
func (s *stream) conclude(files []*stagedFile) map[string]mark {
	marks := map[string]mark{}
	for _, file := range files {
		s.reportChange(file)
		if file.change == unchanged && file.rows > 0 && !file.workbook {
			s.endsLines, s.leavesLinesOpen = file.openLine == 0, file.openLine > 0
		}
		s.leavesLinesOpen = s.leavesLinesOpen && !file.oldLineOpen
		marks[file.URL] = file.finalMark(s.ledger.markOf(file.File))
	}
	return marks
}

// countWithin says how many of the first files fit the bounds: at least one, if any.
func countWithin(files []landing.File, maxFiles, maxBytes int64) int {
	for i, file := range files {
		if strings.HasSuffix(file.Key, ".gz") || strings.HasSuffix(file.Key, ".parquet") {
			file.Size *= compressionRatio
		}
		if maxBytes -= file.Size; int64(i) == maxFiles || i > 0 && maxBytes < 0 {
			return i
		}
	}
	return len(files)
}

func (s *stream) reportChange(file *stagedFile) {
	switch file.change {
	case appended:
		s.warnOnce(file.URL + " has grown since it was read; only the added lines are loaded")
		if file.cutLine > 0 {
			s.warnOnce(fmt.Sprintf("line %d of %s was loaded before its writer had finished it: that row is cut short, and the whole line is in quarantine", file.cutLine, file.URL))
		}
	case overwritten:
		s.warnOnce(file.URL + " was overwritten, and its new content is not loaded; give it a new name, or set allowOverwrites => true")
	}
}

func (s *stream) enqueue(slice *source.Slice, filesLeft int) error {
	s.ready = append(s.ready, slice)
	return s.stamp(slice, filesLeft)
}

// stamp says in a slice where it leaves the stream.
func (s *stream) stamp(slice *source.Slice, filesLeft int) (err error) {
	s.owesEnd = filesLeft > 0
	slice.Partial, slice.Lag = s.owesEnd, source.Lag{Amount: int64(filesLeft), Unit: "files"}
	slice.Position, err = s.position()
	return err
}

// LostHistory names the files that gave rows and are no longer there.
func (s *stream) LostHistory(ctx context.Context) (string, error) {
	return s.lostFiles(ctx, s.ledger)
}

func (s *stream) Committed(json.RawMessage) {}

func (s *stream) Close() error {
	for _, slice := range s.ready {
		if slice.Release != nil {
			slice.Release()
		}
	}
	s.ready = nil
	return nil
}
