package files_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/internal/blob"
	"sluice/internal/fault"
	"sluice/internal/source"
	"sluice/internal/source/files"
	"sluice/internal/stacktest"
)

const idColumns = "columns: id INT, _rescued_data STRING"

// next polls an unbounded stream until it gives a slice.
func (r *rig) next(stream source.Stream) *source.Slice {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		slice, err := stream.Next(r.Context())
		must(r.T, err)
		if slice != nil {
			return slice
		}
	}
	r.Fatal("no slice came")
	return nil
}

func (r *rig) wantIdle(stream source.Stream) {
	r.Helper()
	if slice, err := stream.Next(r.Context()); slice != nil || err != nil {
		r.Fatalf("got %+v, %v; want an empty poll", slice, err)
	}
}

func TestFileThatIsOpenForWritingWaits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells who has a file open")
	}
	t.Parallel()
	r := newRig(t, nil)
	r.land("a.csv", "id\n1\n2")
	writer, err := os.OpenFile(filepath.Join(r.dir, "a.csv"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	r.land("b.csv", "id\n3\n")
	must(t, r.stream(toTheEnd))
	r.want("warning: a.csv is still being written, and is left for the next run", idColumns, "3 | NULL")
	if err := r.batch(); err == nil || fault.ClassOf(err) != fault.Passing || !strings.Contains(err.Error(), "a.csv") {
		t.Errorf("a batch gave %v; want a passing fault that names the file", err)
	}

	stream, err := r.open(false)
	must(t, err)
	defer stream.Close()
	r.wantIdle(stream)
	_, err = writer.WriteString("2\n")
	must(t, err)
	must(t, writer.Close())
	r.commit(r.next(stream))
	r.want("1 | NULL", "22 | NULL")
}

func TestFileThatStopsInALineWaitsIfOthersDidNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.land("a.csv", "id\n1\n")
	must(t, r.stream(toTheEnd))
	stream, err := r.open(false)
	must(t, err)
	defer stream.Close()

	r.clock = time.Now().Add(-time.Hour - 15*time.Second) // so it was written 15 s ago
	r.land("b.csv", "id\n2\n3")
	r.wantIdle(stream)
	r.clock = time.Now().Add(-2 * time.Hour)
	r.write("b.csv", os.O_APPEND, []byte("3\n"))
	r.commit(r.next(stream))
	r.want(idColumns, "1 | NULL", stopsInLine("b.csv", "1m0s"), "2 | NULL", "33 | NULL")

	r.clock = time.Now().Add(-time.Hour - 9*time.Second)
	r.land("c.csv", "id\n4")
	must(t, r.stream(toTheEnd))
	r.want(stopsInLine("c.csv", "10s"), "4 | NULL")
}

func stopsInLine(name, wait string) string {
	return "warning: " + name + " stops in the middle of a line, so it is read only once it has been left alone for " + wait + "; end its last line to have it read at once"
}

func TestFirstFileThatStopsInALineWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.clock = time.Now().Add(-time.Hour - 2*time.Second)
	r.land("a.csv", "id\n1\n2")
	env, options, err := r.prepare()
	must(t, err)
	env.Warn = func(string) { r.write("a.csv", os.O_APPEND, []byte("2\n")) } // the writer comes back
	r.clock = time.Now().Add(-2 * time.Hour)
	stream, err := files.Kind.OpenStream(t.Context(), env, options, source.Start{})
	must(t, err)
	defer stream.Close()
	r.commit(r.next(stream))
	r.want(idColumns, "1 | NULL", "22 | NULL")
}

func TestTriggeredRunLoadsAFileThatHasJustLanded(t *testing.T) {
	r := newRig(t, nil)
	must(t, os.WriteFile(filepath.Join(r.dir, "a.csv"), []byte("id\n1\n"), 0o600))
	must(t, r.stream(toTheEnd))
	r.want(idColumns, "1 | NULL")
}

func TestContinuousStreamFindsWhatComes(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	stream, err := r.open(false)
	must(t, err)
	defer stream.Close()
	if _, err := stream.Shape(t.Context()); !isUnseen(err) {
		t.Fatalf("got %v, want Unseen", err)
	}
	r.land("new/a.csv", "id\n1\n")
	r.commit(r.next(stream))
	r.wantIdle(stream)
	r.write("new/a.csv", os.O_APPEND, []byte("2\n"))
	r.commit(r.next(stream))
	r.want(idColumns, "1 | NULL", "warning: new/a.csv has grown since it was read; only the added lines are loaded", "2 | NULL")
}

