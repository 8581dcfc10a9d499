package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

var auditColumns = schema.Columns{
	logColumn("id", schema.Long), logColumn("event_time", schema.Timestamp), logColumn("principal", schema.String),
	logColumn("origin", schema.String), logColumn("action", schema.String), logColumn("object_type", schema.String),
	logColumn("object", schema.String), logColumn("allowed", schema.Boolean), logColumn("reason", schema.String),
	logColumn("detail", schema.String),
}

// system binds a name that is Sluice's own or the door's, and returns "" for any other.
func (b *binder) system(ctx context.Context, table *sqltree.Node, name []string) (view string, err error) {
	var from string
	switch b.request.Path.complete(name, 3) {
	case "system.access.audit":
		from, err = b.audit(ctx, table)
	case "system.access.table_lineage":
		from, err = b.lineage(ctx, "(SELECT DISTINCT source, target FROM %s ORDER BY ALL)")
	case "system.access.column_lineage":
		from, err = b.lineage(ctx, "(FROM %s WHERE target_column <> '')")
	default:
		if b.request.System == nil {
			return "", nil
		}
		sql, err := b.request.System(ctx, b.reader, name)
		if sql == "" || err != nil {
			return "", err
		}
		from = "(" + sql + ")"
	}
	return b.add(View{SQL: "FROM " + from, Subject: strings.Join(name, ".")}, nil).view, err
}

func (b *binder) audit(ctx context.Context, table *sqltree.Node) (string, error) {
	if err := b.reader.RequireAdministrator(ctx); err != nil {
		return "", err
	}
	return b.spoolLog(ctx, table, store.AuditLog(), auditColumns)
}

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
