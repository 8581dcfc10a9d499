package engine

import (
	"context"
	"fmt"
	"strings"

	"sluice/internal/cdc"
	"sluice/internal/duck"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/stateful"
	"sluice/internal/store"
)

// writeWithState is write for a program that has operators.
func (x *execution) writeWithState(ctx context.Context) error {
	state, step := x.program.State, x.newStateStep()
	output := state.Stages[len(state.Stages)-1]
	if err := x.runStages(ctx, state.Stages[:len(state.Stages)-1], step); err != nil {
		return err
	}
	if step.Feeds(output.Query) || step.Edited || step.Reset {
		rows, err := x.check(ctx, output, output.Over(step.Relations))
		if err != nil {
			return err
		}
		if state.Complete {
			err = x.update(ctx, step, rows, output.Columns)
		} else {
			err = x.output(ctx, rows)
		}
		if err != nil {
			return err
		}
	}
	x.counters.Late = step.Late
	for _, stage := range state.Stages {
		if stage.Operator == nil {
			continue
		}
		if err := stage.Operator.Save(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) newStateStep() *stateful.Step {
	step := &stateful.Step{
		Draft: x.lane.step, Target: x.target.draft, Flow: x.Name, Clock: planner.Clock,
		Relations: x.relations(), Changed: map[string]bool{},
		Before: stateful.Never, After: stateful.Never, Quarantine: x.quarantineLate,
		Edited: x.checkpoint.Fingerprint != x.Fingerprint, Reset: x.Kind == planner.Recompute && !x.refresh.incremental,
		Brief: !x.pass.continuous, Limits: x.program.State.Limits,
	}
	for i, slice := range x.slices {
		step.Changed[x.Inputs[i].Relation] = slice.Query != ""
	}
	if earlier := x.checkpoint.EventTime; earlier != nil && len(x.program.State.Watermarks) > 0 {
		step.Before, step.After = earlier.Watermark, earlier.Watermark
	}
	return step
}

// runStages moves the watermark when it comes to the first operator.
func (x *execution) runStages(ctx context.Context, stages []*planner.Stage, step *stateful.Step) (err error) {
	for _, stage := range stages {
		name := stage.Relation
		if stage.Operator == nil {
			step.Changed[name] = step.Feeds(stage.Query)
			step.Relations[name], err = x.check(ctx, stage, stage.Over(step.Relations))
		} else if err = x.ready(ctx, stage.Operator, step); err == nil {
			step.Relations[name], step.Changed[name], err = stage.Operator.Run(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) ready(ctx context.Context, operator stateful.Operator, step *stateful.Step) error {
	if x.eventTime == nil && len(x.program.State.Watermarks) > 0 {
		if err := x.observe(ctx, step); err != nil {
			return err
		}
	}
	for _, table := range operator.Tables() {
		if err := table.Open(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// update makes the target the complete result.
func (x *execution) update(ctx context.Context, step *stateful.Step, rows string, columns schema.Columns) (err error) {
	keyed, target := x.program.State.Keyed, x.target.draft
	if keyed == nil || step.Reset || target.Rows > 0 && target.Columns.Index(stateful.GroupColumn) < 0 {
		x.counters.Written, err = target.Replace(ctx, rows, columns)
		return err
	}
	var changed store.Counters
	changed, err = cdc.Overwrite(ctx, x.lane.step, target, columns, stateful.GroupColumn, keyed.ChangedGroups(step), rows)
	x.counters = x.counters.Plus(changed)
	return err
}

func (x *execution) quarantineLate(ctx context.Context, rows string) (int64, error) {
	before := x.counters.Quarantined
	err := x.quarantine(ctx, fmt.Sprintf("SELECT reason, %s AS origin, NULL AS line, record FROM (%s)", duck.String(strings.ToValidUTF8(x.origin, "?")), rows))
	return x.counters.Quarantined - before, err
}
