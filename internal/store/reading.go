package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"sluice/internal/schema"
)

// These look-ups lie on the path of every query, so each is one round trip.

// queueAll has a batch read a query's rows as all does.
func queueAll[T any](batch *pgx.Batch, into *[]T, sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[T])
		return err
	})
}

// Standing returns a principal with its groups, and all restrictions by name.
func (q Queries) Standing(ctx context.Context, principalID int64) (Identity, []Restriction, error) {
	var batch pgx.Batch
	var identities []Identity
	var restrictions []Restriction
	queueAll(&batch, &identities, selectIdentities+`WHERE p.id = $1`, principalID)
	queueAll(&batch, &restrictions, `SELECT name, rego FROM restrictions ORDER BY name`)
	err := q.db.SendBatch(ctx, &batch).Close()
	if err == nil && len(identities) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Identity{}, nil, fmt.Errorf("principal %d: %w", principalID, err)
	}
	return identities[0], restrictions, nil
}

// Readable is a dataset with what a query needs to know of it.
type Readable struct {
	Dataset
	// Table is the current generation. A view has none.
	Table    Table
	Policies []Policy
}

// Readable looks one dataset up by its full name.
func (q Queries) Readable(ctx context.Context, name string) (Readable, error) {
	const named = `o.class = 'dataset' AND o.name = $1`
	var batch pgx.Batch
	var datasets []Dataset
	var tables []Table
	var found Readable
	queueAll(&batch, &datasets, selectDatasets+`WHERE `+named, name)
	queueAll(&batch, &tables, `SELECT `+tableColumns+` FROM datasets d JOIN objects o USING (id) JOIN tables t ON t.id = d.table_id WHERE `+named, name)
	queueAll(&batch, &found.Policies, selectPolicies(named), name)
	err := q.db.SendBatch(ctx, &batch).Close()
	if err == nil && len(datasets) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Readable{}, fmt.Errorf("table or view %s: %w", name, err)
	}
	if found.Dataset = datasets[0]; len(tables) > 0 {
		found.Table = tables[0]
	}
	return found, nil
}

// Namesakes lists the datasets of a catalog that have one of some names, in any schema.
func (q Queries) Namesakes(ctx context.Context, catalog string, names []string) ([]Dataset, error) {
	return all[Dataset](ctx, q, selectDatasets+`
		WHERE starts_with(o.name, $1 || '.') AND substr(o.name, length($1 || split_part(o.name, '.', 2)) + 3) = ANY($2)
		ORDER BY o.name`, storable(catalog), names)
}

// TableColumns returns the columns of some tables, by their ids.
func (q Queries) TableColumns(ctx context.Context, ids []int64) (map[int64]schema.Columns, error) {
	tables, err := all[Table](ctx, q, `SELECT `+tableColumns+` FROM tables t WHERE id = ANY($1)`, ids)
	if err != nil {
		return nil, fmt.Errorf("read the columns of tables: %w", err)
	}
	columns := make(map[int64]schema.Columns, len(tables))
	for _, table := range tables {
		columns[table.ID] = table.Columns
	}
	return columns, nil
}
