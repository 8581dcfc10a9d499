package guard

import (
	"context"
	"crypto/rand"
	"fmt"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Relation is a dataset as one principal may read it. Its SQL is a SELECT that
// is valid, on every connection of the DuckDB it was resolved in, until Release.
type Relation struct {
	*Plan
	Dataset store.Dataset
	Columns schema.Columns
}

// Dataset resolves a dataset's full name for a pipeline's owner, in the snapshot
// q. It records nothing in the audit table. A dataset that has no columns yet
// gives an error that wraps ErrNotLoaded.
func (r *Resolver) Dataset(ctx context.Context, db duck.Session, q store.Queries, principalID int64, name string) (Relation, error) {
	relation, err := r.Inspect(ctx, db, q, principalID, name)
	if err != nil {
		return Relation{}, err
	}
	if err := relation.install(ctx, db); err != nil {
		relation.Release()
		return Relation{}, err
	}
	return relation, nil
}

// Inspect is Dataset without the files: it decides and describes, but its
// relation has no SQL to run, no Paths and nothing to release.
func (r *Resolver) Inspect(ctx context.Context, db duck.Session, q store.Queries, principalID int64, name string) (Relation, error) {
	reader, err := r.Access.Judge(ctx, q, principalID)
	if err != nil {
		return Relation{}, err
	}
	dataset, err := Find(ctx, reader, access.Select, name)
	if err != nil {
		return Relation{}, err
	}
	b := r.newBinder(reader, LocalParser{db}, Request{}, schema.InternalPrefix+rand.Text()+"_")
	bound, err := b.current(ctx, dataset)
	return Relation{b.Plan, dataset.Dataset, bound.columns}, err
}

func (r Relation) install(ctx context.Context, db duck.Session) error {
	if err := r.list(ctx); err != nil {
		return err
	}
	if err := r.Fetch(ctx); err != nil {
		return err
	}
	last := r.Views[len(r.Views)-1]
	if !last.Secure {
		r.SQL = last.SQL // a bare table
		return nil
	}
	if r.Hides {
		if _, err := db.ExecContext(ctx, Harden); err != nil {
			return fmt.Errorf("configure DuckDB: %w", err)
		}
	}
	for _, view := range r.Views {
		if err := view.Create(ctx, db); err != nil {
			return err
		}
		r.releases = append(r.releases, func() {
			_, _ = db.ExecContext(context.WithoutCancel(ctx), "DROP VIEW "+view.Name) // fails only once db is closed
		})
	}
	r.SQL = "SELECT * FROM " + last.Name
	return nil
}