func TestSlicesAreBounded(t *testing.T) {
	for option, value := range map[string]string{"maxFilesPerTrigger": "2", "maxBytesPerTrigger": "12"} {
		r := newRig(t, map[string]string{option: value})
		for i := range 5 {
			r.land(fmt.Sprintf("%d.csv", i), "id\n1\n")
		}
		stream, err := r.open(true)
		must(t, err)
		var got []string
		for range 3 {
			slice := r.next(stream)
			got = append(got, fmt.Sprint(len(slice.Entries), slice.Rows, slice.Partial, slice.Lag.Amount))
		}
		if want := "[2 2 true 3 2 2 true 1 1 1 false 0]"; fmt.Sprint(got) != want {
			t.Errorf("%s: got files, rows, partial and lag %v; want %s", option, got, want)
		}
		must(t, stream.Close())
	}
}

func TestStepsAndRestartsChangeNoRow(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, map[string]string{"maxFilesPerTrigger": strconv.Itoa(1 + random.IntN(4))})
		want := []string{"columns: id INT, half DOUBLE, _rescued_data STRING"}
		for file := range 8 {
			// Names are out of order, and neighbours differ in layout.
			header, row := "id,half\n", "%[1]d,%[1]d.5\n"
			if file > 0 && random.IntN(2) == 0 {
				header, row = "half;id\r\n", "%[1]d,5;%[1]d\r\n"
			}
			for range 1 + random.IntN(3) {
				header += fmt.Sprintf(row, len(want))
				want = append(want, fmt.Sprintf("%[1]d | %[1]d.5 | NULL", len(want)))
			}
			r.land(fmt.Sprintf("%d-%d.csv", random.IntN(10), file), header)
			if random.IntN(3) == 0 {
				must(t, r.stream(1))
			}
		}
		must(t, r.stream(toTheEnd))
		r.want(want...)
	}
}

func TestNamesThatAreNotUTF8StayApart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse such names")
	}
	r := newRig(t, nil)
	r.land("\xe8.csv", "id\n1\n")
	must(t, r.stream(toTheEnd))
	r.land("\xe9.csv", "id\n2\n")
	must(t, r.stream(toTheEnd))
	must(t, r.stream(toTheEnd))
	r.want(idColumns, "1 | NULL", "2 | NULL")
}

