package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"sluice/internal/fault"
)

// folder is a Store at an absolute path.
type folder string

func openFolder(location string) (Store, error) {
	if strings.Contains(location, "://") {
		return nil, fault.Userf("open %s: a location must be a folder or start with %s", location, s3Scheme)
	}
	root, err := filepath.Abs(location)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", location, err)
	}
	return folder(root), nil
}

// FileObject describes a local file as a folder's List does.
func FileObject(key string, info fs.FileInfo) Object {
	version := strconv.FormatInt(info.Size(), 10) + "@" + strconv.FormatInt(info.ModTime().UnixNano(), 10)
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime(), Version: version}
}

// URL cleans the key as if it were rooted, so that ".." cannot leave the folder.
func (f folder) URL(key string) string { return filepath.Join(string(f), path.Clean("/"+key)) }

func (f folder) LocalPath(key string) (string, bool) { return f.URL(key), true }

func (f folder) List(ctx context.Context, prefix string) ([]Object, error) {
	return f.ListAfter(ctx, prefix, "")
}

func (f folder) ListAfter(ctx context.Context, prefix, after string) ([]Object, error) {
	var objects []Object
	err := fs.WalkDir(os.DirFS(string(f)), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasPrefix(key, prefix) && key > after {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				objects = append(objects, FileObject(key, info))
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // never made, or removed during the walk
			return nil
		}
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", f.URL(prefix), err)
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

func (f folder) Get(_ context.Context, key string) ([]byte, error) { return os.ReadFile(f.URL(key)) }

func (f folder) Download(_ context.Context, key, version, path string) error {
	file, err := os.Open(f.URL(key))
	if err != nil {
		return err
	}
	defer file.Close()
	return writeWhole(path, file, func(temporary, path string) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if version != "" && FileObject(key, info).Version != version {
			return fmt.Errorf("copy %s: %w", f.URL(key), ErrChanged)
		}
		return os.Rename(temporary, path)
	})
}

func (f folder) Put(_ context.Context, key, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	target := f.URL(key)
	if err := errors.Join(file.Sync(), makeFolder(filepath.Dir(target))); err != nil {
		return err
	}
	switch err := os.Rename(path, target); {
	case err == nil:
		return syncPath(filepath.Dir(target))
	case !errors.Is(err, syscall.EXDEV):
		return err
	}
	if err := f.write(key, file, os.Rename); err != nil {
		return err
	}
	return os.Remove(path)
}

// PutIfAbsent relies on link(2), which unlike rename refuses a name that is taken.
func (f folder) PutIfAbsent(_ context.Context, key string, data []byte) error {
	return f.write(key, bytes.NewReader(data), os.Link)
}

func (f folder) Overwrite(_ context.Context, key string, data []byte) error {
	return f.write(key, bytes.NewReader(data), os.Rename)
}

func (f folder) Delete(_ context.Context, key string) error {
	if err := os.Remove(f.URL(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// write is writeWhole made durable.
func (f folder) write(key string, content io.Reader, publish func(temporary, path string) error) error {
	target := f.URL(key)
	if err := makeFolder(filepath.Dir(target)); err != nil {
		return err
	}
	return writeWhole(target, content, func(temporary, path string) error {
		if err := syncPath(temporary); err != nil {
			return err
		}
		if err := publish(temporary, path); err != nil {
			return err
		}
		return syncPath(filepath.Dir(path))
	})
}

// writeWhole fills a hidden file beside path, which publish then gives its name.
func writeWhole(path string, content io.Reader, publish func(temporary, path string) error) error {
	file, err := os.Create(filepath.Join(filepath.Dir(path), ".tmp-"+rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return publish(file.Name(), path)
}

// makeFolder is os.MkdirAll with each new entry made durable in its parent.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
