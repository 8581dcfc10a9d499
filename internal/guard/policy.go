package guard

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// applyPolicies puts a dataset's row filter and masks over its rows. Each is a
// layer of its own, since each has its own author. The layers carry the columns
// under names of ours, so that a policy sees only its parameters and every mask
// sees the values from before any mask.
func (b *binder) applyPolicies(ctx context.Context, dataset store.Readable, rows relation) (relation, error) {
	if len(dataset.Policies) == 0 {
		return rows, nil
	}
	b.Filtered, b.Hides = true, true
	columns := rows.columns
	var carried, renamed, shown []string
	for i, column := range columns {
		carried = append(carried, original(i))
		renamed = append(renamed, column.Quoted()+" AS "+original(i))
		shown = append(shown, original(i)+" AS "+column.Quoted())
	}
	rows = b.add(View{SQL: "SELECT " + strings.Join(renamed, ", ") + " FROM " + rows.view}, columns)
	for _, policy := range dataset.Policies {
		subject, selected, condition := "the row filter of "+dataset.Name, strings.Join(carried, ", "), ""
		input, expression, err := policyInput(policy, columns, rows.view)
		if masked := columns.Index(policy.Column); policy.Column == "" {
			condition = " WHERE " + expression
		} else if subject = "the mask of " + dataset.Name + "." + policy.Column; masked < 0 {
			err = missingColumn(policy.Column)
		} else {
			name := original(masked) + "_masked"
			selected += ", " + cast(expression, columns[masked].Type.DuckDB(), name)
			carried, shown[masked] = append(carried, name), name+" AS "+columns[masked].Quoted()
		}
		if err != nil {
			subject, _ = b.forOwner(ctx, dataset.Dataset, subject) // on failure, less is told
			return relation{}, broken(subject, err)
		}
		by := author{policy.AuthorID, dataset.Ref()}
		if policy.Function != nil {
			by.of = store.FunctionClass.Named(policy.FunctionName)
		}
		view, err := b.stored(ctx, dataset.Dataset, subject, "SELECT "+selected+" FROM "+input+condition, by, scope{input: rows.view})
		if err != nil {
			return relation{}, err
		}
		rows = b.add(view, columns)
	}
	return b.add(View{SQL: "SELECT " + strings.Join(shown, ", ") + " FROM " + rows.view, Secure: true}, columns), nil
}

func original(column int) string { return schema.InternalPrefix + "column_" + strconv.Itoa(column) }

// policyInput returns a FROM item that adds a policy's parameters to the rows of
// a view, and the policy's expression over those.
func policyInput(policy store.Policy, columns schema.Columns, view string) (input, expression string, err error) {
	selected := []string{"*"}
	if policy.Function == nil && policy.Expression == "" {
		return "", "", fault.Userf("its function was dropped: set another, or drop it, with ALTER TABLE")
	} else if policy.Function == nil {
		for i, column := range columns {
			selected = append(selected, original(i)+" AS "+column.Quoted())
		}
		return fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(selected, ", "), view), "(" + policy.Expression + "\n)", nil
	}
	if takes := len(policy.Function.Parameters); takes != len(policy.Arguments) {
		return "", "", fault.Userf("%s takes %d arguments but is given %d", policy.FunctionName, takes, len(policy.Arguments))
	}
	for i, parameter := range policy.Function.Parameters {
		column := columns.Index(policy.Arguments[i])
		if column < 0 {
			return "", "", missingColumn(policy.Arguments[i])
		}
		selected = append(selected, cast(original(column), parameter.Type, schema.QuoteName(parameter.Name)))
	}
	input, expression = functionParts(policy.FunctionName, *policy.Function, strings.Join(selected, ", ")+" FROM "+view)
	return input, expression, nil
}

// functionParts spells a function's body over a query that gives its parameters.
// The body can qualify them with the function's name.
func functionParts(name string, function store.Function, parameters string) (input, expression string) {
	alias := schema.QuoteName(name[strings.LastIndexByte(name, '.')+1:])
	return "(SELECT " + parameters + ") AS " + alias, "CAST((" + function.Body + "\n) AS " + function.Returns + ")"
}

// TrialQuery is a query that binds only if a function's body does.
func TrialQuery(name string, function store.Function) string {
	parameters := []string{"NULL AS " + original(0)}
	for _, parameter := range function.Parameters {
		parameters = append(parameters, cast("NULL", parameter.Type, schema.QuoteName(parameter.Name)))
	}
	input, expression := functionParts(name, function, strings.Join(parameters, ", "))
	// WHERE refuses aggregates and windows, which would mix rows.
	return "SELECT 1 FROM " + input + " WHERE " + expression + " IS NULL"
}

func missingColumn(name string) error { return fault.Userf("there is no column %s", name) }
