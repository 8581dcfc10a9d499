// Package dashboard gives meaning to the SQL in a pipeline's dashboards/*.yml.
//
// A dashboard has no rights and no grants of its own. Its queries run as whoever
// looks at it, and a viewer is shown only the tiles whose tables they may read.
// A filter's choice enters a query as a parameter or as a node of its tree, never
// as text. Every query is one SELECT, so looking at a dashboard changes nothing.
package dashboard

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/project"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// ownersFunctions give rows that only an owner may read.
var ownersFunctions = []string{"event_log", "quarantine", "table_changes"}

// Dashboard is a parsed dashboard. Nothing changes it once Parse has returned.
type Dashboard struct {
	project.Dashboard
	// Path and TimeZone are the pipeline's. The first completes the names in the SQL.
	Path     guard.Path
	TimeZone string
	Filters  []Filter
	Tiles    []Tile
}

// Filter is a choice that the viewer makes.
type Filter struct {
	project.Filter
	// Query is nil unless SQL gives the values.
	Query *Query
	// prefix starts the full names of the tables to choose among, if any.
	prefix string
}

// Tile is one query and its looks.
type Tile struct {
	project.Looks
	Query *Query
}

// Query is SQL that is known to be one SELECT.
type Query struct {
	project.Query
	tree *sqltree.Node
	// tables are full names, and chosen names the filters that stand for a table.
	tables, chosen []string
	// parameters names the filters whose values it takes.
	parameters []string
	ownersOnly bool
}

// Parse reads a pipeline's dashboards. Its error is fault.Findings, and comes
// with the dashboards that had none.
func Parse(ctx context.Context, db duck.Session, bundle project.Bundle) ([]*Dashboard, error) {
	var findings fault.Findings
	declared, err := bundle.Dashboards()
	findings.Add(fault.Position{}, err)
	pipeline, _ := bundle.Pipeline() // planning reports its mistakes
	var dashboards []*Dashboard
	for _, file := range declared {
		d := &Dashboard{Dashboard: file, TimeZone: pipeline.TimeZone, Path: guard.Path{Catalog: pipeline.Catalog, Schema: pipeline.Schema}}
		err := d.parse(ctx, db)
		if findings.Add(fault.Position{}, err); err == nil {
			dashboards = append(dashboards, d)
		}
	}
	return dashboards, findings.Err()
}

func (d *Dashboard) parse(ctx context.Context, db duck.Session) error {
	var findings fault.Findings
	parse := func(sql project.Query) *Query {
		query, err := d.parseQuery(ctx, db, sql)
		findings.Add(locate(sql, err), err)
		return query
	}
	for _, declared := range d.Dashboard.Filters {
		filter := Filter{Filter: declared}
		if declared.Tables != "" {
			filter.prefix = strings.TrimSuffix(d.complete(strings.SplitN(declared.Tables, ".", 3)), "*")
		} else if declared.SQL.Text != "" {
			filter.Query = parse(declared.SQL) // it knows the filters above it
		}
		d.Filters = append(d.Filters, filter)
	}
	for _, declared := range d.Dashboard.Tiles {
		d.Tiles = append(d.Tiles, Tile{declared.Looks, parse(declared.SQL)})
	}
	return findings.Err()
}

// locate finds the line of a syntax error, and otherwise gives that of the SQL.
func locate(sql project.Query, err error) fault.Position {
	at := sql.Position
	if syntax, ok := errors.AsType[*sqltree.SyntaxError](err); ok && sql.Verbatim && syntax.Offset >= 0 {
		before := strings.TrimRight(sql.Text, "\n")
		at.Line, at.Column = at.Line+1+strings.Count(before[:min(syntax.Offset, len(before))], "\n"), 1
	}
	return at
}

func (d *Dashboard) complete(name []string) string {
	return d.Path.Complete(store.DatasetClass, name).Name
}

func (d *Dashboard) filterNames(ofTables bool) (names []string) {
	for _, filter := range d.Filters {
		if (filter.prefix != "") == ofTables {
			names = append(names, filter.Name)
		}
	}
	return names
}

func (d *Dashboard) parseQuery(ctx context.Context, db duck.Session, sql project.Query) (*Query, error) {
	tree, err := sqltree.Parse(ctx, db, sql.Text)
	if err != nil {
		return nil, err
	}
	q := &Query{Query: sql, tree: tree}
	for _, parameter := range tree.Parameters() {
		name, known := parameterName(parameter), d.filterNames(false)
		if !slices.Contains(known, name) {
			return nil, fault.Userf("$%s is not a filter with values above this query%s", name, fault.Suggest(name, known))
		}
		if !slices.Contains(q.parameters, name) {
			q.parameters = append(q.parameters, name)
		}
	}
	q.number(tree)
	for _, table := range sqltree.Tables(tree) {
		switch {
		case table.Type() == "TABLE_FUNCTION":
			q.ownersOnly = q.ownersOnly || slices.Contains(ownersFunctions, plainName(table.Get("function")))
		case slices.Contains(d.filterNames(true), plainName(table)):
			q.chosen = append(q.chosen, plainName(table))
		default:
			q.tables = append(q.tables, d.complete(table.Name()))
		}
	}
	return q, guard.Check(tree, slices.Concat(ownersFunctions, guard.IdentityFunctions)...)
}

func plainName(n *sqltree.Node) string { return sqltree.Fold(strings.Join(n.Name(), ".")) }

func parameterName(n *sqltree.Node) string { return sqltree.Fold(n.Text("identifier")) }

// number turns each $name into $1, $2 and so on, in the order of q.parameters.
func (q *Query) number(tree *sqltree.Node) {
	for _, parameter := range tree.Parameters() {
		parameter.Set("identifier", sqltree.NewString(strconv.Itoa(1+slices.Index(q.parameters, parameterName(parameter)))))
	}
}

// keepName lets t.column go on working once the table t is replaced.
func keepName(table *sqltree.Node) {
	name := table.Name()
	table.DefaultAlias(name[len(name)-1])
}
