package cdc_test

import (
	"fmt"
	"testing"
)

// What applying all that was sent gives, if no key repeats a sequence or a value.
const (
	latest  = `SELECT k, v FROM sent WHERE op <> 'truncate' QUALIFY seq = max(seq) OVER (PARTITION BY k) AND op <> 'delete' AND seq > (SELECT coalesce(max(seq), -1) FROM sent WHERE op = 'truncate')`
	history = `SELECT k, v, seq, lead(seq) OVER (PARTITION BY k ORDER BY seq) FROM sent QUALIFY op <> 'delete'`
)

func TestApply_ALargeTableIsSearchedAndRewrittenOnlyWhereItChanges(t *testing.T) {
	for _, c := range []struct {
		name, keyType, key string
		history            bool
	}{
		{"SCD 1 by region and number", "STRING", "['nord', 'süd', 'west'][i % 3 + 1] || (10000000 + i)", false},
		{"SCD 2 by number", "BIGINT", "i - 1000", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.keyType, c.history)
			batch := func(seq int, op, numbers string) string {
				return fmt.Sprintf("SELECT %s, (i + %d) %% 1000, %[2]d, '%s' FROM (%s) t(i)", c.key, seq, op, numbers)
			}
			f.apply(batch(10, "upsert", "SELECT if(n < 262144, n, n + 637856) FROM range(524288) t(n)"))
			files := len(must(f.target.Files(t.Context(), 0))(t))

			restore := f.hideFiles(f.target.Location)
			f.apply(batch(11, "upsert", "FROM range(600000, 603000)"))
			restore()

			counters := f.apply(batch(12, "upsert", "FROM range(2000000, 2020000) UNION ALL VALUES (0), (1109999)") + " UNION ALL " + batch(12, "delete", "SELECT 7"))
			if counters.FilesRewritten != 2 || files < 3 {
				t.Errorf("rewrote %d of %d files, want 2 of more", counters.FilesRewritten, files)
			}
			want := "VALUES ('insert', 20000), ('update_preimage', 2), ('update_postimage', 2), ('delete', 1)"
			if c.history {
				want = "VALUES ('insert', 20002), ('update_preimage', 3), ('update_postimage', 3)"
			}
			f.expect("changes", "SELECT _change_type, count(*)::INT FROM ("+f.changes()+") GROUP BY ALL", want)

			f.apply(batch(13, "upsert", "SELECT 2000001"))
			f.expect("changes beside rows inserted before", "SELECT DISTINCT k FROM ("+f.changes()+")", "SELECT k FROM sent WHERE seq = 13")

			f.apply(batch(9, "upsert", "VALUES (7), (8), (262143), (900000)"))
			f.apply(batch(14, "upsert", "FROM range(5, 2100000, 701)"))
			if c.history {
				f.expect("rows", "SELECT k, v, __START_AT, __END_AT FROM ("+f.rows()+")", history)
			} else {
				f.expect("rows", "SELECT k, v FROM ("+f.rows()+")", latest)
			}
		})
	}
}

func TestApply_KeepsOnlyTheTombstonesThatMatter(t *testing.T) {
	f := newFixture(t, "INT", false)
	tombstones := must(f.target.Hidden(t.Context(), "tombstones"))(t)
	batch := func(seq int, op, keys string) string {
		return fmt.Sprintf("SELECT i, %d, %[1]d, '%s' FROM range(%s) t(i)", seq, op, keys)
	}
	f.apply(batch(2, "delete", "5000, 5100") + " UNION ALL " + batch(10, "delete", "6000, 6100"))
	f.apply("SELECT NULL, NULL, 5, 'truncate'")
	for seq := 20; seq < 40; seq += 2 {
		f.apply(batch(seq, "delete", "600"))
		f.apply(batch(seq+1, "upsert", "300"))
	}
	if tombstones.Rows > 2048 {
		t.Errorf("%d tombstones for 401 deleted keys and truncates", tombstones.Rows)
	}
	for _, late := range []int{1, 4, 7, 19} {
		f.apply(batch(late, "upsert", "7000"))
		f.expect(fmt.Sprint("rows after upserts at ", late), "SELECT k, v FROM ("+f.rows()+")", latest)
	}
}

func TestApply_AColumnNamedRowidIsLikeAnyOther(t *testing.T) {
	for _, scd2 := range []bool{false, true} {
		f := newFixture(t, "INT", scd2)
		f.spec.Columns[1].Name = "ROWID"
		f.apply("VALUES (1, 9, 1, 'upsert'), (1, 5, 1, 'upsert'), (2, 9, 1, 'upsert')")
		f.apply("VALUES (3, 9, 2, 'upsert'), (3, 5, 2, 'upsert'), (4, 5, 1, 'upsert'), (4, 0, 3, 'upsert')")
		want := "VALUES (1, 5), (2, 9), (3, 5), (4, 0)"
		if scd2 {
			want += ", (4, 5)"
		}
		f.expect(fmt.Sprint("rows with history ", scd2), "SELECT k, rowid FROM ("+f.rows()+")", want)
	}
}
