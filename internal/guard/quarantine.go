package guard

import (
	"context"
	"errors"
	"slices"

	"sluice/internal/access"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// QuarantineColumns are those of a generation's hidden table with store.QuarantineRole.
var QuarantineColumns = schema.Columns{
	{Name: "quarantined_at", Type: schema.Of(schema.Timestamp)},
	{Name: "flow", Type: schema.Of(schema.String)},
	{Name: "reason", Type: schema.Of(schema.String)},
	{Name: "origin", Type: schema.Of(schema.String)},
	{Name: "line", Type: schema.Of(schema.Long)},
	{Name: "record", Type: schema.Of(schema.String)},
}

// quarantine is open to the owner of a private table or sink too: nobody else
// could tell what it dropped.
func (b *binder) quarantine(ctx context.Context, ref store.Ref) (relation, error) {
	owns, err := b.reader.Decide(ctx, access.Own, ref)
	if err == nil && !owns.Allowed {
		_, err = Find(ctx, b.reader, access.Own, ref.Name)
	}
	if err != nil {
		return relation{}, err
	}
	dataset, err := b.reader.Catalog.Dataset(ctx, ref.Name)
	if err == nil {
		err = RequireOwnTable(ctx, b.reader, dataset)
	}
	if err != nil {
		return relation{}, err
	}
	hidden, err := b.reader.Catalog.HiddenTables(ctx, dataset.TableID)
	if err != nil {
		return relation{}, err
	}
	i := slices.IndexFunc(hidden, func(t store.Table) bool { return t.Role == store.QuarantineRole })
	if i < 0 {
		return b.add(View{SQL: QuarantineColumns.EmptyQuery()}, QuarantineColumns), nil
	}
	rows := b.scan(hidden[i], QuarantineColumns)
	if guarded, err := b.rejectsGuardedRows(ctx, dataset); err != nil || !guarded {
		return rows, err
	}
	// A rejected record has no columns to filter or mask, so all of it is hidden,
	// with the part of the reason that may quote it.
	b.Filtered, b.Hides = true, true
	redacted := `SELECT * REPLACE (trim(regexp_extract(reason, '^[^:''"]*')) AS reason, NULL::VARCHAR AS record) FROM `
	return b.add(View{SQL: redacted + rows.view, Secure: true}, QuarantineColumns), nil
}

// rejectsGuardedRows reports whether a dataset has a row filter or mask, or reads a
// table of its own pipeline that has: a late row is kept as that table stores it.
func (b *binder) rejectsGuardedRows(ctx context.Context, dataset store.Dataset) (bool, error) {
	datasets := []store.Dataset{dataset}
	for _, from := range dataset.Lineage {
		switch input, err := b.reader.Catalog.Dataset(ctx, from.Input); {
		case errors.Is(err, store.ErrNotFound): // a source
		case err != nil:
			return false, err
		case input.PipelineID == dataset.PipelineID:
			datasets = append(datasets, input)
		}
	}
	for _, candidate := range datasets {
		if policies, err := b.reader.Catalog.Policies(ctx, candidate); err != nil || len(policies) > 0 {
			return true, err
		}
	}
	return false, nil
}
