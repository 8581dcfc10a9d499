package stateful

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

// load returns a query for the log's rows under the table's present columns, or says
// why they cannot be had. It never leaves out what has been kept.
func (t *Table) load(ctx context.Context, s *Step) (string, error) {
	wanted, logged := t.stored(), t.logged(s)
	// A column that is new in the input takes no other's place.
	grown := !slices.ContainsFunc(logged, func(c schema.Column) bool { return wanted.Index(c.Name) < 0 })
	values := make([]string, len(wanted))
	for place, column := range wanted {
		switch i := logged.Index(column.Name); {
		case i < 0 && t.followsInput && grown:
			values[place] = "NULL AS " + column.Quoted()
		case i < 0:
			return "", fault.Userf("what it has kept for %s no longer suits its input: rebuild the table with --full-refresh", t.holds)
		case !widens(logged[i].Type, column.Type):
			return "", fault.Userf("it has kept a %s for %s, and now needs a %s: undo the change, or rebuild the table with --full-refresh", logged[i].Type, t.holds, column.Type)
		default:
			values[place] = t.log.Columns[i].Quoted() + " AS " + column.Quoted()
		}
	}
	scan, err := t.log.ScanAll(ctx)
	return "SELECT " + strings.Join(values, ", ") + " FROM (" + scan + ")", err
}

// logged gives the log's columns their present names. A release that spells a function
// anew renames what is computed with it, but the same query keeps the same things in the
// same order. The step then writes the log anew, under the new names.
func (t *Table) logged(s *Step) schema.Columns {
	logged := slices.Clone(t.log.Columns)
	if s.Edited || len(logged) != len(t.columns) {
		return logged
	}
	for i, column := range t.columns {
		if slices.Contains(t.computed, column.Name) && t.log.Columns.Index(column.Name) < 0 && t.columns.Index(logged[i].Name) < 0 {
			logged[i].Name = column.Name
		}
	}
	return logged
}

// widens allows for a sum of whole numbers, which is kept as a decimal, whose column
// has become a DOUBLE.
func widens(from, to schema.Type) bool {
	return from.FitsIn(to) || from.Equal(schema.DecimalOf(38, 0)) && to.Kind == schema.Double
}
