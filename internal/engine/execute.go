package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/internal/cdc"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/stateful"
	"sluice/internal/store"
)

// execution is one flow's work in one step.
type execution struct {
	*flow
	now time.Time
	// slices has one for each of the flow's inputs.
	slices   []*source.Slice
	origin   string
	counters store.Counters
	// eventTime is the flow's after the step, if it has watermarks.
	eventTime *stateful.Progress
	refresh   refresh
	// staged is the last query made that reads just one temporary table.
	staged string
}

// run takes a slice from each input and writes what they give.
func (f *flow) run(ctx context.Context) (err error) {
	started := time.Now()
	x := &execution{flow: f}
	if f.target != nil {
		f.target.staged = ""
	}
	defer x.releaseSources()
	if x.now, err = f.lane.now(ctx); err != nil {
		return err
	}
	if x.Kind == planner.Recompute {
		x.refresh = x.planRefresh()
	}
	shapes, err := x.take(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(shapes, func(s source.Shape) bool { return len(s.Columns) == 0 }) {
		return x.skipUnreadable(ctx)
	}
	if x.pass.continuous && (!x.ran || x.took > briefStep || x.counters.Read > smallRows) {
		defer x.pass.Memory.Hire(x.pass.db)()
	}
	if err := x.bind(ctx, shapes); err != nil {
		return err
	}
	if err := x.confirmRefresh(ctx); err != nil {
		return err
	}
	if err := x.write(ctx); err != nil {
		return &originError{x.trace(ctx, err), err}
	}
	if err := x.storeLineage(ctx); err != nil {
		return err
	}
	if x.Kind == planner.Recompute {
		x.concludeRefresh()
	}
	x.setEventTime(x.eventTime)
	x.checkpoint.Kept = x.kept
	x.took = time.Since(started)
	x.counters.Busy = x.took
	x.checkpoint.Fingerprint, x.checkpoint.Signature, x.checkpoint.ReadsClock = x.Fingerprint, x.program.Signature, x.program.ReadsClock
	x.moveOn()
	return nil
}

// releaseSources frees the slices of streamed sources, which no later flow reads.
func (x *execution) releaseSources() {
	for i, slice := range x.slices {
		if input := x.Inputs[i]; input.Source != nil && input.Stream && slice.Release != nil {
			slice.Release()
		}
	}
}

// skipUnreadable is for a first slice with so little that is readable, such as one
// empty or corrupt file, that the source still has no columns.
func (x *execution) skipUnreadable(ctx context.Context) error {
	for i, slice := range x.slices {
		if len(slice.Columns) > 0 && x.Inputs[i].Stream && slice.Rows > 0 {
			return fmt.Errorf("%s has rows, but another input has no columns yet", x.Inputs[i])
		}
	}
	if err := x.quarantineRejected(ctx); err != nil {
		return err
	}
	x.moveOn()
	return nil
}

func (x *execution) quarantineRejected(ctx context.Context) error {
	for _, slice := range x.slices {
		if err := x.quarantine(ctx, slice.Rejected); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) take(ctx context.Context) (shapes []source.Shape, err error) {
	var origins []string
	for i, feed := range x.feeds {
		var slice *source.Slice
		consumed := x.Inputs[i].Stream == x.Streams()
		if x.refresh.incremental {
			consumed = x.Inputs[i] == x.refresh.growing
		}
		if x.Inputs[i] == x.refresh.growing {
			slice, err = x.takeGrowth(ctx, feed.(*snapshot))
		} else {
			slice, err = feed.take(ctx)
		}
		if err != nil {
			return nil, err
		}
		x.slices, shapes = append(x.slices, slice), append(shapes, slice.Shape)
		// The static side of a stream is looked up, not consumed.
		if consumed && slice.Origin != "" {
			origins = append(origins, slice.Origin)
			x.counters.Read += slice.Rows
		}
	}
	x.origin = strings.Join(origins, " and ")
	return shapes, nil
}

func (x *execution) write(ctx context.Context) error {
	if x.Kind == planner.DefineView {
		return x.defineView(ctx)
	}
	if x.round != nil {
		return x.adopt(ctx)
	}
	if err := x.quarantineRejected(ctx); err != nil {
		return err
	}
	if x.program.State != nil {
		return x.writeWithState(ctx)
	}
	rows, err := x.compute(ctx, x.relations())
	if err != nil {
		return err
	}
	return x.output(ctx, rows)
}

// output gives the last stage's rows to the target.
func (x *execution) output(ctx context.Context, rows string) (err error) {
	columns := x.program.Output().Columns
	switch {
	case x.Kind == planner.DefineViews:
		err = x.defineViews(ctx, rows)
	case x.Kind == planner.Merge:
		var merged store.Counters
		merged, err = cdc.Apply(ctx, x.lane.step, x.target.draft, *x.program.CDC, rows)
		x.counters = x.counters.Plus(merged)
	case x.Kind == planner.Recompute && !x.refresh.incremental:
		x.counters.Written, err = x.target.draft.Replace(ctx, rows, columns)
	case x.Target.Sink != nil:
		err = x.deliver(ctx, rows, columns)
	default:
		err = x.append(ctx, rows, columns)
	}
	return err
}

const (
	// smallRows is the size up to which a statement costs more to plan than to run.
	smallRows = 50_000
	// briefStep is the time up to which a flow's step gains nothing from more threads.
	briefStep = 100 * time.Millisecond
)

// append adds rows to the target. A stream's small batch goes by way of a temporary
// table, which the next flows then read in place of its file: their statements stay
// the same from step to step, and so stay prepared.
func (x *execution) append(ctx context.Context, rows string, columns schema.Columns) (err error) {
	target := x.target.draft
	small := x.pass.continuous && x.counters.Read <= smallRows && len(x.target.writers) == 1
	if small && rows != x.staged {
		name, count, err := x.lane.step.Stage(ctx, rows)
		if err != nil || count == 0 {
			return errors.Join(err, target.Extend(columns))
		}
		rows = "FROM " + name
	}
	if x.counters.Written, err = target.Append(ctx, rows, columns); small && target.Columns.Equal(columns) {
		x.target.staged = rows
	}
	return err
}

// relations gives a query for each input's slice.
func (x *execution) relations() map[string]string {
	relations := map[string]string{}
	for i, slice := range x.slices {
		query := slice.Query
		if query == "" {
			query = slices.Concat(slice.Columns, slice.Hidden).EmptyQuery()
		}
		relations[x.Inputs[i].Relation] = query
	}
	return relations
}

// compute runs the stages as far as their checks need, and returns a query for the
// rows that the last one lets through.
func (x *execution) compute(ctx context.Context, relations map[string]string) (rows string, err error) {
	for _, stage := range x.program.Stages {
		if rows, err = x.check(ctx, stage, stage.Over(relations)); err != nil {
			return "", err
		}
		relations[stage.Relation] = rows
	}
	return rows, nil
}

// trace narrows a failure of the user's SQL or data down to the one file, if there
// is one, on which the flow fails when it is given that file alone.
func (x *execution) trace(ctx context.Context, failure error) string {
	if _, static := errors.AsType[fault.Findings](failure); static || fault.ClassOf(failure) != fault.User || x.program.State != nil {
		return x.origin
	}
	for i, slice := range x.slices {
		if slice.Split == nil {
			continue
		}
		for _, part := range slice.Split() {
			relations := x.relations()
			relations[x.Inputs[i].Relation] = part.Query
			rows, err := x.compute(ctx, relations)
			if err == nil {
				_, _, err = x.lane.step.Stage(ctx, rows)
			}
			if fault.ClassOf(err) == fault.User {
				return part.Origin
			}
		}
	}
	return x.origin
}

// moveOn takes the flow past its slices. The lane's commit makes that true.
func (x *execution) moveOn() {
	positions := map[string]json.RawMessage{}
	maps.Copy(positions, x.checkpoint.Positions)
	var lags []string
	for i, slice := range x.slices {
		key := x.Inputs[i].Key
		if slice.Position != nil {
			positions[key] = slice.Position
		}
		for _, entry := range slice.Entries {
			x.ledger = append(x.ledger, store.LedgerEntry{Input: key, Key: entry.Key, Version: entry.Version})
		}
		if slice.Lag.Amount > 0 {
			lags = append(lags, fmt.Sprintf("%d %s", slice.Lag.Amount, slice.Lag.Unit))
		}
	}
	x.checkpoint.Positions, x.checkpoint.Clock = positions, x.now
	x.ran, x.unsaved = true, true
	x.progress.Lag = strings.Join(lags, ", ")
	x.count(x.counters)
	if x.target != nil && x.counters.Written > 0 {
		x.target.draft.Origin = strings.TrimPrefix(x.target.draft.Origin+" and "+x.origin, " and ")
	}
}
