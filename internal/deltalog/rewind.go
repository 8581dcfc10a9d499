package deltalog

import (
	"slices"
	"strings"

	"sluice/internal/blob"
)

// After picks, from a listing in key order, the log's files that must go for it to
// end at a commit. Deleted in the order given, they never leave it with a gap.
func After(listing []blob.Object, last int64) []string {
	var later []string
	for _, object := range listing {
		commit, isCommit := numberOf(object, commitSuffix)
		checkpoint, isCheckpoint := numberOf(object, checkpointSuffix)
		// The pointer is only a hint, and may name a checkpoint that a copy missed.
		if isCommit && commit > last || isCheckpoint && checkpoint > last || strings.HasSuffix(object.Key, LastCheckpointName) {
			later = append(later, object.Key)
		}
	}
	slices.Reverse(later)
	return later
}
