package planner

import (
	"context"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
)

// Check is a rule that each of a stage's rows must pass.
type Check struct {
	Name    string
	Dataset string
	Action  lakeflow.Action
	// Passes is a DuckDB condition that is never NULL.
	Passes string
	// Implicit checks are Sluice's own, and are not counted as expectations.
	Implicit bool
}

// expect adds a dataset's expectations to the last stage.
func (b *binder) expect(ctx context.Context, dataset string, expectations []lakeflow.Expectation) error {
	var findings fault.Findings
	for _, expectation := range expectations {
		passes, err := b.condition(ctx, expectation.Condition)
		findings.Add(expectation.Position, err)
		b.check(Check{Name: expectation.Name, Dataset: dataset, Action: expectation.Action, Passes: passes})
	}
	return findings.Err()
}

// requireValues enforces the target's NOT NULL columns.
func (b *binder) requireValues() {
	for _, column := range b.flow.Target.Declared.Columns {
		if column.NotNull && b.program.Output().Columns.Index(column.Name) >= 0 {
			b.check(Check{
				Name: column.Name + " NOT NULL", Dataset: b.plan.Short(b.flow.Target.Name),
				Action: lakeflow.Fail, Passes: column.Quoted() + " IS NOT NULL", Implicit: true,
			})
		}
	}
}

func (b *binder) check(check Check) {
	// A delete carries no values to judge, and dropping it would leave its row behind.
	if spec := b.program.CDC; spec != nil {
		check.Passes += " OR " + spec.DeleteWhen + " OR " + spec.TruncateWhen
	}
	stage := b.program.Output()
	stage.Checks = append(stage.Checks, check)
}
