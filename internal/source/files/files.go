// Package files is the read_files source: CSV, JSON, Parquet, text and Excel
// files in a folder or in S3.
//
// Files are read many at a time, as a load:
//
//   - Each is staged: copied to scratch space as plain UTF-8, so that nothing
//     can change it while it is parsed.
//   - Files that share a layout make one scan, which gives their cells as text.
//   - The schema takes in new columns, and one statement a scan converts the
//     text into a typed table. Slices are ranges of files in that table.
//
// All of this assumes that the files are clean. Only when DuckDB fails, or a
// value does not fit, does a load pay for finding the line or the spelling.
//
// Every line ends as a row or in the slice's rejected input, and every value in
// its column or in the rescued data. A stream's position holds its schema; its
// ledger holds a mark for each file, which says how much of it has been read.
package files

import (
	"context"
	"errors"

	"sluice/internal/blob"
	"sluice/internal/option"
	"sluice/internal/source"
)

// Kind is read_files.
var Kind = source.Kind{
	Name:       "read_files",
	Options:    specs,
	Check:      check,
	Describe:   describe,
	OpenStream: openStream,
	OpenBatch:  openBatch,
}

// Limits on input. docs/files.md states them.
const (
	maxRecordBytes = 16 << 20
	maxJSONDepth   = 32
	// A compressed file may grow to the larger of these two.
	maxExpansion     = 200
	allowedExpansion = 256 << 20
)

func check(options option.Checked, _ bool) error {
	_, err := parseSettings(options.Values, "UTC")
	return err
}

// describe reads what a new stream would read first.
func describe(ctx context.Context, env source.Env, options option.Values) (source.Shape, error) {
	if blob.IsS3(options["path"]) {
		return source.Shape{}, source.Unseen("the files at " + options["path"] + " are in S3")
	}
	opened, err := openStream(ctx, env, options, source.Start{Bounded: true})
	if err != nil {
		return source.Shape{}, err
	}
	opened.(*stream).describing = true
	shape, err := opened.Shape(ctx)
	return shape, errors.Join(err, opened.Close())
}
