// Package pgcatalog makes Sluice's catalog look like PostgreSQL's.
//
// It has two halves, which meet in the guarded path. Scope.System gives SQL for
// pg_catalog and information_schema, made for one reader from what that reader
// may see. A Rewriter turns PostgreSQL's own functions, casts and operators into
// DuckDB's, some of which read those relations. A rewritten query is checked like
// any other, so no rule here can widen what a reader is shown.
package pgcatalog

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// Scope is what one statement of a connection knows. It keeps what it has read
// of the catalog, so make a new one for each statement.
type Scope struct {
	// Database is the catalog whose tables are listed.
	Database string
	// SearchPath lists the schemas in which a bare name is looked for.
	SearchPath []string
	// SearchAll lets a bare name mean the only table so named in any schema.
	SearchAll bool
	Settings  map[string]string

	datasets []store.Dataset // the visible ones of every catalog
	listed   bool
	facts    map[string]string // by name, as literals
}

func (s *Scope) visible(ctx context.Context, reader *access.Judge) (_ []store.Dataset, err error) {
	if !s.listed {
		s.datasets, err = guard.Visible(ctx, reader, access.Browse)
		s.listed = err == nil
	}
	return s.datasets, err
}

// Databases lists the catalogs in which the reader sees something.
func (s *Scope) Databases(ctx context.Context, reader *access.Judge) ([]string, error) {
	objects, err := s.containers(ctx, reader, store.CatalogClass)
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return names, err
}

// containers returns the catalogs or schemas that hold a visible dataset.
func (s *Scope) containers(ctx context.Context, reader *access.Judge, class store.Class) ([]store.Object, error) {
	datasets, err := s.visible(ctx, reader)
	if err != nil {
		return nil, err
	}
	objects, err := reader.Catalog.Objects(ctx, class)
	return slices.DeleteFunc(objects, func(o store.Object) bool {
		return !slices.ContainsFunc(datasets, func(d store.Dataset) bool { return strings.HasPrefix(d.Name, o.Name+".") })
	}), err
}

// locate splits the name of a dataset, if it is in the database.
func (s *Scope) locate(dataset store.Dataset) (schema, name string, inside bool) {
	rest, inside := strings.CutPrefix(dataset.Name, s.Database+".")
	schema, name, _ = strings.Cut(rest, ".")
	return schema, name, inside
}

// meanings gives, for each bare name, the schemas that it may mean.
func (s *Scope) meanings(datasets []store.Dataset) map[string][]string {
	found := map[string][]string{}
	for _, dataset := range datasets {
		if schema, name, inside := s.locate(dataset); inside {
			found[name] = append(found[name], schema)
		}
	}
	for name, schemas := range found {
		if i := slices.IndexFunc(s.SearchPath, func(schema string) bool { return slices.Contains(schemas, schema) }); i >= 0 {
			found[name] = s.SearchPath[i : i+1]
		} else if !s.SearchAll {
			delete(found, name)
		}
	}
	return found
}
