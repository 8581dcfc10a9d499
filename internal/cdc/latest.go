package cdc

import (
	"context"
	"fmt"

	"sluice/internal/store"
)

// keepLatest is plain SCD 1: of all the changes to a key, only the last counts.
func (m *merge) keepLatest(ctx context.Context) (store.Counters, error) {
	tombstones, err := m.target.Hidden(ctx, tombstonesRole)
	if err != nil {
		return store.Counters{}, err
	}
	if err := m.dropSuperseded(ctx); err != nil {
		return store.Counters{}, err
	}
	if err := m.dropBuried(ctx, tombstones); err != nil {
		return store.Counters{}, err
	}
	old, oldRows, err := m.touchedRows(ctx)
	if err != nil {
		return store.Counters{}, err
	}
	if oldRows > 0 {
		// A stored row beats an older change, and makes its own repeat needless.
		_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %s e USING %s o WHERE %s AND NOT e.%s AND (%s OR NOT e.%s AND %s)`,
			m.events, old, m.sameKey("e", "o"), truncates, m.older("e", "o"), deletes, same(m.TargetColumns(), "e", "o")))
		if err != nil {
			return store.Counters{}, err
		}
	}
	buried := tombstones.Rows
	if err := m.bury(ctx, tombstones); err != nil {
		return store.Counters{}, err
	}
	var outgoing string
	if oldRows > 0 {
		outgoing = fmt.Sprintf(`SELECT * FROM %s o WHERE EXISTS (FROM %s e WHERE %s AND NOT e.%s)`, old, m.events, m.sameKey("e", "o"), truncates)
		if m.truncating {
			outgoing += fmt.Sprintf(` OR EXISTS (FROM %s e WHERE e.%s AND NOT %s)`, m.events, truncates, m.older("e", "o"))
		}
	}
	incoming := fmt.Sprintf(`SELECT %s FROM %s WHERE NOT (%s OR %s)`, names(m.TargetColumns()), m.events, deletes, truncates)
	counters, err := m.exchange(ctx, outgoing, incoming)
	if err != nil {
		return counters, err
	}
	return counters, m.pruneTombstones(ctx, tombstones, buried)
}

// dropSuperseded leaves the batch's last truncate and, after it, the last change
// to each key.
func (m *merge) dropSuperseded(ctx context.Context) error {
	if m.truncating {
		_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %[1]s e USING (SELECT %[2]s, %[7]s AS %[3]s FROM %[1]s WHERE %[4]s) t
			WHERE %[5]s OR NOT %[6]s AND e.%[7]s < t.%[3]s`, m.events, sequence, arrival, truncates, m.older("e", "t"), m.older("t", "e"), m.place()))
		if err != nil {
			return err
		}
	}
	// Most keys come once, so only those with a repeated hash are sorted.
	_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %[1]s WHERE %[5]s IN (
		SELECT e.%[5]s FROM %[1]s e WHERE NOT %[4]s AND hash(%[2]s) IN (SELECT hash(%[2]s) FROM %[1]s GROUP BY ALL HAVING count(*) > 1)
		QUALIFY row_number() OVER (PARTITION BY %[2]s ORDER BY %[3]s DESC NULLS LAST, e.%[5]s DESC) > 1)`,
		m.events, names(m.Keys), m.Order(sequence), truncates, m.place()))
	return err
}
