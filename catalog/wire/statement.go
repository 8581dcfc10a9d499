package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"sluice/catalog/query"
	"sluice/catalog/wire/pgcatalog"
	"sluice/catalog/wire/pgvalue"
	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// rows is what a statement gives, whoever ran it.
type rows struct {
	command string
	columns []query.Column
	// rights are what a query rests on.
	rights []access.Right
	// next returns nil at the end.
	next  func() (query.Row, error)
	close func()
}

func (r *rows) tag(count int) string {
	if r.command == "SELECT" || r.command == "FETCH" {
		return r.command + " " + strconv.Itoa(count)
	}
	return r.command
}

func listed(command string, columns []query.Column, values ...[]string) *rows {
	return &rows{command: command, columns: columns, close: func() {}, next: func() (query.Row, error) {
		if len(values) == 0 {
			return nil, nil
		}
		row := values[0]
		values = values[1:]
		return json.Marshal(row)
	}}
}

// admit signs in for a statement, and returns the session's own command or else nil.
func (s *session) admit(ctx context.Context, text string) (store.Principal, *command, error) {
	principal, err := s.signIn(ctx)
	if err != nil {
		return principal, nil, err
	}
	tokens := query.Lex(text)
	c, err := s.readCommand(principal, text, tokens)
	switch status := s.transaction.status; {
	case err != nil:
	case status == types.ServerTransactionFailed && !tokens.StartWith("ROLLBACK", "ABORT", "COMMIT", "END"):
		err = failf(codes.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	case status != types.ServerIdle && tokens.StartWith("GRANT", "REVOKE", "CREATE", "ALTER", "DROP", "COMMENT", "DISCARD ALL"):
		err = failf(codes.ActiveSQLTransaction, "%s cannot run inside a transaction block, as it could not be rolled back: turn on autocommit",
			strings.ToUpper(tokens[0].Text))
	}
	return principal, c, err
}

// querying returns what package query needs to know of the session, for one statement.
func (s *session) querying(principal store.Principal, arguments []string) (query.Session, *pgcatalog.Rewriter) {
	path, current := s.settings.searchPath(), s.settings.current
	scope := &pgcatalog.Scope{Database: s.database, SearchPath: path, SearchAll: current[searchPath] == defaultSearchPath, Settings: current}
	rewriter := &pgcatalog.Rewriter{Scope: scope, Arguments: arguments}
	return query.Session{
		Principal: principal, Path: guard.Path{Catalog: s.database, Schema: cmp.Or(path...)}, TimeZone: current[timeZone],
		ReadOnly: s.settings.readOnly(), System: scope.System, Rewrite: rewriter.Rewrite,
	}, rewriter
}

// run starts a statement, with literals for its parameters. The caller closes the rows.
func (s *session) run(text string, arguments []string) (result *rows, err error) {
	ctx, end := s.begin()
	defer func() {
		if result == nil {
			err = cmp.Or(context.Cause(ctx), err)
			end()
		}
	}()
	principal, c, err := s.admit(ctx, text)
	if err != nil {
		return nil, err
	}
	if c != nil {
		if result, err = c.run(ctx, arguments); err == nil {
			end()
		}
		return result, err
	}
	session, _ := s.querying(principal, arguments)
	started, err := s.server.Queries.Run(ctx, session, text)
	if err != nil {
		return nil, err
	}
	return &rows{command: started.Command, columns: started.Columns, rights: started.Rights, close: func() { started.Close(); end() },
		next: func() (query.Row, error) {
			if started.Next() {
				return started.Row(), nil
			}
			return nil, started.Err()
		}}, nil
}

// describe finds a statement's columns, and the types of the parameters that
// the client has not declared.
func (s *session) describe(text string, declared []uint32) (p promise, err error) {
	ctx, end := s.begin()
	defer end()
	principal, c, err := s.admit(ctx, text)
	if err != nil {
		return p, err
	}
	for _, oid := range declared {
		t := pgvalue.ByOID(oid)
		if t == nil && oid != 0 && oid != pgtype.UnknownOID {
			return p, failf(codes.FeatureNotSupported, "a parameter's type (OID %d) is not supported: send it as text", oid)
		}
		p.parameters = append(p.parameters, t)
	}
	switch {
	case c == nil:
	case c.query == "":
		return promise{columns: c.columns}, nil
	default:
		p, err = s.describe(c.query, declared)
		return promise{parameters: p.parameters}, err
	}
	// The columns' types can depend on the parameters', so a second pass may be needed.
	for again := true; again && err == nil; {
		again, err = s.infer(ctx, principal, text, &p)
	}
	if err != nil {
		return p, cmp.Or(context.Cause(ctx), err)
	}
	return p, nil
}

// infer fills in a promise, and reports whether it found a parameter that is not text.
func (s *session) infer(ctx context.Context, principal store.Principal, text string, p *promise) (found bool, err error) {
	samples := make([]string, len(p.parameters))
	for i, t := range p.parameters {
		if t != nil {
			samples[i] = t.Sample()
		}
	}
	session, rewriter := s.querying(principal, samples)
	description, err := s.server.Queries.Describe(ctx, session, text)
	if err != nil {
		return false, err
	}
	p.columns = description.Columns
	p.parameters = append(p.parameters, make([]*pgvalue.Type, max(0, rewriter.Count-len(p.parameters)))...)
	for i, duckType := range description.Parameters {
		open := rewriter.Open[i]
		if open.IsArray {
			duckType += "[]"
		}
		p.parameters[open.Number-1], found = pgvalue.Of(duckType), found || duckType != "VARCHAR"
	}
	for i, t := range p.parameters {
		p.parameters[i] = cmp.Or(t, pgvalue.Of("VARCHAR"))
	}
	return found, nil
}
