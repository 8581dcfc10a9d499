package planner

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/cdc"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/source/postgres"
	"sluice/internal/sparksql/builtin"
)

// merge binds the clauses of AUTO CDC to its source's columns.
func (b *binder) merge(ctx context.Context) error {
	clauses, given := b.flow.CDC, b.program.Output().Columns
	var findings fault.Findings
	pick := func(selection lakeflow.Selection, from schema.Columns) schema.Columns {
		return selectColumns(selection, from, &findings)
	}
	functions, err := builtin.NewEnv(b.plan.TimeZone, "")
	if err != nil {
		return err
	}
	spec := &cdc.Spec{History: clauses.History}
	spec.Order = func(column string) string {
		return functions.Sortable(builtin.Value{SQL: column, Type: spec.SequenceType, Atom: true}).SQL
	}
	spec.Sequence, spec.SequenceType, err = b.expression(ctx, clauses.Sequence)
	findings.Add(clauses.Position, err)
	spec.DeleteWhen, err = b.condition(ctx, clauses.DeleteWhen)
	findings.Add(clauses.Position, err)
	spec.TruncateWhen, err = b.condition(ctx, clauses.TruncateWhen)
	findings.Add(clauses.Position, err)
	spec.OthersTruncate = slices.ContainsFunc(b.flow.Target.Flows, func(f *Flow) bool {
		return f != b.flow && f.CDC != nil && len(f.CDC.TruncateWhen) > 0
	})
	if spec.SequenceType.Contains(schema.Map) {
		findings.Addf(clauses.Sequence[0].Position, "a map has no order, so it cannot be the sequence")
	}
	if clauses.History && len(clauses.TruncateWhen) > 0 {
		findings.Addf(clauses.TruncateWhen[0].Position, "APPLY AS TRUNCATE works only with SCD TYPE 1")
	}

	kept := pick(clauses.Columns, given)
	for _, key := range pick(lakeflow.Selection{Only: clauses.Keys}, given) {
		if kept.Index(key.Name) < 0 {
			findings.Addf(clauses.Position, "the key %s must be among the target's COLUMNS", key.Name)
		}
	}
	if len(findings) > 0 {
		return findings.Err()
	}
	if spec.Columns, spec.Values, err = b.declaredColumns(ctx, withoutHistory(b.flow.Target.Declared.Columns), kept); err != nil {
		return err
	}
	spec.Keys = pick(lakeflow.Selection{Only: clauses.Keys}, spec.Columns)
	spec.Tracked = pick(clauses.Tracked, spec.Columns)
	if clauses.IgnoreNulls != nil {
		spec.KeepOnNull = pick(*clauses.IgnoreNulls, spec.Columns)
	}
	// A Postgres row whose cursor is NULL has never been updated.
	spec.NullSequenceIsOldest = b.flow.MirrorsTable()

	b.program.CDC, b.program.Signature = spec, spec.Signature()
	last := b.program.Output()
	b.add("SELECT * FROM "+last.Relation, given, last.Relation).Checks = []Check{{
		Name: "AUTO CDC needs a key and a sequence", Action: lakeflow.Drop, Passes: "NOT (" + spec.Unusable() + ")", Implicit: true,
	}}
	return findings.Err()
}

// Storage spells what the AUTO CDC flows into one table must agree on, since they share
// its rows and its hidden tables. It is "" for other flows.
func (f *Flow) Storage() string {
	c := f.CDC
	if c == nil {
		return ""
	}
	keys := slices.SortedFunc(slices.Values(c.Keys), func(a, b lakeflow.ColumnName) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	kind := "SCD TYPE 1"
	if c.History {
		kind = "SCD TYPE 2"
	} else if c.IgnoreNulls != nil {
		kind += " with IGNORE NULL UPDATES"
	}
	return "KEYS (" + spellNames(keys) + ") and " + kind
}

// MirrorsTable reports whether the flow keeps a current copy of a Postgres table.
// It has no past that a rebuild could lose.
func (f *Flow) MirrorsTable() bool {
	return f.Kind == Merge && !f.CDC.History && slices.ContainsFunc(f.Inputs, func(in *Input) bool {
		return in.Stream && in.Source != nil && in.Source.Kind.Name == postgres.Kind.Name
	})
}

// withoutHistory leaves out the columns that SCD 2 fills by itself.
func withoutHistory(columns schema.Columns) schema.Columns {
	return slices.DeleteFunc(slices.Clone(columns), func(c schema.Column) bool {
		return strings.EqualFold(c.Name, cdc.StartColumn) || strings.EqualFold(c.Name, cdc.EndColumn)
	})
}

func selectColumns(selection lakeflow.Selection, from schema.Columns, findings *fault.Findings) schema.Columns {
	named := func(names []lakeflow.ColumnName) (columns schema.Columns) {
		for _, name := range names {
			if i := from.Index(name.Name); i < 0 {
				findings.Addf(name.Position, "there is no column %s%s", name.Name, fault.Suggest(name.Name, from.Names()))
			} else if columns.Index(name.Name) < 0 {
				columns = append(columns, from[i])
			}
		}
		return columns
	}
	if len(selection.Only) > 0 {
		return named(selection.Only)
	}
	except := named(selection.Except)
	return slices.DeleteFunc(slices.Clone(from), func(c schema.Column) bool { return except.Index(c.Name) >= 0 })
}
