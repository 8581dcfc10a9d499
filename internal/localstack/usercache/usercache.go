// Package usercache installs programs into the user's cache folder, once,
// however many processes ask at the same time.
package usercache

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// Run runs an installer, and shows its output only if it fails.
func Run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w\n%s", filepath.Base(program), err, output)
	}
	return nil
}
