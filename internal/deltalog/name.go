package deltalog

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sluice/internal/blob"
)

// LastCheckpointName is the name, below a table's folder, of LastCheckpoint's file.
const LastCheckpointName = folder + "_last_checkpoint"

const (
	folder           = "/_delta_log/"
	commitSuffix     = ".json"
	checkpointSuffix = ".checkpoint.parquet"
	// readerPatience is how long a reader may take from choosing a checkpoint to reading it.
	readerPatience = time.Hour
)

// CommitName is a commit's name below a table's folder.
func CommitName(number int64) string { return fmt.Sprintf("%s%020d%s", folder, number, commitSuffix) }

// CheckpointName is a checkpoint's name below a table's folder.
func CheckpointName(number int64) string {
	return fmt.Sprintf("%s%020d%s", folder, number, checkpointSuffix)
}

func numberOf(object blob.Object, suffix string) (int64, bool) {
	_, name, _ := strings.Cut(object.Key, folder)
	digits, found := strings.CutSuffix(name, suffix)
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, found && err == nil
}

// Expired picks, from a listing in key order, the log's files that can go while
// every commit within retention can still be read: all before the newest
// checkpoint that is past it, and all but each day's last checkpoint.
func Expired(listing []blob.Object, now time.Time, retention time.Duration) []string {
	var start int64
	superseded := map[string]bool{}
	var previous blob.Object
	for _, object := range listing {
		number, isCheckpoint := numberOf(object, checkpointSuffix)
		age := now.Sub(object.Modified)
		if !isCheckpoint || age < readerPatience {
			continue
		}
		// The checkpoint at start stays: the commits after it need it.
		if age > retention {
			start, previous = number, blob.Object{}
			continue
		}
		const day = 24 * time.Hour
		superseded[previous.Key] = previous.Modified.Truncate(day).Equal(object.Modified.Truncate(day))
		previous = object
	}
	var expired []string
	for _, object := range listing {
		commit, isCommit := numberOf(object, commitSuffix)
		checkpoint, isCheckpoint := numberOf(object, checkpointSuffix)
		if isCommit && commit < start || isCheckpoint && checkpoint < start || superseded[object.Key] {
			expired = append(expired, object.Key)
		}
	}
	return expired
}
