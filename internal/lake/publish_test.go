package lake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/internal/blob"
	"sluice/internal/deltalog"
	"sluice/internal/fault"
	"sluice/internal/store"
)

func (f *fixture) publish() {
	f.t.Helper()
	f.check(f.Publish(f.t.Context(), f.db, f.dataset))
}

func (f *fixture) list(prefix string) []blob.Object {
	f.t.Helper()
	objects, err := f.warehouse.List(f.t.Context(), prefix)
	f.check(err)
	return objects
}

// replay reads the log's commits. It returns a summary of each, and the live files.
func (f *fixture) replay() (commits []string, live []string) {
	f.t.Helper()
	files := map[string]bool{}
	for number := int64(0); ; number++ {
		data, err := f.warehouse.Get(f.t.Context(), f.table.Location+deltalog.CommitName(number))
		if errors.Is(err, blob.ErrNotFound) {
			return commits, slices.Sorted(maps.Keys(files))
		}
		f.check(err)
		var words []string
		for line := range bytes.Lines(data) {
			var action deltalog.Action
			f.check(json.Unmarshal(line, &action))
			switch {
			case action.CommitInfo != nil:
				words = append(words, fmt.Sprint("v", action.CommitInfo.Version))
			case action.MetaData != nil:
				words = append(words, "metaData")
			case action.Add != nil:
				equal(f.t, "added before", files[action.Add.Path], false)
				files[action.Add.Path] = true
				words = append(words, fmt.Sprint("add:", action.Add.DataChange))
			case action.Remove != nil:
				equal(f.t, "live when removed", files[action.Remove.Path], true)
				delete(files, action.Remove.Path)
				words = append(words, fmt.Sprint("remove:", action.Remove.DataChange))
			}
		}
		commits = append(commits, strings.Join(words, " "))
	}
}

// expectLogShowsCatalog checks that both name the same files, and that they exist.
func (f *fixture) expectLogShowsCatalog() []string {
	f.t.Helper()
	var want []string
	for _, file := range f.files(f.table) {
		want = append(want, path.Base(file.Path))
		equal(f.t, "objects for "+file.Path, len(f.list(file.Path)), 1)
	}
	slices.Sort(want)
	commits, live := f.replay()
	equal(f.t, "live files", fmt.Sprint(live), fmt.Sprint(want))
	return commits
}

func TestPublish_WritesOneCommitForEachChange(t *testing.T) {
	onFolderAndS3(t, func(t *testing.T, warehouse string) {
		f := newFixture(t, warehouse, "id BIGINT, s STRING")
		f.publish()
		equal(t, "objects before the table has columns", len(f.list("")), 0)
		f.append()
		f.publish()
		f.append("SELECT 1, 'a'")
		f.append("SELECT 2, 'b'", bulky("10", "9000"), "SELECT 3, 'c'")
		before := f.read(f.table)
		f.publish()
		equal(t, "same rows in the same order", f.read(f.table) == before, true)
		equal(t, "version 2", f.asOf(2), "1,a")

		unchanged := fmt.Sprint(f.list(""))
		f.publish()
		equal(t, "objects after an idle publication", fmt.Sprint(f.list("")), unchanged)

		f.rewrite(store.ReplaceOperation, "SELECT 4, 'overtaken'")
		f.rewrite(store.ReplaceOperation, "SELECT 5, 'e'")
		f.publish()
		f.exec("UPDATE objects SET comment = 'Other'")
		f.publish()
		f.refresh("name STRING", "SELECT 'x'", "SELECT 'y'")
		f.publish()
		equal(t, "commits", strings.Join(f.expectLogShowsCatalog(), "\n"), `v1 metaData
v3 add:true add:true add:true
v5 remove:true remove:true remove:true add:true
v5 metaData
v7 metaData remove:true add:true`)
	})
}

func TestPublish_FinishesAFrozenCommitAndRefusesAForeignOne(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	ctx, first := t.Context(), f.table.Location+deltalog.CommitName(0)
	f.check(f.warehouse.Overwrite(ctx, first, []byte("foreign")))
	f.append("SELECT 1")
	err := f.Publish(ctx, f.db, f.dataset)
	equal(t, "class", fault.ClassOf(err), fault.User)
	contains(t, "error", fmt.Sprint(err), "another program")

	// As after a crash between freezing and writing.
	f.check(f.warehouse.Delete(ctx, first))
	f.append("SELECT 2")
	f.publish()

	// As after a crash between writing and recording that.
	second, err := f.warehouse.Get(ctx, f.table.Location+deltalog.CommitName(1))
	f.check(err)
	f.exec("UPDATE delta_logs SET frozen = $1", second)
	f.append("SELECT 3")
	f.publish()
	equal(t, "commits", fmt.Sprint(f.expectLogShowsCatalog()), "[v1 metaData add:true v2 add:true v3 add:true]")
}

func TestMergeFiles_CannotBringBackRemovedRows(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	f.append("SELECT 1", "SELECT 2")
	files, err := f.store.UnpublishedFiles(t.Context(), f.table.ID)
	f.check(err)
	merge, err := f.Lake.merge(t.Context(), f.db, f.table, files)
	f.check(err)
	f.rewrite(store.ReplaceOperation, "SELECT 3")
	equal(t, "conflict", errors.Is(f.store.MergeFiles(t.Context(), f.table.ID, merge), store.ErrConflict), true)
	equal(t, "rows", f.read(f.table), "3")
}

func TestPublish_IsSafeBesideZombiesAndCommits(t *testing.T) {
	f := newFixture(t, t.TempDir(), "id BIGINT")
	done := make(chan struct{})
	var zombies sync.WaitGroup
	stop := sync.OnceFunc(func() { close(done); zombies.Wait() })
	defer stop()
	for range 2 {
		zombies.Go(func() {
			for {
				for _, err := range []error{f.Publish(t.Context(), f.db, f.dataset), f.Maintain(t.Context(), f.db, f.dataset)} {
					if err != nil && !errors.Is(err, store.ErrConflict) {
						t.Error(err)
					}
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for i := range 60 {
		if i == 10 {
			f.rewrite(store.ReplaceOperation, "FROM range(11)")
			continue
		}
		f.append(fmt.Sprint("SELECT ", i))
	}
	stop()
	f.publish()
	f.expectLogShowsCatalog()
	equal(t, "rows", f.read(f.table), f.rows("FROM range(60)"))
}
