package dashboard

import (
	"context"
	"fmt"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
)

var numberKinds = []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal}

// Check finds the mistakes in the dashboards of a plan that has been rehearsed.
// A query is bound only if the plan knows the columns of all its tables. It
// returns a note on each table that the plan does not make, and fault.Findings.
func Check(ctx context.Context, db duck.Session, plan *planner.Plan) (unseen []string, err error) {
	c := &checker{db: db, plan: plan}
	dashboards, err := Parse(ctx, db, plan.Bundle)
	c.findings.Add(fault.Position{}, err)
	for _, d := range dashboards {
		for _, filter := range d.Filters {
			if filter.Query != nil {
				c.check(ctx, d, filter.Query, project.TableTile)
			} else if filter.prefix != "" {
				c.note(d, filter.prefix+"*", "which tables match is known only once they exist")
			}
		}
		for _, tile := range d.Tiles {
			c.check(ctx, d, tile.Query, tile.Type)
		}
	}
	return c.unseen, c.findings.Err()
}

type checker struct {
	db       duck.Session
	plan     *planner.Plan
	unseen   []string
	findings fault.Findings
}

func (c *checker) note(d *Dashboard, table, why string) {
	if note := fmt.Sprintf("%s, in the dashboard %s: %s", table, d.Name, why); !slices.Contains(c.unseen, note) {
		c.unseen = append(c.unseen, note)
	}
}

func (c *checker) check(ctx context.Context, d *Dashboard, q *Query, shownAs project.TileType) {
	known := len(q.chosen) == 0 && !q.ownersOnly
	for _, name := range q.tables {
		dataset, err := c.plan.Find(name)
		switch {
		case err != nil && c.plan.IsSlip(name):
			c.findings.Add(q.Position, err)
		case err != nil:
			c.note(d, name, "this pipeline does not declare it")
		case dataset.Declared.Private || dataset.Sink != nil:
			c.findings.Addf(q.Position, "%s is private to the pipeline or a sink, so no viewer can read it", c.plan.Short(name))
		}
		known = known && err == nil && len(dataset.Rehearsed) > 0
	}
	if !known {
		return
	}
	columns, err := c.bind(ctx, d, q)
	if err == nil {
		err = checkShape(columns, shownAs)
	}
	c.findings.Add(q.Position, err)
}

// bind gives the columns of a query over empty tables, with no filter chosen. It
// gives none where only running the query can tell.
func (c *checker) bind(ctx context.Context, d *Dashboard, q *Query) (schema.Columns, error) {
	tree := q.tree.Clone()
	null, err := sqltree.ParseExpression(ctx, c.db, "NULL")
	if err != nil {
		return nil, err
	}
	if err := guard.Substitute(tree, slices.Repeat([]*sqltree.Node{null}, len(q.parameters))); err != nil {
		return nil, err
	}
	for n := range tree.Walk() {
		if dependsOnViewer(n) {
			return nil, nil
		}
	}
	for _, table := range sqltree.Tables(tree) {
		if table.Type() == "BASE_TABLE" {
			if err := c.empty(ctx, d, table); err != nil {
				return nil, err
			}
		}
	}
	sql, err := sqltree.Render(ctx, c.db, tree)
	if err != nil {
		return nil, err
	}
	if _, err := c.db.ExecContext(ctx, "DESCRIBE "+sql); err != nil {
		return nil, fault.Userf("%s", guard.Message(err))
	}
	columns, _ := duck.Describe(ctx, c.db, sql) // none, if one has a type that no table could hold
	return columns, nil
}

// dependsOnViewer finds what only the catalog service can resolve: who is asking,
// a table's past, and a column named with its table's schema.
func dependsOnViewer(n *sqltree.Node) bool {
	return n.Class() == "FUNCTION" && slices.Contains(guard.IdentityFunctions, plainName(n)) ||
		n.Class() == "COLUMN_REF" && len(n.Name()) > 2 || n.Get("at_clause") != nil
}

// empty replaces a table with a subquery that has its columns.
func (c *checker) empty(ctx context.Context, d *Dashboard, table *sqltree.Node) error {
	dataset, err := c.plan.Find(d.complete(table.Name()))
	if err != nil {
		return err
	}
	query, err := sqltree.Parse(ctx, c.db, "FROM ("+dataset.Rehearsed.Visible().EmptyQuery()+")")
	if err != nil {
		return err
	}
	keepName(table)
	subquery := query.Get("from_table")
	subquery.Set("alias", table.Get("alias"))
	subquery.Set("column_name_alias", sqltree.NewList(table.List("column_name_alias")...))
	table.Replace(subquery)
	return nil
}

func checkShape(columns schema.Columns, shownAs project.TileType) error {
	switch {
	case columns == nil || shownAs == project.TableTile:
		return nil
	case shownAs == project.CounterTile && len(columns) != 1:
		return fault.Userf("a counter shows one value, but its query has %d columns", len(columns))
	case shownAs == project.PieTile && len(columns) != 2:
		return fault.Userf("a pie needs two columns, a label and a number, but its query has %d", len(columns))
	case shownAs != project.CounterTile && len(columns) < 2:
		return fault.Userf("a %s needs a column of labels and then one or more of numbers", shownAs)
	}
	for _, column := range columns[1:] {
		if !slices.Contains(numberKinds, column.Type.Kind) {
			return fault.Userf("a %s draws numbers, but its column %s is %s", shownAs, column.Name, column.Type)
		}
	}
	return nil
}
