package wire

import (
	"context"
	"errors"
	"math"
	"strconv"

	psqlwire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"sluice/catalog/query"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// cursorCommand reads DECLARE, FETCH or CLOSE.
func (p parser) cursorCommand() *command {
	switch {
	case p.Accept("DECLARE"):
		return p.declare()
	case p.Accept("FETCH"):
		return p.fetch()
	case p.Accept("CLOSE ALL"):
		return action("CLOSE CURSOR ALL", func(context.Context) error { p.closeCursors(); return nil })
	}
	p.Expect("CLOSE")
	name := p.identifier("a cursor")
	return action("CLOSE CURSOR", func(ctx context.Context) error {
		cursor, err := p.cursor(name)
		if err != nil {
			return err
		}
		cursor.close()
		delete(p.cursors, name)
		return p.portals.Delete(ctx, name)
	})
}

func (p parser) declare() *command {
	name := p.identifier("a cursor")
	p.Accept("NO SCROLL")
	p.Expect("CURSOR")
	p.Accept("WITHOUT HOLD")
	if p.Expect("FOR"); !p.At("SELECT", "WITH", "FROM", "VALUES", "TABLE", "(") {
		p.Unexpected("a query")
		return nil
	}
	text := query.Source(p.text, p.Take(len(p.Rest())))
	return &command{query: text, run: func(ctx context.Context, arguments []string) (*rows, error) {
		switch {
		case p.transaction.status == types.ServerIdle:
			return nil, failf(codes.NoActiveSQLTransaction, "DECLARE CURSOR can only be used in transaction blocks")
		case p.cursors[name] != nil:
			return nil, failf(codes.DuplicateCursor, "cursor %q already exists", name)
		}
		result, err := p.run(text, arguments)
		if err != nil {
			return nil, err
		}
		p.cursors[name] = result
		if err := p.addPortal(ctx, name); err != nil {
			return nil, err
		}
		return listed("DECLARE CURSOR", nil), nil
	}}
}

// addPortal makes a cursor a portal too, which is how drivers ask for its columns.
// psql-wire makes portals only of statements that have been through a cache.
func (s *session) addPortal(ctx context.Context, name string) error {
	var cache psqlwire.DefaultStatementCache
	fetch, err := s.extended("FETCH ALL FROM "+schema.QuoteName(name), nil)
	if err != nil {
		return err
	}
	err = cache.Set(ctx, name, fetch)
	statement, missing := cache.Get(ctx, name)
	return errors.Join(err, missing, s.portals.Bind(ctx, name, statement, nil, nil))
}

func (p parser) fetch() *command {
	p.Accept("NEXT", "FORWARD")
	count := 1
	if p.Accept("ALL") {
		count = math.MaxInt
	} else if p.Peek().Kind == sqltoken.Number {
		count, _ = strconv.Atoi(p.Next().Text) // too many digits give the largest
	}
	p.Accept("FROM", "IN")
	name := p.identifier("a cursor")
	c := &command{run: func(ctx context.Context, _ []string) (*rows, error) {
		cursor, err := p.cursor(name)
		if err == nil {
			// This takes no query process, since open cursors may hold all that their user gets.
			err = p.server.Access.Confirm(ctx, p.principal, cursor.rights)
		}
		if err != nil {
			return nil, err
		}
		return &rows{command: "FETCH", columns: cursor.columns, close: func() {}, next: func() (query.Row, error) {
			if count--; count < 0 {
				return nil, nil
			}
			return cursor.next()
		}}, nil
	}}
	if cursor := p.cursors[name]; cursor != nil {
		c.columns = cursor.columns
	}
	return c
}

func (s *session) cursor(name string) (*rows, error) {
	if cursor := s.cursors[name]; cursor != nil {
		return cursor, nil
	}
	return nil, failf(codes.InvalidCursorName, "cursor %q does not exist", name)
}

func (s *session) closeCursors() {
	for _, cursor := range s.cursors {
		cursor.close()
	}
	clear(s.cursors)
}
