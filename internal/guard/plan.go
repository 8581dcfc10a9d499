package guard

import (
	"context"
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
	// TimeZone is the one that the query will run in; "" is UTC.
	TimeZone string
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

	catalog  store.Queries
	lake     *lake.Lake
	scans    []scan
	releases []func()
}

// scan is a view over a table's files, whose SQL is known once they are local.
type scan struct {
	view    int
	table   store.Table
	columns schema.Columns
	files   []store.File
}

// View is one relation of a plan.
type View struct {
	Name, SQL string
	Secure    bool
	// Shape, if set, gives the columns of a scan, which outlast its list of files.
	Shape string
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
	if b.SQL, err = b.bindTree(ctx, request.Query, scope{judge: reader, top: true}); err == nil {
		err = b.list(ctx)
	}
	if err != nil {
		b.Release()
		return nil, err
	}
	return b.Plan, nil
}

func (p *Plan) list(ctx context.Context) (err error) {
	for i, s := range p.scans {
		if p.scans[i].files, err = p.catalog.Files(ctx, s.table.ID, 0, s.table.Version); err != nil {
			return err
		}
	}
	return nil
}

// Fetch makes the plan's files local. That can take long, so it is best done
// after the snapshot has ended.
func (p *Plan) Fetch(ctx context.Context) error {
	for _, s := range p.scans {
		local, err := p.lake.Scan(ctx, s.columns, s.files, lake.ScanOptions{Through: s.table.Version})
		if err != nil {
			return err
		}
		p.Views[s.view].SQL = p.hold(local)
	}
	return nil
}

// hold keeps files until the plan is released, and returns the SQL that reads them.
func (p *Plan) hold(local lake.Scan) string {
	p.Paths, p.releases = append(p.Paths, local.Paths...), append(p.releases, local.Release)
	return local.SQL
}

// Release lets go of the plan's files.
func (p *Plan) Release() {
	for _, release := range slices.Backward(p.releases) {
		release()
	}
	p.releases = nil
}
