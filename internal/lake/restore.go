package lake

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/blob"
	"sluice/internal/deltalog"
	"sluice/internal/fault"
	"sluice/internal/store"
)

const namedMissing = 5

// deltaFolder matches the key of a file in a Delta table of ours: the folder, and in it the dataset's id.
var deltaFolder = regexp.MustCompile(`^([^/]+/[^/]+/[^/]+-(\d{1,15}))/`)

// Restoration is what Restore found and did.
type Restoration struct {
	// Files counts the live files, all of which are there.
	Files int
	// Rewound counts the deleted commits of Delta logs.
	Rewound int
	// Strays are the folders of tables made after the backup. They are left alone.
	Strays []string
}

// Restore fits a warehouse to a catalog that is older than it, as in a backup taken
// while pipelines ran. It changes nothing unless every live file is there, deletes
// no data file, and can be called again.
func (l *Lake) Restore(ctx context.Context) (Restoration, error) {
	if running, err := l.store.HasLeases(ctx); err != nil {
		return Restoration{}, err
	} else if running {
		return Restoration{}, fault.Userf("a pipeline is running on this catalog: stop every worker first")
	}
	folders, err := l.store.Folders(ctx)
	if err != nil {
		return Restoration{}, err
	} else if len(folders) == 0 {
		return Restoration{}, fault.Userf("the catalog has no table: load the dump into a new database with pg_restore first")
	}
	listing, err := l.warehouse.List(ctx, "")
	if err != nil {
		return Restoration{}, err
	}
	var done Restoration
	if done.Files, err = requireFiles(folders, listing); err != nil {
		return done, err
	}
	unclaimed, lastID := byDeltaFolder(listing)
	// An id is part of a folder's name, so a new table would otherwise meet a stray's log.
	if err := l.store.SkipObjectIDs(ctx, lastID); err != nil {
		return done, err
	}
	for _, folder := range folders {
		objects := unclaimed[folder.Location]
		delete(unclaimed, folder.Location)
		if folder.Dropped {
			continue
		}
		for _, key := range deltalog.After(objects, folder.LastCommit) {
			if err := l.warehouse.Delete(ctx, key); err != nil {
				return done, err
			}
			if path.Ext(key) == ".json" {
				done.Rewound++
			}
		}
	}
	for _, location := range slices.Sorted(maps.Keys(unclaimed)) {
		done.Strays = append(done.Strays, l.warehouse.URL(location))
	}
	return done, nil
}

func requireFiles(folders []store.Folder, listing []blob.Object) (count int, err error) {
	sizes := make(map[string]int64, len(listing))
	for _, object := range listing {
		sizes[object.Key] = object.Size
	}
	var missing []string
	for _, folder := range folders {
		if folder.Dropped {
			continue
		}
		for i, file := range folder.Paths {
			if count++; sizes[file] != folder.Sizes[i] {
				missing = append(missing, file)
			}
		}
		written := folder.LastCommit
		if folder.Frozen {
			written--
		}
		if commit := folder.Location + deltalog.CommitName(written); written >= 0 && sizes[commit] == 0 {
			missing = append(missing, commit)
		}
	}
	if len(missing) == 0 {
		return count, nil
	}
	return 0, fault.Userf("the warehouse lacks %d of the catalog's files, or has them cut short; use a copy that was made just after the dump:\n%s",
		len(missing), strings.Join(missing[:min(len(missing), namedMissing)], "\n"))
}

func byDeltaFolder(listing []blob.Object) (folders map[string][]blob.Object, lastID int64) {
	folders = map[string][]blob.Object{}
	for _, object := range listing {
		if match := deltaFolder.FindStringSubmatch(object.Key); match != nil {
			id, _ := strconv.ParseInt(match[2], 10, 64) // digits, by the pattern
			folders[match[1]], lastID = append(folders[match[1]], object), max(lastID, id)
		}
	}
	return folders, lastID
}
