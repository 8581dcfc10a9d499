package api

import (
	"context"
	"slices"

	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

const auditPageRows = 100

// Console is what the console's routes know of the service's surroundings.
type Console struct {
	// HTTPS means that browsers reach the service over TLS.
	HTTPS bool
	// TemporalUI is the address of the namespace in Temporal's UI, if there is one.
	TemporalUI string
	// MailDir is the mail catcher's folder, on a local stack.
	MailDir string
}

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

func (s *Server) consoleRoutes() []route {
	return slices.Concat(s.sessionRoutes(), s.previewRoutes(), s.dashboardRoutes(), s.mailRoutes(), []route{
		endpoint("GET /pipelines/{name}/graph", "Show a pipeline's graph, and to its owner its files", s.showGraph),
		judged("GET /tables", "List the tables and views that the caller may know of, with their columns", s.Access.Read, listTables),
		judged("GET /audit", "Read the audit log backwards from ?before= an id, narrowed by ?text= and ?only=changes or refusals", s.Access.Read, listAudit),
	})
}

func listTables(ctx context.Context, judge *access.Judge, _ call, _ None) ([]Table, error) {
	datasets, err := guard.Visible(ctx, judge, access.Browse)
	tables := make([]Table, len(datasets))
	for i := 0; i < len(datasets) && err == nil; i++ {
		tables[i], err = describeTable(ctx, judge, datasets[i])
	}
	return tables, err
}

func describeTable(ctx context.Context, judge *access.Judge, dataset store.Dataset) (Table, error) {
	owns, err := judge.Decide(ctx, access.Own, dataset.Ref())
	if err != nil {
		return Table{}, err
	}
	manages, err := judge.Decide(ctx, access.Manage, dataset.Ref())
	if err != nil {
		return Table{}, err
	}
	table := Table{dataset.Name, dataset.Kind, dataset.Comment, []TableColumn{}, owns.Allowed, manages.Allowed}
	columns, err := guard.Columns(ctx, judge.Catalog, dataset)
	for _, column := range columns {
		table.Columns = append(table.Columns, TableColumn{column.Name, column.Type.String(), column.Comment})
	}
	return table, err
}

func listAudit(ctx context.Context, judge *access.Judge, c call, _ None) ([]store.AuditRecord, error) {
	if err := judge.RequireAdministrator(ctx); err != nil {
		return nil, err
	}
	before, err := c.count("before")
	if err != nil {
		return nil, err
	}
	only := c.URL.Query().Get("only")
	filter := store.AuditFilter{BeforeID: before, Text: c.URL.Query().Get("text"), OnlyRefusals: only == "refusals", NoReads: only == "changes"}
	return judge.Catalog.RecentAuditRecords(ctx, filter, auditPageRows)
}
