package api

import (
	"context"

	"sluice/internal/access"
	"sluice/internal/store"
)

const auditPageRows = 100

func (s *Server) auditRoutes() []route {
	return []route{
		judged("GET /audit", "Read the audit log backwards from ?before= an id, narrowed by ?text= and ?only=changes or refusals", s.Access.Read, listAudit),
	}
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
