// Package scratch makes folders that last only as long as their process.
//
// The process holds a lock on a file in the folder, which the system frees however
// the process ends. Whoever next makes a folder of the same kind in the same place
// removes those that nobody holds.
package scratch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Dir is a private folder.
type Dir struct {
	// Path is absolute.
	Path  string
	owner *flock.Flock
}

// New makes a folder whose name starts with prefix. An empty parent is the
// system's folder for temporary files.
func New(parent, prefix string) (*Dir, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	removeAbandoned(parent, prefix)
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	// The lock gets its name only once it is held, or a neighbour could take it first.
	d := &Dir{path, flock.New(ownerFile(path) + ".new")}
	if err := errors.Join(d.owner.Lock(), os.Rename(d.owner.Path(), ownerFile(path))); err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

// Remove deletes the folder and all that is in it.
func (d *Dir) Remove() error { return errors.Join(os.RemoveAll(d.Path), d.owner.Close()) }

func ownerFile(dir string) string { return filepath.Join(dir, "owner") }

// removeAbandoned leaves what it cannot lock or remove, such as another user's folder.
func removeAbandoned(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		d := Dir{path, flock.New(ownerFile(path), flock.SetFlag(os.O_RDWR))}
		if abandoned, _ := d.owner.TryLock(); abandoned {
			_ = d.Remove()
		}
	}
}
