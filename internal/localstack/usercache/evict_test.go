package usercache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestEvict_RemovesOnlyLongUnusedInstallationsOfOneKind(t *testing.T) {
	cache := t.TempDir()
	for name, age := range map[string]time.Duration{"a-used": 2 * unusedAge, "a-old": 2 * unusedAge, "a-recent": time.Hour, "b-old": 2 * unusedAge} {
		marker := filepath.Join(cache, name, completeMarker)
		if err := errors.Join(os.Mkdir(filepath.Dir(marker), 0o700), os.WriteFile(marker, nil, 0o600), os.Chtimes(marker, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	if err := Evict(filepath.Join(cache, "a-used"), "a-"); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"a-used": true, "a-old": false, "a-recent": true, "b-old": true} {
		if _, err := os.Stat(filepath.Join(cache, name)); (err == nil) != want {
			t.Errorf("%s: got %v; want it to exist: %t", name, err, want)
		}
	}
}
