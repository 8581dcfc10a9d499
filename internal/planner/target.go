package planner

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// target fits the query's rows to the flow's target.
func (b *binder) target(ctx context.Context, existing schema.Columns) (err error) {
	target := b.flow.Target
	switch b.flow.Kind {
	case Merge:
		err = b.merge(ctx)
	case Append, AppendOnce:
		_, err = b.conform(ctx, target.Declared, existing.Visible())
	default:
		_, err = b.conform(ctx, target.Declared, nil)
	}
	if err != nil {
		return err
	}
	var findings fault.Findings
	findings.Add(target.Position, b.expect(ctx, b.plan.Short(target.Name), target.Declared.Expectations))
	findings.Add(b.flow.Position, checkColumns(target, b.program.TargetColumns().Visible()))
	b.requireValues()
	if target.Sink != nil {
		findings.Add(target.Position, target.Sink.Kind.Check(target.Sink.Options, b.plan.File, b.program.TargetColumns()))
	}
	return findings.Err()
}

// conform gives the last stage a dataset's declared names, types and comments.
// Columns that only other flows fill are NULL, so that expectations can name them.
func (b *binder) conform(ctx context.Context, declared *lakeflow.Dataset, existing schema.Columns) (*Stage, error) {
	last := b.program.Output()
	for i, column := range last.Columns {
		if last.Columns.Index(column.Name) < i {
			return nil, fault.Userf("the query gives two columns named %s: rename one with AS", column.Name)
		}
	}
	columns, values, err := b.declaredColumns(ctx, declared.Columns, last.Columns)
	if err != nil {
		return nil, err
	}
	for _, column := range existing {
		if columns.Index(column.Name) < 0 && len(declared.Expectations) > 0 {
			columns, values = append(columns, column), append(values, nullOf(column.Type))
		}
	}
	if len(declared.Columns) == 0 && len(columns) == len(last.Columns) {
		return last, nil
	}
	for i, column := range columns {
		values[i] += " AS " + column.Quoted()
	}
	stage := b.add("SELECT "+strings.Join(values, ", ")+" FROM "+last.Relation, columns, last.Relation)
	if len(declared.Generated) == 0 {
		return stage, nil
	}
	return b.generate(ctx, declared.Generated, last.Columns)
}

// generate computes the generated columns, which are NULL so far, from the last stage's
// others. Given are the query's own columns.
func (b *binder) generate(ctx context.Context, generated map[string]sqltoken.Tokens, given schema.Columns) (*Stage, error) {
	last := b.program.Output()
	plain := slices.DeleteFunc(slices.Clone(last.Columns), func(c schema.Column) bool { return generated[c.Name] != nil })
	values := make([]string, len(last.Columns))
	for i, column := range last.Columns {
		expression := generated[column.Name]
		if expression == nil {
			values[i] = column.Quoted() + " AS " + column.Quoted()
			continue
		}
		if given.Index(column.Name) >= 0 {
			return nil, fault.At(expression[0].Position, "column %s is generated: leave it out of the query", column.Name)
		}
		sql, err := b.castTo(ctx, expression, column.Type, plain)
		if err != nil {
			return nil, err
		}
		values[i] = sql + " AS " + column.Quoted()
	}
	return b.add("SELECT "+strings.Join(values, ", ")+" FROM "+last.Relation, last.Columns, last.Relation), nil
}

func nullOf(t schema.Type) string { return "CAST(NULL AS " + t.DuckDB() + ")" }

// declaredColumns matches given columns to declared ones, by name if the names
// allow and otherwise by position. It returns each column with its expression.
func (b *binder) declaredColumns(ctx context.Context, declared, given schema.Columns) (schema.Columns, []string, error) {
	undeclared := slices.IndexFunc(given, func(c schema.Column) bool { return declared.Index(c.Name) < 0 })
	typed := slices.ContainsFunc(declared, func(c schema.Column) bool { return c.Type.Kind != "" })
	byPosition := undeclared >= 0 && len(declared) == len(given) && !typed
	switch {
	case undeclared < 0 || byPosition:
	case typed:
		name := given[undeclared].Name
		return nil, nil, fault.Userf("the query gives a column %s that is not among those declared%s", name, fault.Suggest(name, declared.Names()))
	default:
		declared = annotate(given, declared)
	}
	columns, values := slices.Clone(declared), make([]string, len(declared))
	for i, column := range columns {
		from := given.Index(column.Name)
		if byPosition {
			from = i
		}
		var err error
		switch {
		case from < 0 && column.Type.Kind == "":
			err = fault.Userf("the declared column %s has no type and is not in the query%s", column.Name, fault.Suggest(column.Name, given.Names()))
		case from < 0:
			values[i] = nullOf(column.Type)
		case column.Type.Kind == "":
			columns[i].Type, values[i] = given[from].Type, given[from].Quoted()
		default:
			values[i], err = b.cast(ctx, given[from], column.Type)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return columns, values, nil
}

// annotate is for a declaration that only comments on some of the columns.
func annotate(given, declared schema.Columns) schema.Columns {
	columns := make(schema.Columns, len(given))
	for i, column := range given {
		columns[i].Name = column.Name
	}
	for _, column := range declared {
		if i := columns.Index(column.Name); i >= 0 {
			columns[i] = column
		} else {
			columns = append(columns, column)
		}
	}
	return columns
}

// cast converts a column as Spark would.
func (b *binder) cast(ctx context.Context, from schema.Column, to schema.Type) (string, error) {
	if from.Type.FitsIn(to) {
		return "CAST(" + from.Quoted() + " AS " + to.DuckDB() + ")", nil
	}
	sql, err := b.castTo(ctx, sqltoken.Tokens{{Kind: sqltoken.QuotedName, Text: from.Name}}, to, schema.Columns{from})
	if err != nil {
		return "", fault.Userf("column %s is declared as %s, which its %s cannot become", from.Name, to, from.Type)
	}
	return sql, nil
}

// castTo translates CAST(expression AS type) over the columns.
func (b *binder) castTo(ctx context.Context, expression sqltoken.Tokens, to schema.Type, columns schema.Columns) (string, error) {
	around, err := sqltoken.Lex("", "CAST( AS "+to.String()+")")
	if err != nil {
		return "", err
	}
	for i := range around {
		around[i].Position = expression[0].Position
	}
	sql, _, err := b.expressionOver(ctx, slices.Concat(around[:2], expression, around[2:]), columns)
	return sql, err
}

// unsafeInDelta cannot be in a column's name at the protocol that we write.
const unsafeInDelta = " ,;{}()\n\t="

func checkColumns(target *Dataset, columns schema.Columns) error {
	if target.Kind == store.PlainView || target.Kind == store.Sink {
		return nil
	}
	_, anyName := target.Declared.Properties["delta.columnMapping.mode"]
	for _, column := range columns {
		if column.Type.Contains(schema.Interval) {
			return fault.Userf("column %s is an interval, which a Delta table cannot hold: store a number of seconds or days", column.Name)
		}
		if !anyName && strings.ContainsAny(column.Name, unsafeInDelta) {
			return fault.Userf("Delta does not allow the column name `%s`: rename it with AS, leaving out spaces and ,;{}()=", column.Name)
		}
	}
	return nil
}
