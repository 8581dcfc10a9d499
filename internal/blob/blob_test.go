package blob_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"sluice/internal/blob"
	"sluice/internal/fault"
	"sluice/internal/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func onEachBackend(t *testing.T, test func(*testing.T, blob.Store)) {
	t.Run("folder", func(t *testing.T) { test(t, open(t, filepath.Join(t.TempDir(), "not", "made"))) })
	t.Run("s3", func(t *testing.T) { test(t, open(t, stacktest.S3(t)+"/some/prefix")) })
}

func open(t *testing.T, location string) blob.Store {
	store, err := blob.Open(t.Context(), location)
	must(t, err)
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, store blob.Store, key, want string) {
	t.Helper()
	if got, err := store.Get(t.Context(), key); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", key, got, err, want)
	}
}

func wantKeys(t *testing.T, store blob.Store, prefix string, want ...string) {
	t.Helper()
	objects, err := store.List(t.Context(), prefix)
	must(t, err)
	var got []string
	for _, object := range objects {
		got = append(got, object.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("under %q: got %q, want %q", prefix, got, want)
	}
}

func TestListIsByPrefixInKeyOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store blob.Store) {
		wantKeys(t, store, "")
		for _, key := range []string{"a/2", "a.b", "a/1/x", "b c+%'é"} {
			must(t, store.Overwrite(t.Context(), key, []byte(key)))
			wantContent(t, store, key, key)
		}
		wantKeys(t, store, "", "a.b", "a/1/x", "a/2", "b c+%'é")
		wantKeys(t, store, "a", "a.b", "a/1/x", "a/2")
		wantKeys(t, store, "a/", "a/1/x", "a/2")
		wantKeys(t, store, "a/2", "a/2")
		wantKeys(t, store, "c/")
	})
}

func TestPutMovesTheFileAndDeleteIsIdempotent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store blob.Store) {
		local := filepath.Join(t.TempDir(), "rows")
		must(t, os.WriteFile(local, []byte("rows"), 0o600))
		must(t, store.Put(t.Context(), "t/rows", local))
		wantContent(t, store, "t/rows", "rows")
		if _, err := os.Stat(local); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the local file is still there: %v", err)
		}
		must(t, store.Delete(t.Context(), "t/rows"))
		must(t, store.Delete(t.Context(), "t/rows"))
		if _, err := store.Get(t.Context(), "t/rows"); !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	})
}

func TestPutIfAbsentHasOneWinner(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store blob.Store) {
		var winners atomic.Int32
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				switch err := store.PutIfAbsent(t.Context(), "log/0", fmt.Append(nil, i)); {
				case err == nil:
					winners.Add(1)
					wantContent(t, store, "log/0", fmt.Sprint(i))
				case !errors.Is(err, blob.ErrExists):
					t.Error(err)
				}
			})
		}
		group.Wait()
		if winners.Load() != 1 {
			t.Errorf("%d writers won", winners.Load())
		}
		wantKeys(t, store, "", "log/0")
	})
}

func TestDownloadGivesOnlyTheListedVersion(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store blob.Store) {
		must(t, store.Overwrite(t.Context(), "k", []byte("one")))
		listed, err := store.List(t.Context(), "k")
		must(t, err)
		if listed[0].Size != 3 || listed[0].Modified.IsZero() {
			t.Errorf("listed %+v", listed[0])
		}
		dir := t.TempDir()
		must(t, store.Download(t.Context(), "k", listed[0].Version, filepath.Join(dir, "first")))
		must(t, store.Overwrite(t.Context(), "k", []byte("three")))
		if err := store.Download(t.Context(), "k", listed[0].Version, filepath.Join(dir, "stale")); !errors.Is(err, blob.ErrChanged) {
			t.Errorf("got %v, want ErrChanged", err)
		}
		must(t, store.Download(t.Context(), "k", "", filepath.Join(dir, "latest")))
		copies := open(t, dir)
		wantKeys(t, copies, "", "first", "latest")
		wantContent(t, copies, "first", "one")
		wantContent(t, copies, "latest", "three")
	})
}

func TestKeysStayInsideTheFolder(t *testing.T) {
	dir := t.TempDir()
	if got, _ := open(t, dir).LocalPath("../../x"); got != filepath.Join(dir, "x") {
		t.Errorf("got %s", got)
	}
}

func TestOpenRefusesOtherSchemes(t *testing.T) {
	for _, location := range []string{"gs://bucket/x", "s3://"} {
		if _, err := blob.Open(t.Context(), location); fault.ClassOf(err) != fault.User {
			t.Errorf("%s: got %v, want the user's error", location, err)
		}
	}
}
