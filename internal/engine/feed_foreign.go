package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/planner"
	"sluice/internal/source"
	"sluice/internal/store"
)

// foreignDataset is another pipeline's table or view, as this one's owner may read
// it. It is resolved again whenever it changes, so a revoked grant yields no new row.
type foreignDataset struct {
	flow     *flow
	input    *planner.Input
	relation *guard.Relation
	// lent means that a slice releases the relation.
	lent bool
	// changes is the watcher's count when it was last resolved.
	changes    int64
	waitingFor string
	// audited means that the audit table has this run's reading of it.
	audited bool
	// stalled means that its pipeline was not keeping it current when that was asked.
	stalled bool
	asked   time.Time
}

func (d *foreignDataset) state(ctx context.Context) (token, waitingFor string, err error) {
	p := d.flow.pass
	changes := p.watcher.changes.Load()
	if d.relation == nil && d.waitingFor == "" || p.continuous && changes != d.changes {
		d.changes = changes
		if err := d.resolve(ctx); err != nil {
			return "", "", err
		}
	}
	if d.waitingFor != "" {
		return "", d.waitingFor, nil
	}
	var versions strings.Builder
	for _, table := range d.relation.Tables {
		if !table.Loaded && !d.input.Stream && !d.input.ColumnsOnly {
			return "", d.flow.firstLoadOf(d.input), nil
		}
		if !d.input.ColumnsOnly {
			versions.WriteString(versionToken(table.ID, table.Version))
		}
	}
	if view := d.relation.Dataset.View; view != nil {
		versions.WriteString(view.Basis)
	}
	return versions.String() + d.relation.Columns.Definitions(), "", nil
}

func (d *foreignDataset) resolve(ctx context.Context) error {
	p := d.flow.pass
	d.close()
	relation, err := p.resolveForeign(ctx, p.db, p.owner(), d.input, !d.input.Stream && !d.input.ColumnsOnly)
	switch {
	case err == nil:
		d.relation, d.waitingFor = &relation, ""
		p.watcher.watch(d.input.Dataset, relation.Tables)
		d.flow.readsHidden = d.flow.readsHidden || relation.Hides
		if d.audited {
			return nil
		}
		d.audited = true
		return p.Access.Require(ctx, p.owner(), access.Select, relation.Dataset.Ref())
	case errors.Is(err, guard.ErrNotLoaded):
		d.waitingFor = d.flow.firstLoadOf(d.input)
	case errors.Is(err, store.ErrNotFound) && p.continuous && d.flow.checkpoint.Fingerprint == "":
		d.waitingFor = p.plan.Short(d.input.Dataset) + ", which does not exist or is not granted to the pipeline's owner"
	default:
		return err
	}
	// What it waits for may be a grant or a view's table, which are not watched.
	p.watcher.watch(d.input.Dataset, nil)
	d.changes = -1
	return nil
}

// resolveForeign returns a relation that the caller must release.
func (e *Engine) resolveForeign(ctx context.Context, db duck.Session, owner store.Principal, input *planner.Input, withRows bool) (relation guard.Relation, err error) {
	resolver := guard.Resolver{Access: e.Access, Lake: e.Lake}
	resolve := resolver.Inspect
	if withRows {
		resolve = resolver.Dataset
	}
	err = e.Store.Snapshot(ctx, func(q store.Queries) (err error) {
		relation, err = resolve(ctx, db, q, owner.ID, input.Dataset)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return relation, fault.As(fault.User, err)
	}
	if err != nil || !input.Stream {
		return relation, err
	}
	switch {
	case relation.Dataset.Kind == store.PlainView || relation.Filtered:
		err = fault.Userf("%s is a view, or has a row filter or mask, so it cannot be streamed: read it in a materialized view", input.Dataset)
	case !input.Changes && !relation.Tables[0].AppendOnly:
		err = planner.NotAppendOnly(input.Dataset)
	}
	if err != nil {
		relation.Release()
	}
	return relation, err
}

// noteStall tells an outage of the table's pipeline from a source with nothing new. A
// current flow's progress is up to two grains old.
func (d *foreignDataset) noteStall(ctx context.Context) (err error) {
	if time.Since(d.asked) < freshnessGrain {
		return nil
	}
	if d.stalled, err = d.flow.pass.Store.Stalled(ctx, d.relation.Dataset, 3*freshnessGrain); err == nil {
		d.asked = time.Now()
	}
	return err
}

// table is the generation behind a streamed dataset.
func (d *foreignDataset) table() store.Table { return d.relation.Tables[0] }

func (d *foreignDataset) read(context.Context) (*source.Slice, error) {
	slice := &source.Slice{Shape: d.input.ShapeOf(d.relation.Columns), Query: d.relation.SQL, Origin: d.input.Dataset}
	for _, table := range d.relation.Tables {
		slice.Rows += table.Rows
	}
	// The slice may outlast this resolution of the dataset, so it takes the files over.
	slice.Release, d.lent = d.relation.Release, true
	return slice, nil
}

func (d *foreignDataset) close() {
	if d.relation != nil && !d.lent {
		d.relation.Release()
	}
	d.relation, d.lent = nil, false
}
