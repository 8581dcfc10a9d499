package guard

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/store"
)

const pageRows = 5000

// system binds a name that is Sluice's own or the door's, and returns "" for any other.
func (b *binder) system(ctx context.Context, name []string) (view string, err error) {
	var from string
	switch b.request.Path.complete(name, 3) {
	case "system.access.audit":
		from, err = b.audit(ctx)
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

func (b *binder) audit(ctx context.Context) (string, error) {
	if err := b.reader.RequireAdministrator(ctx); err != nil {
		return "", err
	}
	const columns = `id: 'BIGINT', event_time: 'TIMESTAMPTZ', principal: 'VARCHAR', origin: 'VARCHAR', action: 'VARCHAR',
		object_type: 'VARCHAR', object: 'VARCHAR', allowed: 'BOOLEAN', reason: 'VARCHAR', detail: 'VARCHAR'`
	return spool(b, columns, pages(func(after store.AuditRecord) ([]store.AuditRecord, error) {
		return b.reader.Catalog.AuditRecords(ctx, after.ID, pageRows)
	}))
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
			for _, column := range slices.Sorted(maps.Keys(from.Columns)) {
				for _, source := range from.Columns[column] {
					edges = append(edges, Edge{from.Input, source, dataset.Name, column})
				}
			}
		}
	}
	return edges, nil
}

func (b *binder) lineage(ctx context.Context, query string) (string, error) {
	edges, err := Lineage(ctx, b.reader)
	if err != nil {
		return "", err
	}
	const columns = `source: 'VARCHAR', source_column: 'VARCHAR', target: 'VARCHAR', target_column: 'VARCHAR'`
	from, err := spool(b, columns, func(yield func([]Edge, error) bool) { yield(edges, nil) })
	return fmt.Sprintf(query, from), err
}

// pages reads a log to its end. Read gets the last row so far: at first the zero one.
func pages[Row any](read func(after Row) ([]Row, error)) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		var last Row
		for {
			page, err := read(last)
			if !yield(page, err) || len(page) < pageRows {
				return
			}
			last = page[len(page)-1]
		}
	}
}

// spool copies rows to a file that lasts as long as the plan, since the DuckDB
// that runs it cannot reach the catalog database. It returns a FROM item.
func spool[Row any](b *binder, columns string, rows iter.Seq2[[]Row, error]) (string, error) {
	file, err := os.CreateTemp(b.request.Scratch, "rows-*.json")
	if err != nil {
		return "", fmt.Errorf("copy rows for a query: %w", err)
	}
	defer file.Close()
	b.releases = append(b.releases, func() { os.Remove(file.Name()) })
	buffer := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffer)
	for page, err := range rows {
		for i := 0; err == nil && i < len(page); i++ {
			err = encoder.Encode(page[i])
		}
		if err != nil {
			return "", fmt.Errorf("copy rows for a query: %w", err)
		}
	}
	return fmt.Sprintf("read_json(%s, format = 'newline_delimited', hive_partitioning = false, columns = {%s})",
		duck.String(file.Name()), columns), buffer.Flush()
}
