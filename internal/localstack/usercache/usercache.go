// Package usercache installs programs into the user's cache folder, once,
// however many processes ask at the same time.
package usercache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// completeMarker tells a finished installation from an interrupted one. A
// rename cannot: conda and Python environments break when they are moved.
const completeMarker = ".sluice-complete"

// Install returns the folder of the named installation. If it is not complete,
// fill is called to create that folder.
func Install(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	dir := filepath.Join(cache, "sluice", name)
	if _, err := os.Stat(filepath.Join(dir, completeMarker)); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s; this happens once.\n", name, dir)
	if err := fillOnce(ctx, dir, fill); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, nil
}

func fillOnce(ctx context.Context, dir string, fill func(dir string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	marker := filepath.Join(dir, completeMarker)
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(dir); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, 0o644)
}

// unusedAge is how long an installation that has a successor stays after its last use.
const unusedAge = 7 * 24 * time.Hour

// Evict notes that an installation is in use, and removes the others with that prefix
// in their names that have long not been.
func Evict(used, prefix string) error {
	if err := os.Chtimes(filepath.Join(used, completeMarker), time.Time{}, time.Now()); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Dir(used))
	for _, entry := range entries {
		dir := filepath.Join(filepath.Dir(used), entry.Name())
		marker := filepath.Join(dir, completeMarker)
		if info, missing := os.Stat(marker); missing == nil && strings.HasPrefix(entry.Name(), prefix) && time.Since(info.ModTime()) > unusedAge {
			// The marker goes first, so that nobody takes a part for the whole.
			err = errors.Join(err, os.RemoveAll(marker), os.RemoveAll(dir), os.RemoveAll(dir+".lock"))
		}
	}
	return err
}

// Run runs an installer, and shows its output only if it fails.
func Run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w\n%s", filepath.Base(program), err, output)
	}
	return nil
}
