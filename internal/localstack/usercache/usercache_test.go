package usercache

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

func TestInstall_FillsOnceAndStartsAfreshAfterAFailure(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	interrupted := errors.New("interrupted")
	if _, err := Install(t.Context(), "tool", func(dir string) error { return errors.Join(os.Mkdir(dir, 0o755), interrupted) }); !errors.Is(err, interrupted) {
		t.Fatalf("got %v", err)
	}
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			_, err := Install(t.Context(), "tool", func(dir string) error {
				fills.Add(1)
				return os.Mkdir(dir, 0o755) // fails on a leftover
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}
