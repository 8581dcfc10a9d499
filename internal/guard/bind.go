package guard

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// maxRelations bounds the work of resolving one query.
const maxRelations = 500

// binder builds one plan.
type binder struct {
	*Plan
	reader  *access.Judge
	parser  Parser
	request Request
	prefix  string
	// datasets holds the current rows of each dataset met so far, by id. The entry
	// of one that is still being bound is nil.
	datasets map[int64]*relation
	// spooled counts the bytes copied out of the catalog database.
	spooled int
}

func (r *Resolver) newBinder(reader *access.Judge, parser Parser, request Request, prefix string) *binder {
	return &binder{&Plan{catalog: reader.Catalog, lake: r.Lake}, reader, parser, request, prefix, map[int64]*relation{}, 0}
}

// scope says whose SQL is being bound.
type scope struct {
	judge *access.Judge
	// top is the reader's own query, as opposed to a stored view or policy.
	top bool
	// pipelineID is that of a stored view, which may read its pipeline's private datasets.
	pipelineID int64
	// input is the one view of the plan that a policy's SQL names.
	input string
}

// relation is a view of the plan.
type relation struct {
	view    string
	columns schema.Columns
}

func (b *binder) add(view View, columns schema.Columns) relation {
	view.Name = b.prefix + strconv.Itoa(len(b.Views))
	b.Views = append(b.Views, view)
	return relation{view.Name, columns}
}

func (b *binder) bindText(ctx context.Context, sql string, s scope) (string, error) {
	query, err := b.parser.Parse(ctx, sql)
	if err != nil {
		return "", err
	}
	return b.bindTree(ctx, query, s)
}

// bindTree checks a query and spells it with the plan's views for relations.
func (b *binder) bindTree(ctx context.Context, query *sqltree.Node, s scope) (string, error) {
	if err := Check(query, ownFunctions...); err != nil {
		return "", b.reader.Refuse(ctx, "QUERY", err)
	}
	if err := b.keepColumnNames(ctx, query); err != nil {
		return "", err
	}
	if err := b.bindIdentity(query, s); err != nil {
		return "", err
	}
	tables := sqltree.Tables(query)
	renameCTEs(query, tables)
	nameTables(query, tables, b.request.Path)
	var views []string
	for _, table := range tables {
		if table.Type() == "TABLE_FUNCTION" && generators[functionName(table.Get("function"))] {
			continue
		}
		if len(b.Views) > maxRelations {
			return "", fault.Userf("the query reads more than %d tables and views", maxRelations)
		}
		view, err := b.bindTable(ctx, table, s)
		if err != nil {
			return "", err
		}
		table.Replace(baseTable(view, table))
		views = append(views, view)
	}
	return b.render(ctx, query, views)
}

// render spells a bound query, and checks what DuckDB will make of that text:
// its renderer does not quote everything.
func (b *binder) render(ctx context.Context, query *sqltree.Node, views []string) (string, error) {
	sql, err := b.parser.Render(ctx, query)
	if err != nil {
		return "", err
	}
	if query, err = b.parser.Parse(ctx, sql); err != nil {
		return "", fmt.Errorf("this form of query is not supported: %w", err)
	}
	for _, table := range sqltree.Tables(query) {
		if table.Type() == "BASE_TABLE" && !slices.Contains(views, strings.Join(table.Name(), ".")) {
			return "", fault.Userf("this form of query is not supported")
		}
	}
	return sql, Check(query)
}

func (b *binder) bindTable(ctx context.Context, table *sqltree.Node, s scope) (string, error) {
	if table.Type() == "TABLE_FUNCTION" {
		bound, err := b.tableFunction(ctx, table, s)
		return bound.view, err
	}
	name, at, err := splitMoment(table)
	switch {
	case err != nil:
		return "", err
	case s.input != "" && slices.Equal(name, []string{s.input}):
		return s.input, nil
	case s.top && at == nil:
		if view, err := b.system(ctx, table, name); view != "" || err != nil {
			return view, err
		}
	}
	dataset, err := b.lookUp(ctx, b.path(s).Complete(store.DatasetClass, name).Name, s)
	if err != nil {
		return "", err
	}
	var bound relation
	if at == nil {
		bound, err = b.current(ctx, dataset)
	} else {
		bound, err = b.past(ctx, dataset, *at, s)
	}
	return bound.view, err
}

// path is empty for stored SQL, which must mean the same to every reader.
func (b *binder) path(s scope) Path {
	if s.top {
		return b.request.Path
	}
	return Path{}
}

// renameCTEs gives every CTE a name that nothing else can have. Should DuckDB
// ever scope one differently than we do, it then finds neither a file nor a
// system view in its place; nor can a CTE capture one of the plan's views.
func renameCTEs(query *sqltree.Node, tables []*sqltree.Node) {
	hidden := func(name string) string {
		return schema.InternalPrefix + "cte_" + hex.EncodeToString([]byte(sqltree.Fold(name)))
	}
	for n := range query.Walk() {
		for _, cte := range n.List("cte_map", "map") {
			cte.Set("key", sqltree.NewString(hidden(cte.Text("key"))))
		}
		switch {
		case n.Type() == "RECURSIVE_CTE_NODE":
			n.Set("cte_name", sqltree.NewString(hidden(n.Text("cte_name"))))
		case n.Type() == "BASE_TABLE" && !slices.Contains(tables, n):
			n.DefaultAlias(n.Name()[0])
			n.SetName(hidden(n.Name()[0]))
		}
	}
}

// keepColumnNames names those columns of a result that DuckDB would name after
// text that binding changes.
func (b *binder) keepColumnNames(ctx context.Context, query *sqltree.Node) error {
	for _, item := range query.List("select_list") {
		if item.Text("alias") != "" || !holds(item, "SUBQUERY") || holds(item, "STAR") && item.Class() != "SUBQUERY" {
			continue
		}
		alone, err := b.parser.Parse(ctx, "SELECT 1")
		if err != nil {
			return err
		}
		alone.Set("select_list", sqltree.NewList(item))
		sql, err := b.parser.Render(ctx, alone)
		if err != nil {
			return err
		}
		item.DefaultAlias(strings.TrimPrefix(sql, "SELECT "))
	}
	return nil
}
