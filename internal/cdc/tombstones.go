package cdc

import (
	"context"
	"fmt"
	"math/bits"

	"sluice/internal/draft"
	"sluice/internal/schema"
)

const (
	tombstonesRole = "tombstones"
	// fewTombstones are not worth pruning.
	fewTombstones = 1024
)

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

// pruneTombstones drops those that a later delete, a later truncate or a live row has
// made needless. Age is no reason: an upsert can be any amount late. It looks only
// when their number, which was before, has passed a power of two, and acts only if a
// quarter can go, so its work is in proportion to the deletes.
func (m *merge) pruneTombstones(ctx context.Context, tombstones *draft.Table, before int64) error {
	if tombstones.Rows < fewTombstones || before == 0 || bits.Len64(uint64(before)) == bits.Len64(uint64(tombstones.Rows)) {
		return nil
	}
	stored, err := tombstones.ScanAll(ctx)
	if err != nil {
		return err
	}
	live, err := m.target.ScanAll(ctx)
	if err != nil {
		return err
	}
	needed, rows, err := m.step.Stage(ctx, fmt.Sprintf(`
		WITH last_truncate AS (FROM (%[1]s) WHERE %[2]s ORDER BY %[3]s DESC NULLS LAST LIMIT 1)
		FROM last_truncate UNION ALL
		SELECT e.* FROM (%[1]s) e ANTI JOIN (%[4]s) o ON %[5]s
		WHERE NOT e.%[2]s AND NOT EXISTS (FROM last_truncate t WHERE NOT %[6]s)
		QUALIFY row_number() OVER (PARTITION BY %[7]s ORDER BY %[3]s DESC NULLS LAST) = 1`,
		stored, truncates, m.Order(sequence), live, m.sameKey("e", "o"), m.older("t", "e"), names(m.Keys)))
	if err == nil && 4*rows <= 3*tombstones.Rows {
		_, err = tombstones.Replace(ctx, "FROM "+needed, tombstones.Columns)
	}
	return err
}
