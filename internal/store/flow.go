package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Flow is how far one flow has come in filling one generation of its target.
type Flow struct {
	ID int64
	// Identity is unique among all catalogs, for naming things in other systems.
	Identity string
	// Sequence counts the flow's commits.
	Sequence int64
	// State holds its positions and watermarks, in the engine's terms.
	State json.RawMessage
	// Outline describes its inputs and output, likewise, and seldom changes.
	Outline json.RawMessage
}

// EnsureFlow returns a flow of a table, starting it afresh if it is new.
func (q Queries) EnsureFlow(ctx context.Context, tableID int64, name string) (Flow, error) {
	flow, err := one[Flow](ctx, q, `
		WITH found AS (SELECT * FROM flows WHERE table_id = $1 AND name = $2),
		made AS (INSERT INTO flows (table_id, name) SELECT $1, $2 WHERE NOT EXISTS (TABLE found) RETURNING *)
		SELECT id, replace(identity::text, '-', ''), sequence, state, outline FROM (TABLE found UNION ALL TABLE made) f`, tableID, name)
	if err != nil {
		return Flow{}, fmt.Errorf("load flow %s: %w", name, err)
	}
	return flow, nil
}

// OutlinedFlow is a flow that has written to a table.
type OutlinedFlow struct {
	TableID        int64
	Name           string
	State, Outline json.RawMessage
}

// OutlinedFlows lists the flows of some tables that have an outline.
func (q Queries) OutlinedFlows(ctx context.Context, tableIDs []int64) ([]OutlinedFlow, error) {
	return all[OutlinedFlow](ctx, q, `SELECT table_id, name, state, outline FROM flows WHERE table_id = ANY($1) AND outline <> '{}'`, tableIDs)
}

// LedgerEntry records that one input of a flow has read an item, such as a file.
// One with no Version deletes the record.
type LedgerEntry struct {
	Input   string
	Key     string
	Version string
}

// Ledger visits every item that one input of a flow has read.
func (q Queries) Ledger(ctx context.Context, flowID int64, input string, visit func(key, version string)) error {
	rows, _ := q.db.Query(ctx, `SELECT key, version FROM ledger WHERE flow_id = $1 AND input = $2`, flowID, input)
	var key []byte
	var version string
	_, err := pgx.ForEachRow(rows, []any{&key, &version}, func() error {
		visit(string(key), version)
		return nil
	})
	return err
}
