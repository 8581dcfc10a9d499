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

// bucket is an Area in S3, where an object appears only when it is whole.
type bucket struct {
	selection
	store      blob.Store // the whole bucket
	base       string     // "" or a prefix that ends with a slash
	scratchDir string
	lastCost   time.Duration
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
	defer func(start time.Time) { b.lastCost = time.Since(start) }(time.Now())
	files, err := b.list(ctx, b.base, b.selection)
	if err != nil || len(files) > 0 || b.pattern != "" || b.base == "" {
		return files, err
	}
	// S3 has no folders, so only a listing tells that the path is one object.
	parent, name := path.Split(strings.TrimSuffix(b.base, "/"))
	return b.list(ctx, parent, selection{b.Filter, name})
}

func (b *bucket) list(ctx context.Context, base string, wanted selection) ([]File, error) {
	fixed := wanted.pattern
	if i := strings.IndexAny(fixed, globCharacters); i >= 0 {
		fixed = fixed[:i]
	}
	objects, err := b.store.List(ctx, base+fixed)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, fault.Userf("the bucket of %s does not exist", b.store.URL(b.base))
	}
	var files []File
	for _, object := range objects {
		url := b.store.URL(object.Key)
		object.Key = strings.TrimLeft(strings.TrimPrefix(object.Key, base), "/")
		if wanted.wantsKey(object.Key) && wanted.wantsTime(object.Modified) {
			files = append(files, File{object, url})
		}
	}
	return inArrivalOrder(files), err
}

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

func (b *bucket) Poll(ctx context.Context) ([]File, error) { return b.List(ctx) }

func (b *bucket) Rest() time.Duration { return max(source.PollInterval, 2*b.lastCost) }

func (b *bucket) Read(ctx context.Context, file File, consume func(io.Reader) error) (File, error) {
	dir, err := os.MkdirTemp(b.scratchDir, "download")
	if err != nil {
		return file, err
	}
	defer os.RemoveAll(dir)
	local := filepath.Join(dir, "object")
	err = b.store.Download(ctx, strings.TrimPrefix(file.URL, b.store.URL("")), file.Version, local)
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
