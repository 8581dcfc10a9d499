package planner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
	"sluice/internal/sqltree"
)

// translatePolicies spells a dataset's row filter and masks for the catalog. It
// goes by their functions' parameter types, so that they are in force from the
// deploy on, before the dataset has a column or a row.
func (b *builder) translatePolicies(ctx context.Context, dataset *Dataset) {
	translate := func(policy lakeflow.Policy, masked ...string) (string, schema.Type) {
		sql, result, err := b.policy(ctx, policy.Function, append(masked, policy.Columns...))
		b.findings.Add(policy.Function.Position, err)
		return sql, result
	}
	if policy := dataset.Declared.RowFilter; policy != nil {
		var result schema.Type
		if dataset.rowFilter, result = translate(*policy); result.Kind != "" && result.Kind != schema.Boolean {
			b.findings.Addf(policy.Function.Position, "a row filter must return BOOLEAN, not %s", result)
		}
	}
	dataset.masks = map[string]string{}
	for _, column := range slices.Sorted(maps.Keys(dataset.Declared.Masks)) {
		dataset.masks[column], _ = translate(dataset.Declared.Masks[column], column)
	}
}

func (b *builder) policy(ctx context.Context, name lakeflow.Name, columns []string) (string, schema.Type, error) {
	short := name.Parts[len(name.Parts)-1]
	i := slices.IndexFunc(b.functions, func(f *lakeflow.Function) bool { return f.Name.Parts[len(f.Name.Parts)-1] == short })
	if i < 0 {
		return "", schema.Type{}, fault.Userf("this pipeline creates no function %s; set one from the catalog with ALTER TABLE", short)
	}
	parameters := slices.Clone(b.functions[i].Parameters)
	if len(parameters) != len(columns) {
		return "", schema.Type{}, fault.Userf("%s takes %d arguments but is given %d", short, len(parameters), len(columns))
	}
	arguments := make([]string, len(columns))
	for i, column := range columns {
		parameters[i].Name, arguments[i] = column, quoted(column)
	}
	call, err := sqltoken.Lex(name.Position.File, quoted(short)+"("+strings.Join(arguments, ", ")+")")
	if err != nil {
		return "", schema.Type{}, err
	}
	for i := range call {
		call[i].Position = name.Position
	}
	translator := sparksql.Translator{DB: b.db, TimeZone: b.TimeZone, Functions: b.functions}
	sql, result, err := translator.Expression(ctx, call, parameters)
	if err != nil {
		return "", schema.Type{}, err
	}
	sql, err = b.castColumns(ctx, sql, parameters)
	return sql, result, err
}

func quoted(name string) string {
	return sqltoken.Token{Kind: sqltoken.QuotedName, Text: name}.String()
}

// castColumns makes an expression read each of the columns as its given type.
func (b *builder) castColumns(ctx context.Context, expression string, columns schema.Columns) (string, error) {
	tree, err := sqltree.Parse(ctx, b.db, "SELECT "+expression)
	if err != nil {
		return "", err
	}
	if err := guard.Check(tree, guard.IdentityFunctions...); err != nil {
		return "", err
	}
	for _, node := range slices.Collect(tree.Walk()) {
		if node.Class() != "COLUMN_REF" {
			continue
		}
		if i := columns.Index(strings.Join(node.Name(), ".")); i >= 0 {
			cast, err := sqltree.ParseExpression(ctx, b.db, "CAST("+columns[i].Quoted()+" AS "+columns[i].Type.DuckDB()+")")
			if err != nil {
				return "", err
			}
			node.Replace(cast)
		}
	}
	sql, err := sqltree.Render(ctx, b.db, tree)
	return strings.TrimPrefix(sql, "SELECT "), err
}
