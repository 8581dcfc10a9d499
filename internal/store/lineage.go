package store

import (
	"slices"

	"github.com/jackc/pgx/v5"
)

// Derivation says that a flow computes a dataset from an input: a dataset's full
// name, or a description of a source.
type Derivation struct {
	Flow  string `json:"flow"`
	Input string `json:"input"`
	// Columns maps each of the dataset's columns to the input's that it comes from.
	// A declaration that leaves it nil keeps those that are stored.
	Columns map[string][]string `json:"columns,omitempty"`
}

// SameEdge reports whether both are of one flow and one input.
func (d Derivation) SameEdge(other Derivation) bool {
	return d.Flow == other.Flow && d.Input == other.Input
}

func keepColumns(declared, stored []Derivation) []Derivation {
	declared = slices.Clone(declared)
	for i, derivation := range declared {
		if at := slices.IndexFunc(stored, derivation.SameEdge); at >= 0 && derivation.Columns == nil {
			declared[i].Columns = stored[at].Columns
		}
	}
	return declared
}

// LineageChange replaces one flow's part of a dataset's lineage.
type LineageChange struct {
	DatasetID int64
	Flow      string
	Lineage   []Derivation
}

func queueLineage(batch *pgx.Batch, changes []LineageChange) {
	for _, change := range changes {
		batch.Queue(`
			UPDATE datasets SET lineage = coalesce($3::jsonb, '[]') || (
				SELECT coalesce(jsonb_agg(d), '[]') FROM jsonb_array_elements(lineage) d WHERE d->>'flow' <> $2)
			WHERE id = $1`, change.DatasetID, change.Flow, change.Lineage)
	}
}
