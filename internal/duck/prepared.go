package duck

import (
	"context"
	"database/sql"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	keptStatements = 128
	// maxKeptBytes leaves out statements that list many files, which never recur.
	maxKeptBytes = 32 << 10
)

// Prepared is a connection that keeps its recent statements prepared. DuckDB binds a
// statement again at each run, so it sees current tables and variables; what is saved
// is parsing it and binding it twice, which is most of the cost of a small one. It is
// not safe for concurrent use.
type Prepared struct {
	conn       *sql.Conn
	statements *simplelru.LRU[string, *sql.Stmt]
}

// Connect takes a connection of its own from an instance.
func Connect(ctx context.Context, db *sql.DB) (*Prepared, error) {
	statements, err := simplelru.NewLRU(keptStatements, func(_ string, s *sql.Stmt) { _ = s.Close() }) // it only frees memory
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	return &Prepared{conn, statements}, err
}

// Close ends the connection.
func (p *Prepared) Close() error {
	p.statements.Purge()
	return p.conn.Close()
}

// statement returns nil for one that is not kept or does not prepare. Running that
// one plainly reports why.
func (p *Prepared) statement(ctx context.Context, query string) *sql.Stmt {
	statement, kept := p.statements.Get(query)
	if kept || len(query) > maxKeptBytes {
		return statement
	}
	statement, err := p.conn.PrepareContext(ctx, query)
	if err != nil {
		return nil
	}
	p.statements.Add(query, statement)
	return statement
}

// ExecContext implements Session, for one statement.
func (p *Prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.ExecContext(ctx, args...)
	}
	return p.conn.ExecContext(ctx, query, args...)
}

// QueryContext implements Session.
func (p *Prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return p.conn.QueryContext(ctx, query, args...)
}

// QueryRowContext implements Session.
func (p *Prepared) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.QueryRowContext(ctx, args...)
	}
	return p.conn.QueryRowContext(ctx, query, args...)
}
