package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/store"
)

// comparison holds a new definition against what the pipeline's tables have stored.
type comparison struct {
	*deployment
	dry  *dryRun
	plan *planner.Plan
	// seen are the shapes that the check found for outside inputs.
	seen map[*planner.Input]source.Shape

	past history
	// existing has the columns of each dataset that exists, and columns what they will be.
	existing, columns map[*planner.Dataset]schema.Columns
	// conflicts say why a dataset cannot take its new definition as it stands.
	conflicts map[*planner.Dataset]string
	// unbound datasets have a flow whose columns only running it will show.
	unbound map[*planner.Dataset]bool
	// leavesSource means that a rebuild would drop the rows of an earlier source.
	leavesSource bool
}

func (c *comparison) compare(ctx context.Context) error {
	c.conflicts, c.unbound = map[*planner.Dataset]string{}, map[*planner.Dataset]bool{}
	if err := c.load(ctx); err != nil || len(c.past) == 0 {
		return err
	}
	overridden := overriddenInputs(ctx, c.dry.db, c.plan, c.Settings, c.request.Overrides)
	for _, flow := range c.plan.Flows {
		if flow.Target == nil || flow.Kind == planner.DefineView || c.conflicts[flow.Target] != "" {
			continue
		}
		conflict := c.past.conflict(flow, overridden)
		c.leavesSource = c.leavesSource || c.past[flow.Target][flow.Name].otherSource(flow, overridden) != ""
		if conflict == "" {
			conflict = c.follow(ctx, flow)
		}
		if conflict != "" {
			c.conflicts[flow.Target], c.columns[flow.Target] = conflict, nil
		}
	}
	return ctx.Err()
}

func (c *comparison) load(ctx context.Context) (err error) {
	c.existing, c.columns = map[*planner.Dataset]schema.Columns{}, map[*planner.Dataset]schema.Columns{}
	generations := map[int64]*planner.Dataset{}
	for _, planned := range c.plan.Datasets {
		dataset, err := c.Store.Dataset(ctx, planned.Name)
		if errors.Is(err, store.ErrNotFound) || err == nil && dataset.Kind != planned.Kind {
			continue
		}
		var table store.Table
		if err == nil && dataset.TableID != 0 {
			table, err = c.Store.Table(ctx, dataset.TableID)
			generations[dataset.TableID] = planned
		}
		if err != nil {
			return err
		}
		c.existing[planned], c.columns[planned] = table.Columns, table.Columns
	}
	c.past, err = c.loadHistory(ctx, generations)
	return err
}

// follow works out the columns that a flow will give its target, or why it cannot.
func (c *comparison) follow(ctx context.Context, flow *planner.Flow) (conflict string) {
	before, ran := c.past[flow.Target][flow.Name]
	if ran && flow.Kind == planner.AppendOnce {
		return ""
	}
	program := c.plan.TryBind(ctx, c.dry.db, flow, c.columns, func(input *planner.Input) source.Shape { return c.shape(ctx, input, before) })
	edited := before.checkpoint.Fingerprint != flow.Fingerprint
	switch {
	case program == nil:
		c.unbound[flow.Target] = true
		return ""
	case flow.Kind == planner.Recompute:
		c.columns[flow.Target], _ = schema.Columns{}.Extended(program.TargetColumns()) // nothing can conflict
		return ""
	case before.checkpoint.misfit(flow, program) != "":
		return before.checkpoint.misfit(flow, program)
	case flow.Target.Sink != nil:
		return ""
	}
	columns, err := c.columns[flow.Target].Extended(program.TargetColumns())
	if misfit, ok := errors.AsType[*schema.MisfitError](err); ok {
		return misfit.Reason()
	}
	c.columns[flow.Target] = columns
	if !edited {
		return ""
	}
	return narrowing(before.Output.Visible(), program.TargetColumns())
}

