package cdc_test

import (
	"fmt"
	"testing"

	"sluice/internal/schema"
)

// indexed is enough rows for a table's files to get key ranges.
const indexed = 500_000

func TestApply_RangesHideNoKey(t *testing.T) {
	for keyType, c := range map[string]struct{ ordinary, odd string }{
		"DOUBLE": {"i + 0.5", "['nan', 'inf', '-inf', '0']"},
		"STRING": {"'k' || i", "['', chr(0), 'k1' || chr(0), repeat('𝄞', 300), repeat('𝄞', 300) || 'z', 'K1']"},
	} {
		t.Run(keyType, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, keyType, false)
			f.apply(fmt.Sprintf("SELECT %s, 0, 1, 'upsert' FROM range(%d) t(i) UNION ALL SELECT CAST(unnest(%s) AS %s), 0, 1, 'upsert'", c.ordinary, indexed, c.odd, keyType))
			for i := range f.count("SELECT unnest(" + c.odd + ")") {
				f.apply(fmt.Sprintf("SELECT %s[%d], 1, 2, 'upsert'", c.odd, i+1))
			}
			f.expect("rows", "SELECT k, v FROM ("+f.rows()+")", latest)
		})
	}
}

func TestApply_FlowsMayNameTheKeysInAnyOrder(t *testing.T) {
	f := newFixture(t, "INT", false)
	k, v := f.spec.Columns[0], f.spec.Columns[1]
	f.spec.Keys = schema.Columns{k, v}
	f.apply(fmt.Sprintf("SELECT i, -i, 1, 'upsert' FROM range(%d) t(i)", indexed))
	f.spec.Keys = schema.Columns{v, k}
	if counters := f.apply("SELECT 7, -7, 2, 'delete'"); counters.Deleted != 1 {
		t.Errorf("deleted %d rows, want 1", counters.Deleted)
	}
}
