package store

import (
	"context"
	"fmt"

	"sluice/internal/option"
)

// Holding is something that a flow's source keeps in an outside system.
type Holding struct {
	Identity string
	// Source and Options open the stream that can discard it. Secrets are only named.
	Source  string
	Options option.Checked
}

// Hold records a flow's holding. Call it before the holding is made.
func (q Queries) Hold(ctx context.Context, flowID int64, holding Holding) error {
	_, err := q.db.Exec(ctx, `
		INSERT INTO holdings (identity, flow_id, source, options) VALUES ($1, $2, $3, $4)
		ON CONFLICT (identity) DO UPDATE SET options = excluded.options`, holding.Identity, flowID, holding.Source, holding.Options)
	if err != nil {
		return fmt.Errorf("record what %s keeps: %w", holding.Source, err)
	}
	return nil
}

// StaleHoldings lists those that will never be read again: their table or pipeline
// was dropped, or their generation was replaced or left unfinished.
func (q Queries) StaleHoldings(ctx context.Context) ([]Holding, error) {
	return all[Holding](ctx, q, `
		SELECT identity, source, options FROM holdings h WHERE NOT EXISTS (
			SELECT FROM flows f JOIN tables t ON t.id = f.table_id JOIN datasets d ON d.id = t.dataset_id
			WHERE f.id = h.flow_id AND t.discarded_at IS NULL AND d.pipeline_id IS NOT NULL AND (d.table_id = t.id OR EXISTS (
				SELECT FROM runs WHERE pipeline_id = d.pipeline_id AND refresh IS NOT NULL AND finished_at IS NULL)))`)
}

// ForgetHolding records that a holding is gone.
func (q Queries) ForgetHolding(ctx context.Context, identity string) error {
	_, err := q.db.Exec(ctx, `DELETE FROM holdings WHERE identity = $1`, identity)
	return err
}