// narrowing finds a column whose old rows may not fit the type that it is now given.
func narrowing(before, now schema.Columns) string {
	for _, column := range now {
		if i := before.Index(column.Name); i >= 0 && column.Type.Kind != schema.Void &&
			column.Type.FitsIn(before[i].Type) && !before[i].Type.FitsIn(column.Type) {
			return fmt.Sprintf("column %s narrows from %s to %s", column.Name, before[i].Type, column.Type)
		}
	}
	return ""
}

// shape prefers what a stream last gave to what the check saw: a stream of files keeps
// the types that it once inferred, and the check cannot reach most other sources.
func (c *comparison) shape(ctx context.Context, input *planner.Input, before pastFlow) source.Shape {
	seen, last := c.seen[input], before.Inputs[input.Key]
	switch {
	case input.Source == nil || last.Options == "" || !input.Stream && len(seen.Columns) > 0:
		return seen
	case last.Options == optionsDigest(input.Source):
		return last.Shape
	case input.Source.Path() != "" && len(seen.Columns) > 0:
		shape, _ := c.dry.resumedShape(ctx, input.Source, before.checkpoint.Positions[input.Key]) // unknown, if it fails
		return shape
	default:
		return seen
	}
}

// resumedShape is the shape of local files for a stream that carries on from a position.
func (d *dryRun) resumedShape(ctx context.Context, call *planner.Source, position json.RawMessage) (source.Shape, error) {
	env, err := d.env()
	if err != nil {
		return source.Shape{}, err
	}
	noLedger := func(context.Context, func(source.Entry)) error { return nil }
	stream, err := call.Kind.OpenStream(ctx, env, call.Options.Values, source.Start{Position: position, Ledger: noLedger, Bounded: true})
	if err != nil {
		return source.Shape{}, err
	}
	defer stream.Close()
	return stream.Shape(ctx)
}

// refuseConflicts lets a change that needs a rebuild in only for the full refresh that
// makes it.
func (c *comparison) refuseConflicts(ctx context.Context) error {
	if len(c.conflicts) == 0 {
		return nil
	}
	rebuilt, err := c.refreshed()
	if err != nil {
		return err
	}
	var lines, names []string
	for _, dataset := range c.plan.Datasets {
		if conflict := c.conflicts[dataset]; conflict != "" {
			names = append(names, c.plan.Short(dataset.Name))
			if !slices.Contains(rebuilt, dataset) {
				lines = append(lines, fmt.Sprintf("%s: %s needs a rebuild, because %s", dataset.Position, c.plan.Short(dataset.Name), conflict))
			}
		}
	}
	if len(lines) > 0 {
		return fault.Userf("nothing was deployed:\n%s\nUndo the change, or rebuild with all that is downstream: %s", strings.Join(lines, "\n"), c.command(names))
	}
	// A run that is open would take the change up, and keep the refresh from starting.
	runs, err := c.Store.Runs(ctx, c.stored.ID, 1)
	if len(runs) > 0 && runs[0].Continuous && !runs[0].State.Final() && !runs[0].Suspended {
		return fault.Userf("nothing was deployed: the rebuild cannot start while %s streams; first `sluice stop %[1]s`", c.Name)
	}
	return err
}

// command is the one that deploys the pipeline and rebuilds the tables.
func (c *comparison) command(tables []string) string {
	folder, kept := cmp.Or(c.request.Folder, "DIR"), fault.SetFlags(c.request.Settings)
	command := "sluice run " + folder + kept + fault.SetFlags(c.request.Overrides) + " --full-refresh=" + strings.Join(tables, ",")
	if c.leavesSource {
		command += " --force"
	}
	if kept != "" { // a run's settings do not last
		command += " && sluice deploy " + folder + kept
	}
	return command
}

// refreshed lists what the run that follows will rebuild.
func (c *comparison) refreshed() ([]*planner.Dataset, error) {
	refresh := c.request.Refresh
	if refresh == nil || !refresh.Full {
		return nil, nil
	}
	chosen, err := chosenDatasets(c.plan, refresh.Tables)
	if err != nil {
		return nil, err
	}
	return rebuiltDatasets(c.plan, chosen, refresh)
}
