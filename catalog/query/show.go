package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

const maxHistoryRows = 10_000

func texts(names ...string) []Column { return typed("VARCHAR", names...) }

func typed(duckType string, names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, duckType}
	}
	return columns
}

func (p parser) show() *command {
	switch {
	case p.Accept("GRANTS", "GRANT"):
		return p.showGrants()
	case p.Accept("TABLES", "ALL TABLES"):
		return showDatasets("SHOW TABLES", p.container(), "")
	case p.Accept("VIEWS"):
		return showDatasets("SHOW VIEWS", p.container(), store.PlainView)
	case p.Accept("CATALOGS"):
		return showObjects("SHOW CATALOGS", store.CatalogClass, "")
	case p.Accept("SCHEMAS", "DATABASES"):
		return showObjects("SHOW SCHEMAS", store.SchemaClass, p.prefix())
	case p.Accept("FUNCTIONS"):
		return showObjects("SHOW FUNCTIONS", store.FunctionClass, p.container())
	}
	p.Unexpected("CATALOGS, SCHEMAS, TABLES, VIEWS, FUNCTIONS or GRANTS")
	return nil
}

// prefix reads an optional IN name, and returns how the names inside it start.
func (p parser) prefix() string {
	if !p.Accept("IN", "FROM") {
		return ""
	}
	return strings.ToLower(strings.Join(p.nameParts(), ".")) + "."
}

// container is like prefix, and takes a single name for a schema of the default catalog.
func (p parser) container() string {
	prefix := p.prefix()
	if strings.Count(prefix, ".") == 1 && p.path.Catalog != "" {
		return strings.ToLower(p.path.Catalog) + "." + prefix
	}
	return prefix
}

func showDatasets(tag, prefix string, only store.DatasetKind) *command {
	return &command{tag: tag, columns: texts("name", "type", "comment"),
		list: func(ctx context.Context, _ *Service, judge *access.Judge) (rows [][]any, err error) {
			datasets, err := guard.Visible(ctx, judge, access.Browse)
			for _, dataset := range datasets {
				if strings.HasPrefix(dataset.Name, prefix) && (only == "" || only == dataset.Kind) {
					rows = append(rows, []any{dataset.Name, dataset.Kind, dataset.Comment})
				}
			}
			return rows, err
		}}
}

// showObjects lists those that the caller has a privilege on, or sees something in.
func showObjects(tag string, class store.Class, prefix string) *command {
	return &command{tag: tag, columns: texts("name", "comment"),
		list: func(ctx context.Context, _ *Service, judge *access.Judge) (rows [][]any, err error) {
			datasets, err := guard.Visible(ctx, judge, access.Browse)
			if err != nil {
				return nil, err
			}
			objects, err := judge.Catalog.Objects(ctx, class)
			if err != nil {
				return nil, err
			}
			known, err := judge.Allows(ctx, access.Browse, access.Refs(objects)...)
			for i, object := range objects[:len(known)] {
				inside := func(d store.Dataset) bool { return strings.HasPrefix(d.Name, object.Name+".") }
				if strings.HasPrefix(object.Name, prefix) && (known[i] || slices.ContainsFunc(datasets, inside)) {
					rows = append(rows, []any{object.Name, object.Comment})
				}
			}
			return rows, err
		}}
}

// describe reads what follows DESCRIBE: [DETAIL | HISTORY | TABLE] name.
func (p parser) describe() *command {
	c, describe := &command{tag: "DESCRIBE", columns: texts("col_name", "data_type", "comment")}, describeColumns
	switch {
	case p.At("DETAIL .", "HISTORY ."):
	case p.Accept("DETAIL"):
		c.columns = slices.Concat(texts("name", "type", "owner", "comment", "format", "location"),
			typed("BIGINT", "version", "num_rows"), texts("pipeline", "row_filter", "column_masks", "view_definition"))
		describe = describeDetail
	case p.Accept("HISTORY"):
		c.columns = []Column{{"version", "BIGINT"}, {"timestamp", "TIMESTAMP WITH TIME ZONE"}, {"operation", "VARCHAR"}, {"num_rows", "BIGINT"}}
		describe = describeHistory
	default:
		p.Accept("TABLE")
	}
	ref := p.named(store.DatasetClass)
	c.list = func(ctx context.Context, s *Service, judge *access.Judge) ([][]any, error) {
		dataset, err := guard.Find(ctx, judge, access.Browse, ref.Name)
		if err != nil {
			return nil, err
		}
		return describe(ctx, s, judge, dataset)
	}
	return c
}

func describeColumns(_ context.Context, _ *Service, _ *access.Judge, dataset store.Readable) (rows [][]any, _ error) {
	for _, column := range guard.Columns(dataset) {
		rows = append(rows, []any{column.Name, column.Type.String(), column.Comment})
	}
	return rows, nil
}

// describeDetail tells only owners where the files are, how many rows they
// hold, and how the dataset is made and protected.
func describeDetail(ctx context.Context, s *Service, judge *access.Judge, dataset store.Readable) ([][]any, error) {
	owner, err := judge.Catalog.Identity(ctx, dataset.OwnerID)
	if err != nil {
		return nil, err
	}
	var format, location, version, count, pipeline, filter, masks, definition any
	row := func() [][]any {
		return [][]any{{dataset.Name, dataset.Kind, owner.Name, dataset.Comment, format, location, version, count, pipeline, filter, masks, definition}}
	}
	if owns, err := judge.Decide(ctx, access.Own, dataset.Ref()); !owns.Allowed {
		return row(), err
	}
	if dataset.View != nil {
		definition = dataset.View.SQL
	} else if table := dataset.Table; table.ID != 0 {
		format, location, version, count = "delta", s.config.Lake.Location(table), table.Version, table.Rows
	}
	if dataset.PipelineID != 0 {
		found, err := judge.Catalog.PipelineByID(ctx, dataset.PipelineID)
		if err != nil {
			return nil, err
		}
		pipeline = found.Name
	}
	filter, masks = spellPolicies(dataset.Policies)
	return row(), nil
}

func spellPolicies(policies []store.Policy) (filter, masks any) {
	var each []string
	for _, policy := range policies {
		text := cmp.Or(policy.Expression, "a function that was dropped")
		if policy.Function != nil {
			text = policy.FunctionName + "(" + strings.Join(policy.Arguments, ", ") + ")"
		}
		if policy.Column == "" {
			filter = text
		} else {
			each = append(each, policy.Column+": "+text)
			masks = strings.Join(each, "; ")
		}
	}
	return filter, masks
}

func describeHistory(ctx context.Context, _ *Service, judge *access.Judge, dataset store.Readable) (rows [][]any, err error) {
	if err := guard.RequireOwnTable(ctx, judge, dataset.Dataset); err != nil {
		return nil, err
	}
	history, err := judge.Catalog.History(ctx, dataset.Dataset, maxHistoryRows)
	for _, v := range history {
		rows = append(rows, []any{v.Version, v.CommittedAt.UTC().Format(time.DateTime + ".999999-07"), v.Operation, v.Rows})
	}
	return rows, err
}
