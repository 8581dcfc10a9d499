package deltalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/internal/blob"
	"sluice/internal/schema"
)

func TestStats_GivesOnlySafeBounds(t *testing.T) {
	for _, test := range []struct {
		kind     schema.Kind
		min, max string
		want     string // the two bounds, or none
	}{
		{schema.Long, "-1", "9007199254740993", "-1 9007199254740993"},
		{schema.Decimal, "-0.05", "12.30", "-0.05 12.30"},
		{schema.Decimal, "0.00", "12345678901234.56", ""},
		{schema.Float, "1.1", "2.0", "1.100000023841858 2"},
		{schema.Double, "1.0", "inf", ""},
		{schema.String, "", `é"`, `"" "é\""`},
		{schema.String, "a", strings.Repeat("z", 65), ""},
		{schema.Binary, "00", "FF", ""},
		{schema.Date, "0001-01-01", "9999-12-31", `"0001-01-01" "9999-12-31"`},
		{schema.Date, "0003-10-24 (BC)", "2020-01-01", ""},
		{schema.Timestamp, "1969-12-31 23:59:59.9999+00", "2024-01-01 00:00:00.000001+00", `"1969-12-31T23:59:59.999Z" "2024-01-01T00:00:00.001Z"`},
		{schema.Timestamp, "2024-01-01 00:00:00+00", "9999-12-31 23:59:59.999999+00", ""},
	} {
		columns := schema.Columns{{Name: "c", Type: schema.Of(test.kind)}, {Name: schema.InternalPrefix + "c", Type: schema.Of(test.kind)}}
		summary := ColumnSummary{NullCount: "1", Min: test.min, Max: test.max, MinIsExact: true, MaxIsExact: true}
		got := Stats(columns, 3, map[string]ColumnSummary{columns[0].Quoted(): summary, columns[1].Quoted(): summary})
		low, high, bounded := strings.Cut(test.want, " ")
		if bounded {
			low, high = `"c":`+low, `"c":`+high
		}
		if want := fmt.Sprintf(`{"numRecords":3,"minValues":{%s},"maxValues":{%s},"nullCount":{"c":1}}`, low, high); got != want {
			t.Errorf("%s from %s to %s:\n got %s\nwant %s", test.kind, test.min, test.max, got, want)
		}
	}
}

func TestExpired_KeepsEveryCommitWithinRetentionReadable(t *testing.T) {
	now := time.Date(2030, 1, 20, 12, 0, 0, 0, time.UTC)
	var listing []blob.Object
	for number, hoursOld := range []time.Duration{220, 200, 170, 167, 50, 49, 2, 0} {
		written := now.Add(-hoursOld * time.Hour)
		if number > 0 {
			listing = append(listing, blob.Object{Key: CheckpointName(int64(number)), Modified: written})
		}
		listing = append(listing, blob.Object{Key: CommitName(int64(number)), Modified: written})
	}
	listing = append(listing, blob.Object{Key: LastCheckpointName}, blob.Object{Key: "/0.json"})
	want := []string{CommitName(0), CheckpointName(1), CommitName(1), CheckpointName(4)}
	if got := Expired(listing, now, 168*time.Hour); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
