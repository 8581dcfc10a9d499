package cdc

import (
	"context"
	"fmt"

	"sluice/internal/draft"
	"sluice/internal/schema"
	"sluice/internal/store"
)

const tombstonesRole = "tombstones"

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
	if err := m.bury(ctx, tombstones); err != nil {
		return store.Counters{}, err
	}
	var outgoing string
	if oldRows > 0 {
		outgoing = fmt.Sprintf(`SELECT * FROM %[1]s o
			WHERE EXISTS (FROM %[2]s e WHERE %[3]s AND NOT e.%[4]s) OR EXISTS (FROM %[2]s e WHERE e.%[4]s AND NOT %[5]s)`,
			old, m.events, m.sameKey("e", "o"), truncates, m.older("e", "o"))
	}
	incoming := fmt.Sprintf(`SELECT %s FROM %s WHERE NOT (%s OR %s)`, names(m.TargetColumns()), m.events, deletes, truncates)
	return m.exchange(ctx, outgoing, incoming)
}

// dropSuperseded leaves the batch's last truncate and, after it, the last change
// to each key.
func (m *merge) dropSuperseded(ctx context.Context) error {
	if m.truncating {
		_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %[1]s e USING (SELECT %[2]s, rowid AS %[3]s FROM %[1]s WHERE %[4]s) t
			WHERE %[5]s OR NOT %[6]s AND e.rowid < t.%[3]s`, m.events, sequence, arrival, truncates, m.older("e", "t"), m.older("t", "e")))
		if err != nil {
			return err
		}
	}
	// Most keys come once, so only the repeated ones are sorted.
	_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %[1]s WHERE rowid IN (
		SELECT e.rowid FROM %[1]s e SEMI JOIN (SELECT %[2]s FROM %[1]s GROUP BY ALL HAVING count(*) > 1) r ON %[3]s
		WHERE NOT %[5]s QUALIFY row_number() OVER (PARTITION BY %[2]s ORDER BY %[4]s DESC NULLS LAST, e.rowid DESC) > 1)`,
		m.events, names(m.Keys), m.sameKey("e", "r"), m.Order(sequence), truncates))
	return err
}

// dropBuried drops changes that are older than an earlier batch's delete of their
// key, or than its truncate.
func (m *merge) dropBuried(ctx context.Context, tombstones *draft.Table) error {
	if tombstones.Rows == 0 {
		return nil
	}
	stored, err := tombstones.ScanAll(ctx)
	if err != nil {
		return err
	}
	for _, applies := range []string{"t." + truncates, m.sameKey("e", "t") + " AND NOT e." + truncates} {
		_, err := m.step.Exec(ctx, fmt.Sprintf(`DELETE FROM %s e USING (%s) t WHERE %s AND %s`, m.events, stored, applies, m.older("e", "t")))
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) bury(ctx context.Context, tombstones *draft.Table) error {
	if m.DeleteWhen == "false" && !m.truncating {
		return nil
	}
	columns := append(m.Keys[:len(m.Keys):len(m.Keys)], m.sequenceColumn(sequence), schema.Column{Name: truncates, Type: schema.Of(schema.Boolean)})
	_, err := tombstones.Append(ctx, fmt.Sprintf(`SELECT %s FROM %s WHERE %s OR %s`, names(columns), m.events, deletes, truncates), columns)
	return err
}
