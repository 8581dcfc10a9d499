package api

import (
	"context"

	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Table is a table or view that the caller may know of.
type Table struct {
	Name    string            `json:"name"`
	Type    store.DatasetKind `json:"type"`
	Comment string            `json:"comment"`
	Columns []TableColumn     `json:"columns"`
	// Owned and Managed say what the caller may do with it.
	Owned   bool `json:"owned"`
	Managed bool `json:"managed"`
}

// TableColumn is a column of a Table. Its type is in Spark's spelling.
type TableColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment"`
}

func (s *Server) tableRoutes() []route {
	return []route{judged("GET /tables", "List the tables and views that the caller may know of, with their columns", s.Access.Read, listTables)}
}

func listTables(ctx context.Context, judge *access.Judge, _ call, _ None) ([]Table, error) {
	datasets, err := guard.Visible(ctx, judge, access.Browse)
	if err != nil {
		return nil, err
	}
	columns, err := guard.ColumnsOfEach(ctx, judge.Catalog, datasets)
	tables := make([]Table, len(datasets))
	for i := 0; i < len(datasets) && err == nil; i++ {
		tables[i], err = describeTable(ctx, judge, datasets[i], columns[i])
	}
	return tables, err
}

func describeTable(ctx context.Context, judge *access.Judge, dataset store.Dataset, columns schema.Columns) (Table, error) {
	owns, err := judge.Decide(ctx, access.Own, dataset.Ref())
	if err != nil {
		return Table{}, err
	}
	manages, err := judge.Decide(ctx, access.Manage, dataset.Ref())
	if err != nil {
		return Table{}, err
	}
	table := Table{dataset.Name, dataset.Kind, dataset.Comment, []TableColumn{}, owns.Allowed, manages.Allowed}
	for _, column := range columns {
		table.Columns = append(table.Columns, TableColumn{column.Name, column.Type.String(), column.Comment})
	}
	return table, nil
}
