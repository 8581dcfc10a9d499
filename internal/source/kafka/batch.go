package kafka

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sluice/internal/duck"
	"sluice/internal/option"
	"sluice/internal/source"
)

// batch reads through a bounded stream each time, and parks its slices in
// Parquet files so that a topic need not fit in memory.
type batch struct{ *reader }

func openBatch(ctx context.Context, env source.Env, options option.Values) (source.Batch, error) {
	r, err := newReader(ctx, env, options)
	if err != nil {
		return nil, err
	}
	return &batch{r}, nil
}

func (b *batch) newStream() *stream { return &stream{reader: b.reader, bounded: true} }

func (b *batch) Close() error {
	b.cluster.close()
	return nil
}

// Fingerprint follows the topics' IDs and offset ranges.
func (b *batch) Fingerprint(ctx context.Context) (string, error) {
	v, err := b.newStream().survey(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, v))), nil // fmt sorts maps
}

func (b *batch) Read(ctx context.Context) (*source.Slice, error) {
	dir, err := os.MkdirTemp(b.env.ScratchDir, "messages-")
	if err != nil {
		return nil, err
	}
	all := &source.Slice{Shape: shape(b.headers), Origin: "Kafka", Release: func() { os.RemoveAll(dir) }}
	s := b.newStream()
	if err := errors.Join(b.park(ctx, s, dir, all), s.stopFetching()); err != nil {
		all.Release()
		return nil, err
	}
	return all, nil
}

// park writes the stream's rows under dir, and describes them in all.
func (b *batch) park(ctx context.Context, s *stream, dir string, all *source.Slice) error {
	if err := s.open(ctx, nil); err != nil {
		return err
	}
	if err := b.asked.end.check(optEnding, s.opening.spans); err != nil {
		return err
	}
	all.Query = all.Columns.EmptyQuery()
	var files []string
	for {
		slice, err := s.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		} else if slice.Rows == 0 {
			continue
		}
		file := filepath.Join(dir, fmt.Sprintf("%d.parquet", len(files)))
		_, err = b.env.DB.ExecContext(ctx, "COPY ("+slice.Query+") TO "+duck.String(file)+" (FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 16384)")
		slice.Release()
		if err != nil {
			return fmt.Errorf("set aside %s: %w", slice.Origin, err)
		}
		files, all.Rows = append(files, file), all.Rows+slice.Rows
	}
	if len(files) > 0 {
		all.Query = "SELECT * FROM read_parquet(" + duck.Strings(files) + ", hive_partitioning = false)"
	}
	return nil
}
