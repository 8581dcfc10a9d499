package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
)

// ErrTimeout is wrapped by the error of a query that its time limit stopped.
var ErrTimeout = fault.As(fault.User, errors.New("the query was stopped at its time limit"))

// execution is a planned query with the process that will run it.
type execution struct {
	lease *lease
	plan  *guard.Plan
	// rights are what its reader, and the owners of its views, had to hold.
	rights []access.Right
	zone   string
	stop   context.CancelFunc
}

// start takes a process and plans a query. The process comes first, so that no
// snapshot is held open while waiting for one.
func (s *Service) start(ctx context.Context, session Session, sql string, bind Rewrite) (*execution, error) {
	limit := s.config.Limits.Timeout
	ctx, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w of %s", ErrTimeout, limit))
	e := &execution{zone: session.TimeZone, stop: stop}
	var err error
	if e.lease, err = s.pool.acquire(ctx, session.Principal.ID, session.Background); err == nil {
		err = s.plan(ctx, e, session, sql, bind)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		e.close()
		return nil, err
	}
	return e, nil
}

func (s *Service) plan(ctx context.Context, e *execution, session Session, sql string, bind Rewrite) error {
	query, err := e.lease.Parse(ctx, sql)
	if err != nil {
		return s.recordRefusal(ctx, session, err)
	}
	request := guard.Request{Query: query, Path: session.Path, TimeZone: session.TimeZone, Scratch: s.pool.scratch, System: session.System}
	err = s.config.Access.Read(ctx, session.Principal, func(reader *access.Judge) (err error) {
		for _, change := range []Rewrite{session.Rewrite, bind} {
			if err == nil && change != nil {
				err = change(ctx, reader, e.lease, query)
			}
		}
		if err != nil {
			return refuse(ctx, reader, err)
		}
		e.plan, err = s.resolver.Plan(ctx, reader, e.lease, request)
		e.rights = reader.Relied()
		return err
	})
	if err != nil {
		return err
	}
	if err = e.plan.Fetch(ctx); err != nil && e.plan.Hides {
		slog.Error("fetch files for a query", "error", err)
		return errors.New("the files behind a view could not be fetched: the service's log says why")
	}
	return err
}

// smallRows are few enough that DuckDB hands them over more than it shares them out.
const smallRows = 50_000

func (e *execution) submit(op operation) (reply, error) {
	var rows int64
	for _, table := range e.plan.Tables {
		rows += table.Rows
	}
	small := rows > 0 && rows <= smallRows
	return e.lease.ask(request{Operation: op, SQL: e.plan.SQL, Views: e.plan.Views, Hides: e.plan.Hides, TimeZone: e.zone, Small: small})
}

func (e *execution) run() (*Result, error) {
	answer, err := e.submit(runQuery)
	if err != nil {
		e.close()
		return nil, err
	}
	result, err := newResult("SELECT", answer.Columns, e.lease.row, e.close)
	if err == nil {
		result.Rights = e.rights
	}
	return result, err
}

func (e *execution) close() {
	if e.lease != nil {
		e.lease.release()
	}
	if e.plan != nil {
		e.plan.Release()
	}
	e.stop()
}
