package scratch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNew_RemovesOnlyTheAbandonedFoldersOfItsKind(t *testing.T) {
	parent := t.TempDir()
	open := func(prefix string) *Dir {
		d, err := New(parent, prefix)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	live, dead, otherKind, foreign := open("a-"), open("a-"), open("b-"), filepath.Join(parent, "a-notes")
	for _, err := range []error{dead.owner.Close(), otherKind.owner.Close(), os.Mkdir(foreign, 0o700)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	removed := open("a-")
	if err := removed.Remove(); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{live.Path: true, dead.Path: false, otherKind.Path: true, foreign: true, removed.Path: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: got %v; want it to exist: %t", path, err, want)
		}
	}
	if err := live.Remove(); err != nil {
		t.Fatal(err)
	}
}