func TestContinuousStreamOutlastsItsFolder(t *testing.T) {
	r := newRig(t, map[string]string{"path": "in"})
	if _, err := r.open(false); err == nil || fault.ClassOf(err) != fault.User {
		t.Errorf("a first start gave %v; want the user's error", err)
	}
	r.land("in/a.csv", "id\n1\n")
	stream, err := r.open(false)
	must(t, err)
	defer stream.Close()
	r.commit(r.next(stream))
	must(t, os.RemoveAll(filepath.Join(r.dir, "in")))
	_, polling := stream.Next(t.Context())
	_, reopening := r.open(false)
	for _, err := range []error{polling, reopening} {
		if err == nil || fault.ClassOf(err) != fault.Passing {
			t.Errorf("got %v; want a passing fault", err)
		}
	}
	if err := r.stream(toTheEnd); err == nil || fault.ClassOf(err) != fault.User {
		t.Errorf("a triggered run gave %v; want the user's error", err)
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	r := newRig(t, map[string]string{"path": "landing"})
	r.land("landing/a.csv", "id\n1\n")
	r.land("private/b.csv", "id\n2\n")
	must(t, os.Symlink("../private/b.csv", filepath.Join(r.dir, "landing/link.csv")))
	must(t, os.Symlink("../private", filepath.Join(r.dir, "landing/folder")))
	must(t, r.stream(toTheEnd))
	if got := r.take(); strings.Count(got, "is skipped") != 2 || !strings.HasSuffix(got, idColumns+"\n1 | NULL\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestMetadata(t *testing.T) {
	r := newRig(t, map[string]string{"maxFilesPerTrigger": "1"})
	r.land("a.csv", "id\n1\n")
	r.land(`sub/b "b".csv`, "id\n22\n")
	stream, err := r.open(true)
	must(t, err)
	defer stream.Close()
	for range 2 {
		r.logf("%s", r.texts("SELECT concat_ws(' | ', *COLUMNS(*)) FROM (SELECT _metadata.* FROM (" + r.next(stream).Query + "))")[0])
	}
	r.want("a.csv | a.csv | 5 | 0 | 5 | 2024-01-01 02:00:00+01", `sub/b "b".csv | b "b".csv | 6 | 0 | 6 | 2024-01-01 03:00:00+01`)
}

func TestLostHistoryNamesADeletedFile(t *testing.T) {
	r := newRig(t, nil)
	r.land("a.csv", "id\n1\n")
	must(t, r.stream(toTheEnd))
	r.land("b.csv", "id\n2\n")
	stream, err := r.open(true)
	must(t, err)
	defer stream.Close()
	for range 2 {
		lost, err := stream.(source.Rereadable).LostHistory(t.Context())
		must(t, err)
		r.logf("lost: %s", lost)
		must(t, os.RemoveAll(filepath.Join(r.dir, "a.csv")))
	}
	r.commit(r.next(stream))
	r.want(idColumns, "1 | NULL", "lost: ", "lost: 1 of the files read are no longer at ., such as a.csv", "2 | NULL")
}

func TestFingerprintFollowsTheFiles(t *testing.T) {
	r := newRig(t, nil)
	env, options, err := r.prepare()
	must(t, err)
	batch, err := files.Kind.OpenBatch(t.Context(), env, options)
	must(t, err)
	fingerprint := func() string {
		text, err := batch.Fingerprint(t.Context())
		must(t, err)
		return text
	}
	r.land("a.csv", "id\n1\n")
	first := fingerprint()
	if r.land(".hidden", ""); fingerprint() != first {
		t.Error("a hidden file changed the fingerprint")
	}
	if r.land("a.csv", "id\n2\n"); fingerprint() == first {
		t.Error("a rewrite of the same size left the fingerprint")
	}
}

func TestDescribe(t *testing.T) {
	r := newRig(t, map[string]string{})
	r.land("a.csv", "id\n1\n")
	env, options, err := r.prepare()
	must(t, err)
	shape, err := files.Kind.Describe(t.Context(), env, options)
	if err != nil || "columns: "+describe(shape) != idColumns || shape.Hidden.Index("_metadata") != 0 {
		t.Errorf("got %v, %v", shape, err)
	}
	r.wantNoTables()
	if left, _ := os.ReadDir(env.ScratchDir); len(left) > 0 {
		t.Errorf("scratch files are left behind: %v", left)
	}
	options["path"] = "s3://bucket/landing"
	if _, err := files.Kind.Describe(t.Context(), env, options); !isUnseen(err) {
		t.Errorf("got %v, want Unseen", err)
	}
}

func TestS3(t *testing.T) {
	bucket := stacktest.S3(t)
	store, err := blob.Open(t.Context(), bucket)
	must(t, err)
	put := func(key, content string) { must(t, store.Overwrite(t.Context(), key, []byte(content))) }
	put("in/day=1/a b+.csv", "id\n1\n")
	put("in/_SUCCESS", "")
	put("inside/c.csv", "id\n9\n")

	r := newRig(t, map[string]string{"path": bucket + "/in"})
	must(t, r.stream(toTheEnd))
	put("in/day=2/b.csv", "id\n2\n")
	must(t, r.stream(toTheEnd))
	put("in/day=2/b.csv", "id\n3\n")
	must(t, r.stream(toTheEnd))
	must(t, r.stream(toTheEnd))
	r.want("columns: id INT, day INT, _rescued_data STRING", "1 | 1 | NULL", "2 | 2 | NULL",
		"warning: "+bucket+"/in/day=2/b.csv was overwritten, and its new content is not loaded; give it a new name, or set allowOverwrites => true")

	for _, path := range []string{"/inside/c.csv", "/ins*/*.csv", "/inside/"} {
		r.options["path"] = bucket + path
		must(t, r.batch())
		r.want(idColumns, "9 | NULL")
	}
	r.options["path"] = bucket + "/in/*.json"
	if err := r.batch(); !isUnseen(err) {
		t.Errorf("a glob that matches nothing gave %v, want Unseen", err)
	}
	r = newRig(t, map[string]string{"path": bucket + "/insid", "format": "csv", "schema": "id INT"})
	if err := r.batch(); fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), "no object at or under") {
		t.Errorf("a mistyped prefix gave %v, want the user's error", err)
	}
	must(t, r.stream(toTheEnd))
	if said := r.take(); !strings.Contains(said, "warning: there is no object at or under "+bucket+"/insid") {
		t.Errorf("a stream of a mistyped prefix said %q", said)
	}
	r.options["path"] = "s3://no-such-bucket/in"
	if err := r.batch(); err == nil || fault.ClassOf(err) != fault.User {
		t.Errorf("a missing bucket gave %v, want the user's error", err)
	}
}
