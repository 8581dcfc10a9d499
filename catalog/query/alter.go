package query

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// comment reads what follows COMMENT ON: object IS 'text', or IS NULL.
func (p parser) comment() *command {
	if p.At("COLUMN") {
		p.Failf(fault.Position{}, "a column's comment comes from its pipeline: write (name COMMENT '...') after the table's name there, and run it")
	}
	ref := p.object()
	p.Expect("IS")
	var text string
	if !p.Accept("NULL") {
		text = p.Text("a comment")
	}
	return &command{tag: "COMMENT", change: func(ctx context.Context, judge *access.Judge) error {
		object, err := judge.Managed(ctx, ref)
		if err != nil {
			return err
		}
		judge.Record(ctx, "COMMENT", ref, "")
		return judge.Catalog.SetComment(ctx, object.ID, text)
	}}
}

// alter reads what follows ALTER.
func (p parser) alter() *command {
	ref := p.object()
	if p.Accept("OWNER TO", "SET OWNER TO") {
		owner := p.word("a user or group")
		return &command{tag: "ALTER", change: func(ctx context.Context, judge *access.Judge) error {
			return judge.SetOwner(ctx, ref, owner)
		}}
	}
	change := policyChange{dataset: ref}
	switch {
	case ref.Class != store.DatasetClass:
		p.Unexpected("OWNER TO")
	case p.Accept("DROP ROW FILTER"):
	case p.Accept("SET ROW FILTER"):
		change.function = p.named(store.FunctionClass)
		p.Expect("ON")
		change.arguments = p.columnList()
	case p.Accept("ALTER COLUMN", "ALTER"):
		change.column = p.Name("a column").Text
		if p.Accept("DROP MASK") {
			break
		}
		p.Expect("SET MASK")
		change.function, change.arguments = p.named(store.FunctionClass), []string{change.column}
		if p.Accept("USING COLUMNS") {
			change.arguments = append(change.arguments, p.columnList()...)
		}
	default:
		p.Unexpected("OWNER TO, SET ROW FILTER, DROP ROW FILTER or ALTER COLUMN")
	}
	return &command{tag: "ALTER", change: change.apply}
}

func (p parser) columnList() (names []string) {
	p.Expect("(")
	if !p.At(")") {
		p.List(func() { names = append(names, p.Name("a column").Text) })
	}
	p.Expect(")")
	return names
}

// policyChange sets or, with no function, drops a column's mask or, with no
// column, the row filter.
type policyChange struct {
	dataset, function store.Ref
	column            string
	arguments         []string
}

func (c policyChange) apply(ctx context.Context, judge *access.Judge) error {
	dataset, err := guard.Find(ctx, judge, access.Manage, c.dataset.Name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(dataset.Policies, func(p store.Policy) bool { return p.Expression != "" && strings.EqualFold(p.Column, c.column) }) {
		return fault.Userf("the pipeline of %s declares this row filter or mask: change its SQL and deploy", dataset.Name)
	}
	what := "MASK"
	if c.column == "" {
		what = "ROW FILTER"
	}
	if c.function.Name == "" {
		judge.Record(ctx, "DROP "+what, c.dataset, "")
		return judge.Catalog.DropPolicy(ctx, dataset.ID, c.column)
	}
	functionID, err := c.checkFunction(ctx, judge, dataset)
	if err != nil {
		return err
	}
	judge.Record(ctx, "SET "+what, c.dataset, "")
	return judge.Catalog.SetPolicy(ctx, dataset.ID, c.column, functionID, c.arguments)
}

// checkFunction catches now the mistakes that would otherwise deny every reader.
func (c policyChange) checkFunction(ctx context.Context, judge *access.Judge, dataset store.Readable) (int64, error) {
	if err := judge.Require(ctx, access.Execute, c.function); err != nil {
		return 0, err
	}
	object, err := judge.Catalog.Object(ctx, c.function.Class, c.function.Name)
	if err != nil {
		return 0, err
	}
	function, err := judge.Catalog.Function(ctx, object.ID)
	switch {
	case err != nil:
		return 0, err
	case len(function.Parameters) != len(c.arguments):
		return 0, fault.Userf("%s takes %d arguments but is given %d", c.function, len(function.Parameters), len(c.arguments))
	case c.column == "" && !strings.HasPrefix(strings.ToUpper(function.Returns), "BOOL"):
		return 0, fault.Userf("a row filter returns BOOLEAN, but %s returns %s", c.function, function.Returns)
	}
	// A table that has no columns yet can be protected before its first load.
	columns := guard.Columns(dataset)
	for _, name := range c.arguments {
		if len(columns) > 0 && columns.Index(name) < 0 {
			return 0, fault.Userf("%s has no column %s%s", dataset.Name, name, fault.Suggest(name, columns.Names()))
		}
	}
	return object.ID, nil
}
