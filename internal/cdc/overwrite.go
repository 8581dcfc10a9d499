package cdc

import (
	"context"

	"sluice/internal/draft"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Overwrite makes a query's rows the target's only ones for some values of a key,
// which is among the columns and is never NULL. Keys is a query for those values, or
// "" for all. Rows that stay the same are left alone.
func Overwrite(ctx context.Context, step *draft.Step, target *draft.Table, columns schema.Columns, key, keys, rows string) (store.Counters, error) {
	if err := target.Extend(columns); err != nil {
		return store.Counters{}, err
	}
	target.AppendOnly = false
	spec := Spec{Columns: columns, Keys: schema.Columns{columns[columns.Index(key)]}}
	m := &merge{Spec: spec, step: step, target: target, events: "(" + keys + ")", truncating: keys == ""}
	return m.rebuild(ctx, rows)
}
