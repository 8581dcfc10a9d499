package guard

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// ErrNotLoaded is wrapped by the error for a dataset that has no columns yet.
var ErrNotLoaded = fault.As(fault.User, errors.New("has no columns yet: run its pipeline first"))

// current binds a dataset's rows as they are now, with its policies.
func (b *binder) current(ctx context.Context, dataset store.Readable) (relation, error) {
	if bound, met := b.datasets[dataset.ID]; bound != nil {
		return *bound, nil
	} else if met {
		return relation{}, fault.Userf("%s reads itself", dataset.Name)
	}
	b.datasets[dataset.ID] = nil
	var rows relation
	var err error
	if dataset.Kind == store.PlainView {
		rows, err = b.storedView(ctx, dataset.Dataset)
	} else {
		rows, err = b.generation(dataset)
	}
	if err != nil {
		return relation{}, err
	}
	rows, err = b.applyPolicies(ctx, dataset, rows)
	b.datasets[dataset.ID] = &rows
	return rows, err
}

func (b *binder) generation(dataset store.Readable) (relation, error) {
	columns := Columns(dataset)
	if len(columns) == 0 {
		return relation{}, fmt.Errorf("%s %w", dataset.Name, ErrNotLoaded)
	}
	return b.scan(dataset.Table, columns), nil
}

func (b *binder) scan(table store.Table, columns schema.Columns) relation {
	b.Tables = append(b.Tables, table)
	b.scans = append(b.scans, scan{view: len(b.Views), table: table, columns: columns})
	return b.add(View{Shape: columns.Definitions()}, columns)
}

func (b *binder) storedView(ctx context.Context, dataset store.Dataset) (relation, error) {
	if dataset.View == nil {
		return relation{}, fmt.Errorf("%s %w", dataset.Name, ErrNotLoaded)
	}
	columns := dataset.View.Columns.Visible()
	view, err := b.stored(ctx, dataset, "view "+dataset.Name, dataset.View.SQL, author{dataset.OwnerID, dataset.Ref()}, scope{pipelineID: dataset.PipelineID})
	if err != nil {
		return relation{}, err
	}
	view.SQL = "SELECT " + columns.Join(func(c schema.Column) string { return cast(c.Quoted(), c.Type.DuckDB(), c.Quoted()) }) +
		" FROM (" + view.SQL + ")"
	return b.add(view, columns), nil
}

// author is the owner of a dataset or function.
type author struct {
	id int64
	of store.Ref
}

// stored binds SQL that is kept with a dataset, with its author's rights.
func (b *binder) stored(ctx context.Context, dataset store.Dataset, subject, sql string, by author, s scope) (View, error) {
	subject, err := b.forOwner(ctx, dataset, subject)
	if err != nil {
		return View{}, err
	}
	if s.judge, err = b.reader.AsOwner(ctx, by.of, by.id); err != nil {
		return View{}, err
	}
	sql, err = b.bindText(ctx, sql, s)
	if errors.Is(err, ErrNotLoaded) {
		return View{}, fmt.Errorf("%s reads a table that %w", dataset.Name, ErrNotLoaded)
	}
	return View{SQL: sql, Secure: true, Subject: subject}, broken(subject, err)
}

// forOwner returns text if the reader owns the dataset, and otherwise "".
func (b *binder) forOwner(ctx context.Context, dataset store.Dataset, text string) (string, error) {
	if owns, err := b.reader.Decide(ctx, access.Own, dataset.Ref()); !owns.Allowed {
		return "", err
	}
	return text, nil
}

func cast(expression, duckType, quotedName string) string {
	return "CAST(" + expression + " AS " + duckType + ") AS " + quotedName
}
