package landing

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/internal/blob"
	"sluice/internal/fault"
	"sluice/internal/source"
)

const (
	// tailObjects is how many of the last keys a poll lists again, since uploads that
	// overlap finish out of order.
	tailObjects = 50
	pageObjects = 1000
	// directoryBucketEnding marks the buckets that cannot list from a key on.
	directoryBucketEnding = "--x-s3/"
)

// bucket is an Area in S3, where an object appears only when it is whole.
//
// A large one is seldom listed in full. If its objects have come in the order of
// their keys, as those named by time do, polls in between list the last keys. For
// others that would let a new object overtake an older one, and make its rows late.
type bucket struct {
	selection
	store       blob.Store // the whole bucket
	base        string     // "" or a prefix that ends with a slash
	scratchDir  string
	nextListing time.Time
	// tailAfter is the key that the last ones follow, or "" if they come in no order.
	tailAfter string
}

func openBucket(ctx context.Context, config Config) (Area, error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(config.Path, "s3://"), "/")
	store, err := blob.Open(ctx, "s3://"+name)
	if err != nil {
		return nil, err
	}
	b := &bucket{selection: selection{Filter: config.Filter}, store: store, scratchDir: config.ScratchDir}
	key = strings.TrimSuffix(key, "/")
	if i := strings.IndexAny(key, globCharacters); i >= 0 {
		b.base, _ = path.Split(key[:i])
		b.pattern = key[len(b.base):]
	} else if key != "" {
		b.base = key + "/"
	}
	return b, nil
}

func (b *bucket) List(ctx context.Context) ([]File, error) {
	files, listed, err := b.list(ctx, b.base, b.selection, "")
	b.nextListing, b.tailAfter = time.Now().Add(time.Duration(listed)*RestForFile), ""
	if len(files) > tailObjects && !strings.HasSuffix(b.store.URL(""), directoryBucketEnding) && cameInOrder(files) {
		b.followTail(files)
	}
	if err == nil && len(files) == 0 && b.pattern == "" && b.base != "" {
		// S3 has no folders, so only a listing tells that the path is one object.
		parent, name := path.Split(strings.TrimSuffix(b.base, "/"))
		files, _, err = b.list(ctx, parent, selection{b.Filter, name}, "")
	}
	return inArrivalOrder(files), err
}

// list returns the wanted files after a key, in key order, and counts all objects.
func (b *bucket) list(ctx context.Context, base string, wanted selection, after string) (files []File, listed int, err error) {
	fixed := wanted.pattern
	if i := strings.IndexAny(fixed, globCharacters); i >= 0 {
		fixed = fixed[:i]
	}
	objects, err := b.store.ListAfter(ctx, base+fixed, after)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, 0, fault.Userf("the bucket of %s does not exist", b.store.URL(b.base))
	}
	for _, object := range objects {
		url := b.store.URL(object.Key)
		object.Key = strings.TrimLeft(strings.TrimPrefix(object.Key, base), "/")
		if wanted.wantsKey(object.Key) && wanted.wantsTime(object.Modified) {
			files = append(files, File{object, url})
		}
	}
	return files, len(objects), err
}

// cameInOrder reports that no file before the tail is newer than any in its second half.
func cameInOrder(files []File) bool {
	byTime := func(a, b File) int { return a.Modified.Compare(b.Modified) }
	head, last := files[:len(files)-tailObjects], files[len(files)-tailObjects/2:]
	return byTime(slices.MaxFunc(head, byTime), slices.MinFunc(last, byTime)) <= 0
}

func (b *bucket) followTail(files []File) {
	if len(files) > tailObjects {
		b.tailAfter = b.keyOf(files[len(files)-tailObjects-1])
	}
}

func (b *bucket) keyOf(file File) string { return strings.TrimPrefix(file.URL, b.store.URL("")) }

func (b *bucket) Verify(ctx context.Context) error {
	if b.base == "" {
		return nil
	}
	name := strings.TrimSuffix(b.base, "/")
	objects, err := b.store.List(ctx, name)
	if err != nil || slices.ContainsFunc(objects, func(o blob.Object) bool { return strings.HasPrefix(o.Key+"/", name+"/") }) {
		return err
	}
	return fault.Userf("there is no object at or under %s: check the path", b.store.URL(name))
}

func (b *bucket) Poll(ctx context.Context) ([]File, error) {
	if b.tailAfter == "" || time.Now().After(b.nextListing) {
		return b.List(ctx)
	}
	files, listed, err := b.list(ctx, b.base, b.selection, b.tailAfter)
	if b.followTail(files); listed > len(files)+pageObjects { // the tail is long with unwanted objects
		b.tailAfter = ""
	}
	return inArrivalOrder(files), err
}

func (b *bucket) Rest() time.Duration {
	if b.tailAfter != "" {
		return source.PollInterval
	}
	return max(source.PollInterval, time.Until(b.nextListing))
}

func (b *bucket) Read(ctx context.Context, file File, consume func(io.Reader) error) (File, error) {
	dir, err := os.MkdirTemp(b.scratchDir, "download")
	if err != nil {
		return file, err
	}
	defer os.RemoveAll(dir)
	local := filepath.Join(dir, "object")
	err = b.store.Download(ctx, b.keyOf(file), file.Version, local)
	if errors.Is(err, blob.ErrChanged) {
		return file, ErrUnsettled
	} else if err != nil {
		return file, err
	}
	content, err := os.Open(local)
	if err != nil {
		return file, err
	}
	defer content.Close()
	return file, consume(content)
}
