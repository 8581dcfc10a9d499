// Package landing finds the files that a path names, in a folder or in S3, and
// hands over each one's bytes only when they are those of one finished version.
package landing

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"sluice/internal/blob"
)

// ErrUnsettled means that a file is being written, or has just been replaced.
var ErrUnsettled = errors.New("the file is still being written")

// ErrNoFolder is the cause when a path's folder is not there.
var ErrNoFolder = errors.New("does not exist: create the folder or correct the path")

// RestForFile spaces out the listings of all files. In S3 that makes one request, of
// 1,000 objects, in two seconds.
const RestForFile = 2 * time.Millisecond

// File is one input file. Its Key is relative to the folder that the path names.
type File struct {
	blob.Object
	URL string
}

// Area is the files under one path. Only calls of Read may overlap.
type Area interface {
	// List returns every file, oldest first and then by path.
	List(ctx context.Context) ([]File, error)
	// Verify tells why List found nothing: it fails if the path itself leads nowhere,
	// which in S3 means that no object at all is there.
	Verify(ctx context.Context) error
	// Poll is List for calling often: it may leave out files that it has returned
	// before, and may be slow to return one that was rewritten in place or, in
	// S3, one whose name is out of order.
	Poll(ctx context.Context) ([]File, error)
	// Read passes a file's bytes to consume and describes the version that they
	// were. The error is ErrUnsettled, after which Poll returns the file again, or
	// blob.ErrNotFound if the file has gone.
	Read(ctx context.Context, file File, consume func(io.Reader) error) (File, error)
	// Rest is how long to wait between polls, so that they stay cheap.
	Rest() time.Duration
}

// Config says which files belong to an Area and how to treat them.
type Config struct {
	// Path is absolute or s3://. It names a file, a folder or a glob of either.
	Path string
	Filter
	// Patient readers wait for a file that was written a moment ago. Others get
	// ErrUnsettled, and allow its writer longer to come back.
	Patient bool
	// OpenLineQuiet, which may be nil, says how long a file in a folder must have
	// been left alone if it stops in the middle of a line.
	OpenLineQuiet func() time.Duration
	ScratchDir    string
	Warn          func(message string)
}

// Open checks that a folder exists. It does not connect to S3.
func Open(ctx context.Context, config Config) (Area, error) {
	if blob.IsS3(config.Path) {
		return openBucket(ctx, config)
	}
	return openFolder(config)
}

func inArrivalOrder(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.URL, b.URL)) })
	return files
}
