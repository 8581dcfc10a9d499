package guard

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// Harden is a setting that secure views need: without it, statistics of hidden
// rows decide which of a reader's expressions fail.
const Harden = `SET GLOBAL disabled_optimizers = 'statistics_propagation'`

// Parser turns SQL into trees and back, in whichever DuckDB may risk doing so.
type Parser interface {
	Parse(ctx context.Context, sql string) (*sqltree.Node, error)
	Render(ctx context.Context, query *sqltree.Node) (string, error)
}

// LocalParser is a Parser in this process.
type LocalParser struct{ DB duck.Session }

// Parse implements Parser.
func (p LocalParser) Parse(ctx context.Context, sql string) (*sqltree.Node, error) {
	return sqltree.Parse(ctx, p.DB, sql)
}

// Render implements Parser.
func (p LocalParser) Render(ctx context.Context, query *sqltree.Node) (string, error) {
	return sqltree.Render(ctx, p.DB, query)
}

// Resolver binds names to what a principal may read. It is safe for concurrent use.
type Resolver struct {
	Access *access.Authorizer
	Lake   *lake.Lake
}

// Request is a reader's query, with what gives its names meaning.
type Request struct {
	Query *sqltree.Node
	Path  Path
	// Scratch is a folder for rows that are copied out of the catalog database.
	Scratch string
	// System, if set, is asked first about every name. It returns trusted SQL
	// that shows only what the reader may see, or "" for a name that is not its own.
	System func(ctx context.Context, reader *access.Judge, name []string) (string, error)
}

// Plan is a checked query whose every relation is one of its Views.
type Plan struct {
	SQL string
	// Views are to be created in order, once Fetch has returned.
	Views []View
	// Paths are the local files that it reads.
	Paths []string
	// Tables are the generations that it rests on.
	Tables []store.Table
	// Filtered means that a row filter or mask applies somewhere.
	Filtered bool
	// Hides means that it reads values which its reader may not see. An error in
	// running it may quote those, so the reader must not be shown the text.
	Hides bool

	fetches  []func(context.Context) error
	releases []func()
}

// View is one relation of a plan.
type View struct {
	Name, SQL string
	Secure    bool
	// Subject says what the view stands for, if the reader may be told why it is broken.
	Subject string
}

// Create defines the view in a DuckDB. One that no longer binds denies.
func (v View) Create(ctx context.Context, db duck.Session) error {
	kind := "VIEW"
	if v.Secure {
		kind = "SECURE VIEW"
	}
	_, err := db.ExecContext(ctx, "CREATE OR REPLACE "+kind+" "+v.Name+" AS "+v.SQL)
	return broken(v.Subject, duck.Classify(err))
}

// broken hides, from all but owners, why a view or policy cannot be read: the
// cause names tables and columns.
func broken(subject string, cause error) error {
	switch {
	case cause == nil || fault.ClassOf(cause) == fault.Passing:
		return cause
	case subject == "":
		return fault.Userf("a view, row filter or mask that this query needs no longer works: its owner sees why by querying it")
	default:
		// Not wrapped: what is missing there must not read as the subject being missing.
		return fault.Userf("%s no longer works: %s", subject, Message(cause))
	}
}

// Plan checks and resolves a query for a reader, changing its tree. Call it in
// the judge's snapshot, and then Fetch and Release the plan.
func (r *Resolver) Plan(ctx context.Context, reader *access.Judge, parser Parser, request Request) (*Plan, error) {
	b := r.newBinder(reader, parser, request, schema.InternalPrefix)
	var err error
	if b.SQL, err = b.bindTree(ctx, request.Query, scope{judge: reader, top: true}); err != nil {
		b.Release()
		return nil, err
	}
	return b.Plan, nil
}

// Fetch makes the plan's files local. That can take long, so it is best done
// after the snapshot has ended.
func (p *Plan) Fetch(ctx context.Context) error {
	for _, fetch := range p.fetches {
		if err := fetch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Release lets go of the plan's files.
func (p *Plan) Release() {
	for _, release := range slices.Backward(p.releases) {
		release()
	}
	p.releases = nil
}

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
	reader, err := r.Access.Judge(ctx, q, principalID)
	if err != nil {
		return Relation{}, err
	}
	b := r.newBinder(reader, LocalParser{db}, Request{}, schema.InternalPrefix+rand.Text()+"_")
	relation, err := b.install(ctx, db, name)
	if err != nil {
		b.Release()
	}
	return relation, err
}

func (b *binder) install(ctx context.Context, db duck.Session, name string) (Relation, error) {
	top := scope{judge: b.reader, top: true}
	dataset, err := b.lookUp(ctx, name, top)
	if err != nil {
		return Relation{}, err
	}
	bound, err := b.current(ctx, dataset)
	if err != nil {
		return Relation{}, err
	}
	if err := b.Fetch(ctx); err != nil {
		return Relation{}, err
	}
	if len(b.Views) == 1 && !b.Views[0].Secure {
		b.SQL = b.Views[0].SQL
		return Relation{b.Plan, dataset, bound.columns}, nil
	}
	if b.Hides {
		if _, err := db.ExecContext(ctx, Harden); err != nil {
			return Relation{}, fmt.Errorf("configure DuckDB: %w", err)
		}
	}
	for _, view := range b.Views {
		if err := view.Create(ctx, db); err != nil {
			return Relation{}, err
		}
		b.releases = append(b.releases, func() {
			_, _ = db.ExecContext(context.WithoutCancel(ctx), "DROP VIEW "+view.Name) // fails only once db is closed
		})
	}
	b.SQL = "SELECT * FROM " + bound.view
	return Relation{b.Plan, dataset, bound.columns}, nil
}
