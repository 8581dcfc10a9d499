package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/internal/blob"
	"sluice/internal/fault"
	"sluice/internal/source"
)

const (
	// coarsestClock is the widest step of any file system's times. Until it has
	// passed, a folder can change again without its time changing.
	coarsestClock = 2 * time.Second
	// A poll is followed by a rest for each directory that it looked at and each name
	// that it read, and a sweep by a longer one. So a large folder costs no more CPU
	// time, or requests to its server, than a small one.
	restForDirectory = 500 * time.Microsecond
	restForName      = 10 * time.Microsecond
	leastSweepRest   = time.Second
	// The least rest grows with the time since a file last came or waited to be read.
	leastRest    = 100 * time.Millisecond
	quietPerRest = 100
)

// folder is an Area on a file system. A poll reads only the directories whose
// time has changed and looks only at their new names, which finds new files.
// Now and then it sweeps all files, which finds those that were rewritten.
type folder struct {
	selection
	base          string
	patient       bool
	openLineQuiet func() time.Duration
	warn          func(string)

	directories map[string]*directory
	nextSweep   time.Time
	// namesRead counts for the last walk.
	namesRead int

	mu        sync.Mutex
	unsettled []string // keys for the next poll to return again
	lastRead  time.Time
}

// directory is what the last reading of one found.
type directory struct {
	modified time.Time // zero if it cannot be trusted to change
	names    map[string]bool
	children []string
}

func openFolder(config Config) (Area, error) {
	base, pattern, err := splitPath(filepath.Clean(config.Path))
	if err != nil {
		return nil, describeFailure(config.Path, err)
	}
	return &folder{
		selection: selection{config.Filter, pattern}, base: base, patient: config.Patient, openLineQuiet: config.OpenLineQuiet, warn: config.Warn,
		lastRead: time.Now(),
	}, nil
}

// splitPath finds the folder that a path starts with. What exists is taken
// literally, so a name may hold glob characters.
func splitPath(full string) (base, pattern string, err error) {
	base = full
	info, err := os.Stat(base)
	for errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(base, globCharacters) {
		base, pattern = filepath.Dir(base), path.Join(filepath.Base(base), pattern)
		info, err = os.Stat(base)
	}
	first, _, _ := strings.Cut(pattern, "/")
	switch {
	case err != nil:
		return "", "", err
	case pattern != "" && !strings.ContainsAny(first, globCharacters):
		return "", "", fs.ErrNotExist
	case !doublestar.ValidatePattern(pattern):
		return "", "", fault.Userf("%s is not a valid glob", pattern)
	case info.IsDir():
		return base, pattern, nil
	}
	file, err := filepath.EvalSymlinks(full)
	return filepath.Dir(file), filepath.Base(file), err
}

func describeFailure(location string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return fault.Userf("%s %w", location, ErrNoFolder)
	case errors.Is(err, fs.ErrPermission):
		return fault.Userf("read %s: %w", location, err)
	}
	return fmt.Errorf("read %s: %w", location, err)
}

func (f *folder) Rest() time.Duration {
	forWork := time.Duration(len(f.directories))*restForDirectory + time.Duration(f.namesRead)*restForName
	return max(leastRest, min(time.Since(f.lastRead)/quietPerRest, source.PollInterval), forWork)
}

func (f *folder) List(ctx context.Context) ([]File, error) {
	f.directories, f.unsettled, f.nextSweep, f.namesRead = map[string]*directory{}, nil, time.Time{}, 0
	files, err := f.walk(ctx, ".", nil)
	return inArrivalOrder(files), err
}

// Verify has nothing to add: List fails for a missing folder.
func (f *folder) Verify(context.Context) error { return nil }

func (f *folder) Poll(ctx context.Context) ([]File, error) {
	if time.Now().After(f.nextSweep) {
		files, err := f.List(ctx)
		f.nextSweep = time.Now().Add(max(leastSweepRest, time.Duration(f.namesRead)*RestForFile))
		return files, err
	}
	for _, key := range f.unsettled {
		if known := f.directories[path.Dir(key)]; known != nil {
			known.modified = time.Time{}
			delete(known.names, path.Base(key))
		}
	}
	f.unsettled, f.namesRead = nil, 0
	files, err := f.walk(ctx, ".", nil)
	return inArrivalOrder(files), err
}

// walk appends the files under a directory that the last walk did not find.
func (f *folder) walk(ctx context.Context, key string, files []File) ([]File, error) {
	location := filepath.Join(f.base, key)
	info, err := os.Stat(location)
	if known := f.directories[key]; err == nil && (known == nil || !known.modified.Equal(info.ModTime())) {
		files, err = f.readDirectory(key, info.ModTime(), files)
	}
	if errors.Is(err, fs.ErrNotExist) && key != "." {
		return files, nil
	} else if err != nil {
		return nil, describeFailure(location, err)
	}
	for _, child := range f.directories[key].children {
		if files, err = f.walk(ctx, child, files); err != nil {
			return nil, err
		}
	}
	return files, ctx.Err()
}

func (f *folder) readDirectory(key string, modified time.Time, files []File) ([]File, error) {
	found, known := &directory{}, f.directories[key]
	if time.Since(modified) > coarsestClock {
		found.modified = modified
	}
	handle, err := os.Open(filepath.Join(f.base, key))
	if err != nil {
		return files, err
	}
	defer handle.Close()
	entries, err := handle.ReadDir(-1)
	if err != nil {
		return files, err
	}
	f.namesRead += len(entries)
	found.names = make(map[string]bool, len(entries))
	for _, entry := range entries {
		found.names[entry.Name()] = true
		if entry.IsDir() {
			if child := path.Join(key, entry.Name()); f.wantsFolder(child) {
				found.children = append(found.children, child)
			}
		} else if known == nil || !known.names[entry.Name()] {
			if files, err = f.appendFile(files, path.Join(key, entry.Name()), entry); err != nil {
				return files, err
			}
		}
	}
	f.directories[key] = found
	return files, nil
}

func (f *folder) appendFile(files []File, key string, entry fs.DirEntry) ([]File, error) {
	if !f.wantsKey(key) {
		return files, nil
	}
	url := filepath.Join(f.base, key)
	if !entry.Type().IsRegular() {
		f.warn(url + " is skipped: it is a symbolic link or a special file, and only plain files are read")
		return files, nil
	}
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	if err == nil && f.wantsTime(info.ModTime()) {
		files = append(files, File{blob.FileObject(key, info), url})
	}
	return files, err
}
