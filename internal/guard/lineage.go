package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"sluice/internal/access"
)

// Edge says that a dataset, or one of its columns, is computed from an input.
type Edge struct {
	Source       string `json:"source"`
	SourceColumn string `json:"source_column,omitempty"`
	Target       string `json:"target"`
	TargetColumn string `json:"target_column,omitempty"`
}

// Lineage lists the edges of which a reader may see both ends. An input that is
// no visible dataset, such as a folder or a topic, shows to the target's owner only.
func Lineage(ctx context.Context, reader *access.Judge) ([]Edge, error) {
	datasets, err := Visible(ctx, reader, access.Browse)
	if err != nil {
		return nil, err
	}
	visible := map[string]bool{}
	for _, dataset := range datasets {
		visible[dataset.Name] = true
	}
	edges := []Edge{}
	for _, dataset := range datasets {
		owns, err := reader.Decide(ctx, access.Own, dataset.Ref())
		if err != nil {
			return nil, err
		}
		for _, from := range dataset.Lineage {
			if !visible[from.Input] && !owns.Allowed {
				continue
			}
			edges = append(edges, Edge{Source: from.Input, Target: dataset.Name})
			for column, sources := range from.Columns {
				for _, source := range sources {
					edges = append(edges, Edge{from.Input, source, dataset.Name, column})
				}
			}
		}
	}
	// Several flows can give one edge.
	slices.SortFunc(edges, func(a, b Edge) int {
		return slices.Compare([]string{a.Target, a.Source, a.TargetColumn, a.SourceColumn}, []string{b.Target, b.Source, b.TargetColumn, b.SourceColumn})
	})
	return slices.Compact(edges), nil
}

func (b *binder) lineage(ctx context.Context, query string) (string, error) {
	edges, err := Lineage(ctx, b.reader)
	if err != nil {
		return "", err
	}
	const columns = `source: 'VARCHAR', source_column: 'VARCHAR', target: 'VARCHAR', target_column: 'VARCHAR'`
	from, err := b.spool(columns, func(yield func(json.RawMessage, error) bool) {
		for _, edge := range edges {
			if !yield(json.Marshal(edge)) {
				return
			}
		}
	})
	return fmt.Sprintf(query, from), err
}
