package engine

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// maxLoopRows bounds how many views one FOR EACH makes.
const maxLoopRows = 10_000

func (u *update) viewColumns(name string) schema.Columns {
	if view := u.datasets[name].View; view != nil {
		return view.Columns
	}
	return nil
}

// basis identifies all that a view is made from.
func (x *execution) basis(view *lakeflow.Dataset) string {
	hash := sha256.New()
	fmt.Fprintln(hash, x.Fingerprint, view.Query.Fingerprint(), view.Columns, view.Comment)
	for _, shape := range x.shapes {
		fmt.Fprintln(hash, shape.Columns.Definitions())
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func (x *execution) defineView(ctx context.Context) error {
	basis := x.basis(x.Target.Declared)
	if stored := x.pass.datasets[x.Target.Name].View; stored != nil && stored.Basis == basis {
		return nil
	}
	change, err := x.pass.plan.BindView(ctx, x.lane.conn, x.Flow, x.Flow, x.shapes)
	if err == nil {
		change.View.Basis = basis
		x.storeView(change)
	}
	return err
}

func (x *execution) storeView(change store.ViewChange) {
	dataset := x.pass.datasets[change.Name]
	dataset.View = &change.View
	x.pass.datasets[change.Name] = dataset
	x.lane.commit.Views = append(x.lane.commit.Views, change)
}

// rowView is a view as one row of a FOR EACH would have it.
type rowView struct {
	name     string
	declared *lakeflow.Dataset
	row      map[string]string
}

// defineViews makes or changes a view for each row of a query. A view whose row is
// gone stays, as a table does that is taken out of the SQL.
func (x *execution) defineViews(ctx context.Context, query string) error {
	views, err := x.rowViews(ctx, query)
	if err != nil {
		return err
	}
	var changes []store.ViewChange
	for _, view := range views {
		basis, stored := x.basis(view.declared), x.pass.datasets[view.name].View
		if stored != nil && stored.Basis == basis {
			continue
		}
		change, err := x.bindRowView(ctx, view)
		if err != nil {
			return err
		}
		if stored != nil && stored.SQL != change.View.SQL {
			if err := x.protectReaders(ctx, view, change, *stored); err != nil {
				return err
			}
		}
		change.View.Basis, change.View.Row = basis, view.row
		changes = append(changes, change)
	}
	for _, change := range changes {
		x.storeView(change)
	}
	x.counters.Written = int64(len(changes))
	return nil
}

func (x *execution) bindRowView(ctx context.Context, view rowView) (store.ViewChange, error) {
	flow, err := x.pass.plan.ViewFlow(ctx, x.lane.conn, view.declared)
	if err != nil {
		return store.ViewChange{}, err
	}
	if _, exists := x.pass.datasets[view.name]; !exists {
		if err := x.pass.Access.RequireCreate(ctx, x.pass.owner(), store.DatasetClass.Named(view.name)); err != nil {
			return store.ViewChange{}, err
		}
	}
	return x.pass.plan.BindView(ctx, x.lane.conn, flow, x.Flow, x.shapes)
}

// protectReaders refuses to let data change what a granted view shows, until the
// owner has seen the refusal and deployed again.
func (x *execution) protectReaders(ctx context.Context, view rowView, change store.ViewChange, stored store.View) error {
	differs := false
	for name, value := range view.row {
		before, had := stored.Row[name]
		differs = differs || had && before != value
	}
	deployment := x.pass.pipeline.Version
	refused := stored.Refused != nil && maps.Equal(stored.Refused.Row, view.row)
	if !differs || refused && stored.Refused.Deployment < deployment {
		return nil
	}
	protections, err := x.pass.Store.Protections(ctx, []store.Ref{store.DatasetClass.Named(view.name)})
	if err != nil || len(protections) == 0 || len(protections[0].Grants) == 0 {
		return err
	}
	if !refused {
		stored.Refused = &store.RefusedRow{Row: view.row, Deployment: deployment}
		change.View = stored
		x.storeView(change)
	}
	return fault.Userf("the row %v would change what the granted view %s shows, which was made from %v. "+
		"The view stays as it is: correct the data, or accept the change with `sluice deploy`",
		spellRow(view.row), x.pass.plan.Short(view.name), spellRow(stored.Row))
}

func spellRow(row map[string]string) string { return fmt.Sprint(row)[len("map"):] }

func (x *execution) rowViews(ctx context.Context, query string) ([]rowView, error) {
	rows, err := x.loopRows(ctx, query)
	if err != nil {
		return nil, err
	}
	var views []rowView
	made := map[string]map[string]string{}
	for _, values := range rows {
		row := map[string]string{}
		for _, value := range values {
			if row[value.Name] = duck.String(value.Text); value.Null {
				row[value.Name] = "NULL"
			}
		}
		declared, err := x.Loop.Views(values)
		if err != nil {
			return nil, fmt.Errorf("for the row %s: %w", spellRow(row), err)
		}
		for _, view := range declared {
			name := x.pass.plan.FullName(view.Name)
			if other, repeated := made[name]; repeated {
				return nil, fault.Userf("the rows %s and %s both make the view %s", spellRow(other), spellRow(row), x.pass.plan.Short(name))
			}
			made[name], views = row, append(views, rowView{name, view, row})
		}
	}
	return views, nil
}

func (x *execution) loopRows(ctx context.Context, query string) (all [][]lakeflow.Value, err error) {
	columns := x.program.Output().Columns
	asText := columns.Join(func(c schema.Column) string { return "CAST(" + c.Quoted() + " AS VARCHAR)" })
	rows, err := x.lane.conn.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM (%s) LIMIT %d", asText, query, maxLoopRows+1))
	if err != nil {
		return nil, duck.Classify(err)
	}
	defer rows.Close()
	texts, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range texts {
		into[i] = &texts[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		values := make([]lakeflow.Value, len(columns))
		for i, column := range columns {
			values[i] = lakeflow.Value{Name: column.Name, Type: column.Type, Text: texts[i].String, Null: !texts[i].Valid}
		}
		all = append(all, values)
	}
	if len(all) > maxLoopRows {
		return nil, fault.Userf("FOR EACH takes at most %d rows", maxLoopRows)
	}
	return all, duck.Classify(rows.Err())
}

// maxLoggedRejects bounds how many rejected rows of a FOR EACH are named.
const maxLoggedRejects = 100

// logRejected stands in for the quarantine that a FOR EACH lacks. Its input is read
// whole each time, so the rows are still there, and get their views once mended.
func (x *execution) logRejected(ctx context.Context, rejected string) error {
	var count int64
	var named sql.NullString
	err := x.lane.conn.QueryRowContext(ctx, fmt.Sprintf(`
		SELECT count(*), array_to_string(list(concat_ws(':', origin, line) || ' (' || reason || ')' ORDER BY origin, line)[:%d], ', ')
		FROM (%s)`, maxLoggedRejects, rejected)).Scan(&count, &named)
	if count > 0 {
		x.warn(fmt.Sprintf("made no view for %d of its input's rows: %s", count, named.String))
	}
	return duck.Classify(err)
}
