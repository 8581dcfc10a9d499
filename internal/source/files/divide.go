package files

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

// part is some files to read, or the receipt for them. It travels as gob, since a
// file's name need not be UTF-8.
type part struct {
	// Position and Marks are the stream's before the files or, in a receipt, after them.
	Position []byte
	Marks    map[string]string
	Files    []landing.File
}

func (p part) encode() ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(p)
	return encoded.Bytes(), err
}

func decodePart(encoded []byte) (p part, marks map[string]mark, err error) {
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&p); err != nil {
		return p, nil, fmt.Errorf("read a part of the files: %w", err)
	}
	marks = map[string]mark{}
	for url, text := range p.Marks {
		if marks[url], err = parseMark(text); err != nil {
			return p, nil, err
		}
	}
	return p, marks, nil
}

// Divide gives each part a run of the oldest pending files, no larger than a slice.
func (s *stream) Divide(ctx context.Context, n int) ([][]byte, error) {
	if found, err := s.awaitFiles(ctx, time.Now().Add(source.PollInterval)); err != nil || !found && !s.ended() {
		return nil, err
	}
	files := s.pending
	if len(s.fields) == 0 {
		files = files[:s.nextLoad()]
	}
	if len(s.ready) > 0 || len(files) < 2 {
		return nil, source.ErrUndivided
	}
	if err := s.detectFormat(files[:s.nextLoad()]); err != nil {
		return nil, err
	}
	position, err := s.position()
	if err != nil {
		return nil, err
	}
	parts := make([][]byte, n)
	s.divided = 0
	for i := 0; i < n && len(files) > 0; i++ {
		share := int64((len(files) + n - i - 1) / (n - i))
		p := part{Position: position, Marks: map[string]string{}, Files: files[:countWithin(files, min(share, s.Count("maxFilesPerTrigger")), s.maxBytes)]}
		for _, file := range p.Files {
			p.Marks[file.URL] = s.ledger.markOf(file).String()
		}
		if parts[i], err = p.encode(); err != nil {
			return nil, err
		}
		files, s.divided = files[len(p.Files):], s.divided+len(p.Files)
	}
	if len(s.fields) == 0 && len(files) > 0 { // only a whole load may set the schema
		return nil, source.ErrUndivided
	}
	return parts, nil
}

// ReadPart leaves out of its receipt the files that are still being written.
func (s *stream) ReadPart(ctx context.Context, encoded []byte) (*source.Slice, []byte, error) {
	asked, known, err := decodePart(encoded)
	if err != nil {
		return nil, nil, err
	}
	stored, err := parsePosition(asked.Position)
	if err != nil {
		return nil, nil, err
	}
	s.moveTo(stored)
	s.ledger = &ledger{loose: known}
	l, unsettled, err := s.read(ctx, asked.Files, s.resume)
	if err != nil {
		return nil, nil, err
	}
	defer l.release()
	if missing := len(asked.Files) - len(l.files) - len(unsettled); missing > 0 {
		return nil, nil, fmt.Errorf("%d of the files listed at %s are not there for this worker", missing, s.Values["path"])
	}
	read := part{Marks: map[string]string{}}
	for url, m := range s.conclude(l.files) {
		read.Marks[url] = m.String()
	}
	if read.Position, err = s.position(); err != nil {
		return nil, nil, err
	}
	receipt, err := read.encode()
	if err != nil {
		return nil, nil, err
	}
	return l.slice(l.files), receipt, nil
}

// Join refuses parts that have each made their own schema. A new column's type is
// judged from a whole load, so parts may change the schema only if they are that load
// and all come to the same one.
func (s *stream) Join(receipts [][]byte) (*source.Slice, error) {
	marks := map[string]mark{}
	var after []position
	for _, receipt := range receipts {
		read, theirs, err := decodePart(receipt)
		if err != nil {
			return nil, err
		}
		stored, err := parsePosition(read.Position)
		if err != nil {
			return nil, err
		}
		maps.Copy(marks, theirs)
		after = append(after, stored)
	}
	agreed := after[0]
	if s.divided != s.nextLoad() {
		own, err := s.position()
		if err != nil {
			return nil, err
		}
		if agreed, err = parsePosition(own); err != nil {
			return nil, err
		}
	}
	differs := func(p position) bool { return p.Format != agreed.Format || !reflect.DeepEqual(p.Fields, agreed.Fields) }
	if len(marks) < s.divided || slices.ContainsFunc(after, differs) {
		return nil, nil
	}
	s.moveTo(after[len(after)-1])
	s.consume(s.divided)
	slice := &source.Slice{Shape: s.shapeOf(s.fields), Entries: s.ledger.record(marks)}
	return slice, s.stamp(slice, len(s.pending))
}
