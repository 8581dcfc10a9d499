package sparksql

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltree"
)

const describeFunction = `SELECT bool_or(function_type = 'aggregate'), bool_or(stability = 'CONSISTENT_WITHIN_QUERY') IS TRUE
FROM duckdb_functions() WHERE function_name = $1 AND function_type IN ('scalar', 'macro', 'aggregate')`

// duckDBFunction translates duckdb.f(...), whose type DuckDB's binder gives.
func (s *scope) duckDBFunction(n *sqltree.Node, call *respell.Call) builtin.Value {
	name, at := call.Name[1], call.Position
	var isAggregate sql.NullBool
	var readsClock bool
	if err := s.DB.QueryRowContext(s.ctx, describeFunction, name).Scan(&isAggregate, &readsClock); err != nil {
		s.reportOutside(at, fmt.Errorf("look up function %s: %w", name, err))
		return builtin.Value{}
	}
	if !isAggregate.Valid {
		return s.fail(at, "DuckDB has no scalar or aggregate function %s", name)
	}
	kind := builtin.Scalar
	if isAggregate.Bool {
		kind = builtin.Aggregate
	}
	if readsClock {
		s.env.ClockReads++
	}
	args, modifiers := s.callParts(n, call, n.Arguments(), kind)
	if !allValid(args) {
		return builtin.Value{}
	}
	t, err := s.duckDBType(name, args)
	if err != nil {
		s.reportOutside(at, err)
		return builtin.Value{}
	}
	spelled := "CAST(" + modifiers.Spell(schema.QuoteName(name), builtin.Join(args), "") + " AS " + t.DuckDB() + ")"
	return builtin.Value{SQL: spelled, Type: t, Name: defaultName("duckdb."+name, args, builtin.Value{})}
}

func (s *scope) duckDBType(name string, args []builtin.Value) (schema.Type, error) {
	columns := schema.Columns{{Name: "row", Type: schema.Of(schema.Integer)}}
	samples := slices.Clone(args)
	for i, arg := range args {
		if arg.Lambda != nil {
			return schema.Type{}, fault.Userf("duckdb.%s cannot take a lambda: use Spark's higher-order functions", name)
		}
		if _, isLiteral := arg.Literal(); !isLiteral {
			columns = append(columns, schema.Column{Name: fmt.Sprintf("argument%d", i+1), Type: arg.Type})
			samples[i].SQL = columns[len(columns)-1].Quoted()
		}
	}
	described, err := duck.Describe(s.ctx, s.DB, "SELECT "+schema.QuoteName(name)+"("+builtin.Join(samples)+") FROM ("+columns.EmptyQuery()+")")
	switch {
	case fault.ClassOf(err) == fault.User:
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return schema.Type{}, fault.Userf("duckdb.%s: %s", name, cause)
	case err != nil:
		return schema.Type{}, err
	case described[0].Type.Kind == schema.Interval:
		return schema.Type{}, fault.Userf("duckdb.%s gives one of DuckDB's intervals, which Spark SQL has no type for", name)
	}
	return described[0].Type, nil
}
