package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Plan says what deploying a pipeline would do to each of its datasets, and changes
// nothing. It needs the rights that Deploy does, and also returns the check's warnings.
func (e *Engine) Plan(ctx context.Context, request DeployRequest) ([]planner.Change, fault.Findings, error) {
	if request.Bundle.IsJob() {
		return nil, nil, fault.Userf("a job has no tables: plan each of its pipelines")
	}
	d := &deployment{Engine: e, request: request, deployer: store.Principal{ID: request.Deployer}}
	if _, err := d.begin(ctx); err != nil {
		return nil, nil, err
	}
	var changes []planner.Change
	err := d.checkPipeline(ctx, func(c *comparison) (err error) {
		changes, err = c.changes(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	// Only the catalog knows whether a name is taken by something else.
	rehearsed := errors.New("rehearsed")
	d.Bundle, d.Renew = json.RawMessage("{}"), true
	err = e.Store.Transact(ctx, func(q store.Queries) error {
		if _, err := q.Deploy(ctx, d.Deployment); err != nil {
			return err
		}
		return rehearsed
	})
	if !errors.Is(err, rehearsed) {
		return nil, nil, err
	}
	return changes, d.warnings, nil
}

// changes adds, to what the text of the two definitions says, what the tables do.
func (c *comparison) changes(ctx context.Context) ([]planner.Change, error) {
	deployed, err := c.deployedPlan(ctx)
	if err != nil {
		return nil, err
	}
	changes := c.plan.Changes(deployed)
	for i, dataset := range c.plan.Datasets {
		change := &changes[i]
		if _, exists := c.existing[dataset]; !exists {
			change.Action, change.Reasons = planner.Create, nil
			continue
		}
		if change.Action == planner.Create {
			change.Reasons = []string{"it carries on from the table of that name"}
		}
		if len(change.Reasons) > 0 && c.unbound[dataset] {
			change.Reasons = append(change.Reasons, "its columns can be checked only when it runs")
		}
		if change.Reasons = append(change.Reasons, columnChanges(c.existing[dataset], c.columns[dataset])...); len(change.Reasons) > 0 {
			change.Action = planner.InPlace
		}
	}
	c.markRebuilds(changes)
	return changes, c.addDownstream(ctx, changes)
}

// addDownstream names the pipeline's own datasets after each that changes, and then
// those of other pipelines that read any of them, as far as the deployer may know.
func (c *comparison) addDownstream(ctx context.Context, changes []planner.Change) error {
	others, err := c.Store.Datasets(ctx)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(d store.Dataset) bool { return d.PipelineID == c.stored.ID || !reads(d, c.plan.Datasets) })
	refs := make([]store.Ref, len(others))
	for i, other := range others {
		refs[i] = other.Ref()
	}
	visible, err := c.Access.Allows(ctx, c.deployer, access.Browse, refs...)
	if err != nil {
		return err
	}
	for i, dataset := range c.plan.Datasets {
		change := &changes[i]
		if change.Action != planner.InPlace && change.Action != planner.Rebuild {
			continue
		}
		reached := c.plan.Downstream([]*planner.Dataset{dataset})
		for _, own := range reached[1:] {
			change.Downstream = append(change.Downstream, c.plan.Short(own.Name))
		}
		for j, other := range others {
			if visible[j] && reads(other, reached) {
				change.Elsewhere = append(change.Elsewhere, other.Name)
			}
		}
	}
	return nil
}

func reads(reader store.Dataset, datasets []*planner.Dataset) bool {
	return slices.ContainsFunc(reader.Lineage, func(from store.Derivation) bool {
		return slices.ContainsFunc(datasets, func(d *planner.Dataset) bool { return d.Name == from.Input })
	})
}

// markRebuilds takes changes in the order of the plan's datasets.
func (c *comparison) markRebuilds(changes []planner.Change) {
	for i, cause := range c.plan.Datasets {
		if c.conflicts[cause] == "" {
			continue
		}
		changes[i].Action, changes[i].Reasons = planner.Rebuild, []string{c.conflicts[cause]}
		for _, dataset := range c.plan.Downstream([]*planner.Dataset{cause}) {
			change := &changes[slices.Index(c.plan.Datasets, dataset)]
			if change.Action != planner.Rebuild && change.Action != planner.Create && dataset.Kind != store.PlainView && dataset.Sink == nil {
				change.Action, change.Reasons = planner.Rebuild, []string{"it is downstream of " + changes[i].Name}
			}
		}
	}
}

// deployedPlan is as much of the deployed definition as can be planned.
func (c *comparison) deployedPlan(ctx context.Context) (*planner.Plan, error) {
	pipeline := c.stored
	if pipeline.ID == 0 {
		return &planner.Plan{}, nil
	}
	bundle, err := project.Decode(pipeline.Name, pipeline.Bundle)
	if err != nil {
		return nil, err
	}
	if plan, _ := planner.Build(ctx, c.dry.db, bundle, pipeline.Settings); plan != nil { // it may need a run's settings to be whole
		return plan, nil
	}
	return &planner.Plan{}, nil
}

func columnChanges(before, after schema.Columns) (changes []string) {
	if len(before) == 0 {
		return nil
	}
	for _, column := range after.Visible() {
		if i := before.Index(column.Name); i < 0 {
			changes = append(changes, "column "+column.Name+" is added")
		} else if !before[i].Type.Equal(column.Type) {
			changes = append(changes, fmt.Sprintf("column %s goes from %s to %s", column.Name, before[i].Type, column.Type))
		}
	}
	return changes
}
