// Package blob stores whole objects under keys, in a folder or in S3.
//
// Keys are relative to the store's location and use forward slashes. A write
// that has returned is durable, and a reader sees all of an object or none of
// it. In a folder a crash can leave a hidden ".tmp-" file, which List shows so
// that it can be swept like any other orphan.
package blob

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"
)

var (
	// ErrNotFound means that there is no such object, folder or bucket.
	ErrNotFound = fs.ErrNotExist
	// ErrExists means that PutIfAbsent found the key taken. A request whose reply
	// was lost can meet its own object, so compare the bytes.
	ErrExists = fs.ErrExist
	// ErrChanged means that an object is no longer the version that was listed.
	ErrChanged = errors.New("changed since it was listed")
)

// Object is one stored object, as listed.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	// Version is opaque, and differs once the object has been rewritten.
	Version string
}

// Store is a folder, or a prefix in a bucket. It is safe for concurrent use.
type Store interface {
	// List returns, in key order, every object whose key starts with prefix. A
	// folder that does not exist has none.
	List(ctx context.Context, prefix string) ([]Object, error)
	// ListAfter is List for the keys that sort after one.
	ListAfter(ctx context.Context, prefix, after string) ([]Object, error)
	// Get returns a small object's bytes, or ErrNotFound.
	Get(ctx context.Context, key string) ([]byte, error)
	// Download copies an object to a local file, which appears whole or not at
	// all. Unless version is "", any other version gives ErrChanged.
	Download(ctx context.Context, key, version, path string) error
	// Put moves a local file into the store: on success the file is gone.
	Put(ctx context.Context, key, path string) error
	// PutIfAbsent creates a small object, or returns ErrExists.
	PutIfAbsent(ctx context.Context, key string, data []byte) error
	// Overwrite creates or replaces a small object.
	Overwrite(ctx context.Context, key string, data []byte) error
	// Delete removes an object. It is no error if there is none.
	Delete(ctx context.Context, key string) error
	// LocalPath says where an object can be read in place, if the store is a folder.
	LocalPath(key string) (string, bool)
	// URL is an object's absolute path or s3:// address.
	URL(key string) string
}

// IsS3 reports whether a location is an s3:// address rather than a folder.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// Open returns the store at a folder's path or at s3://bucket/prefix. It
// creates nothing and connects to nothing.
func Open(ctx context.Context, location string) (Store, error) {
	if IsS3(location) {
		return openBucket(ctx, location)
	}
	return openFolder(location)
}
