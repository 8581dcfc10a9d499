package landing

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func write(t *testing.T, path string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// openSwept returns a folder whose next sweep is far off, as in a very large one.
func openSwept(t *testing.T, dir string) (*folder, []File) {
	area, err := Open(t.Context(), Config{Path: dir, Patient: true})
	if err != nil {
		t.Fatal(err)
	}
	f := area.(*folder)
	files, err := f.Poll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	f.nextSweep = time.Now().Add(time.Hour)
	return f, files
}

func wantPoll(t *testing.T, area Area, want ...string) {
	t.Helper()
	files, err := area.Poll(t.Context())
	var got []string
	for _, file := range files {
		got = append(got, file.Key)
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPollBetweenSweepsReturnsOnlyNewFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/old/a")
	for _, path := range []string{dir + "/old", dir} {
		if err := os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
	}
	area, _ := openSwept(t, dir)
	wantPoll(t, area)
	write(t, dir+"/old/b")
	wantPoll(t, area, "old/b")
	write(t, dir+"/new/deep/c")
	wantPoll(t, area, "new/deep/c")
	wantPoll(t, area)
}

func TestFileThatChangesWhileItIsReadIsPolledAgain(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a")
	area, files := openSwept(t, dir)
	_, err := area.Read(t.Context(), files[0], func(io.Reader) error { return os.WriteFile(dir+"/a", []byte("longer"), 0o600) })
	if !errors.Is(err, ErrUnsettled) {
		t.Errorf("got %v, want ErrUnsettled", err)
	}
	wantPoll(t, area, "a")
}

func TestReadDoesNotFollowALinkOut(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/in/a")
	write(t, dir+"/private")
	area, files := openSwept(t, dir+"/in")
	if err := errors.Join(os.Remove(dir+"/in/a"), os.Symlink("../private", dir+"/in/a")); err != nil {
		t.Fatal(err)
	}
	if _, err := area.Read(t.Context(), files[0], func(io.Reader) error { return nil }); err == nil {
		t.Error("the file outside was read")
	}
}
