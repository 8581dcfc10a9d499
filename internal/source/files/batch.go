package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

// writerPatience is how long a batch waits for a file that is being written.
// Going on without the file would make its rows vanish from the result.
const writerPatience = 2 * time.Second

type batch struct {
	*reader
	// fingerprint stands until nextListing.
	fingerprint string
	nextListing time.Time
}

func openBatch(ctx context.Context, env source.Env, options option.Values) (source.Batch, error) {
	r, err := openReader(ctx, env, options, true)
	if err != nil {
		return nil, err
	}
	return &batch{reader: r}, nil
}

// Fingerprint is slow to change where there are many files, so that it stays cheap.
func (b *batch) Fingerprint(ctx context.Context) (string, error) {
	if time.Now().Before(b.nextListing) {
		return b.fingerprint, nil
	}
	files, err := b.area.List(ctx)
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	for _, file := range files {
		fmt.Fprintf(digest, "%q %q %d\n", file.URL, file.Version, file.Modified.UnixNano())
	}
	// The engine's own rest between looks is enough for a few files.
	b.nextListing = time.Now().Add(time.Duration(len(files))*landing.RestForFile - source.PollInterval)
	b.fingerprint = hex.EncodeToString(digest.Sum(nil))
	return b.fingerprint, nil
}

// Read infers the schema anew each time, from all rows.
func (b *batch) Read(ctx context.Context) (*source.Slice, error) {
	l, err := b.readSettled(ctx)
	if err != nil {
		return nil, err
	}
	defer l.release()
	shape, err := b.shape()
	if i := slices.IndexFunc(l.files, (*stagedFile).hasRejects); err != nil && i >= 0 {
		first := l.files[i].rejects[0]
		err = source.Unseen(fmt.Sprintf("%v; in %s, %s", err, first.place(l.files[i]), first.reason))
	}
	if err != nil {
		return nil, err
	}
	slice := l.slice(l.files)
	if slice.Rows == 0 {
		slice.Shape, slice.Query = shape, slices.Concat(shape.Columns, shape.Hidden).EmptyQuery()
	}
	if b.env.Once {
		for _, file := range l.files {
			slice.Entries = append(slice.Entries, source.Entry{Key: file.URL, Version: file.finalMark(mark{}).String()})
		}
	}
	return slice, nil
}

func (b *batch) LostHistory(ctx context.Context, read source.Ledger) (string, error) {
	marks, err := readLedger(ctx, read)
	if err != nil {
		return "", err
	}
	return b.lostFiles(ctx, marks)
}

func (b *batch) readSettled(ctx context.Context) (*load, error) {
	for deadline := time.Now().Add(writerPatience); ; {
		files, err := b.area.List(ctx)
		if err == nil && len(files) == 0 {
			err = b.area.Verify(ctx)
		}
		if err != nil {
			return nil, err
		}
		b.fields, b.format = nil, b.Values["format"]
		l, unsettled, err := b.read(ctx, files, func(*stagedFile) error { return nil })
		if err != nil || len(unsettled) == 0 {
			return l, err
		}
		l.release()
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("read %s: %w", unsettled[0].URL, landing.ErrUnsettled)
		}
		if err := sleepUntil(ctx, time.Now().Add(b.area.Rest())); err != nil {
			return nil, err
		}
	}
}

func (b *batch) Close() error { return nil }
