// Package query runs users' statements, for every door of the catalog service.
//
// A query is planned by package guard in one snapshot of the catalog, audited,
// and run in a child process that holds no credentials and can open nothing but
// the lake's files. The child also does all parsing, so a crash or a runaway
// query costs that one query. Rows come back through a pipe as they are made.
// Other statements (GRANT, SHOW, ALTER and so on) run in the service itself.
package query

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/lake"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// The default limits.
const (
	DefaultTimeout     = 5 * time.Minute
	DefaultMemoryBytes = 1 << 30
)

const maxStatementBytes = 1 << 20

// Limits bound queries. A zero field takes its default.
type Limits struct {
	// Timeout covers waiting for a process, running, and sending the rows.
	Timeout time.Duration
	// MemoryBytes is for each query. Past it, sorts and joins spill to disk.
	MemoryBytes int64
	// Processes is how many queries run at once: by default one for each core,
	// and at least 8. One user gets at most half.
	Processes int
}

// Config is what a Service is made from.
type Config struct {
	Access *access.Authorizer
	Lake   *lake.Lake
	// CacheDir is the lake's.
	CacheDir string
	Limits   Limits
	// PipelineDropped is called once DROP PIPELINE has committed.
	PipelineDropped func(ctx context.Context, pipeline store.Pipeline) error
}

// Service runs statements. It is safe for concurrent use.
type Service struct {
	config    Config
	resolver  guard.Resolver
	pool      *pool
	durations *prometheus.HistogramVec
}

// New starts a service, whose program must have called RunChildIfAsked.
func New(config Config) (*Service, error) {
	limits := &config.Limits
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	limits.MemoryBytes = cmp.Or(limits.MemoryBytes, DefaultMemoryBytes)
	limits.Processes = cmp.Or(limits.Processes, max(8, runtime.NumCPU()))
	if limits.Timeout < 0 || limits.MemoryBytes < 0 || limits.Processes < 0 {
		return nil, fault.Userf("the limits on queries must be positive")
	}
	cache, err := filepath.Abs(config.CacheDir)
	if err != nil {
		return nil, err
	}
	folders := []string{cache}
	if warehouse := config.Lake.Location(store.Table{}); filepath.IsAbs(warehouse) {
		folders = append(folders, warehouse)
	}
	pool, err := newPool(folders, *limits)
	return &Service{config, guard.Resolver{Access: config.Access, Lake: config.Lake}, pool, newDurations()}, err
}

// Close ends every child process, and so every running query.
func (s *Service) Close() { s.pool.close() }

// Session says who is asking and what their names mean. It holds no resources.
// Grants are read anew for each statement, but the token is the door's to check.
type Session struct {
	Principal store.Principal
	// Path has the default catalog and schema.
	guard.Path
	// TimeZone, such as Asia/Kolkata, is that of timestamps in the query and its result. "" is UTC.
	TimeZone string
	// ReadOnly refuses every statement that would change something.
	ReadOnly bool
	// Background queries, such as a dashboard's, leave the cores to all other work.
	Background bool
	// System supplies a door's own relations, such as pg_catalog. See guard.Request.
	System func(ctx context.Context, reader *access.Judge, name []string) (string, error)
	// Rewrite adapts a query's tree to a door's dialect, in its snapshot and before any check.
	Rewrite Rewrite
}

// Rewrite changes a query's tree.
type Rewrite func(ctx context.Context, reader *access.Judge, parser guard.Parser, query *sqltree.Node) error

// Description is what a statement would take and give.
type Description struct {
	// Parameters are DuckDB's types for $1, $2 and so on: VARCHAR where it cannot tell.
	Parameters []string
	Columns    []Column
}

// Run starts one statement, and returns once it has a row, has ended or has
// failed. Ending ctx cancels it. The caller closes the result.
//
// A parameter is nil, a bool, int64, float64, json.Number, []byte, time.Time or
// string. A string is read as whatever type its place calls for.
func (s *Service) Run(ctx context.Context, session Session, sql string, parameters ...any) (_ *Result, err error) {
	defer func(started time.Time) { s.observe(started, err) }(time.Now())
	ctx, statement, err := s.read(ctx, session, sql)
	switch {
	case err != nil:
		return nil, err
	case statement.command != nil && len(parameters) > 0:
		return nil, fault.Userf("%s takes no parameters", statement.command.tag)
	case statement.command != nil:
		return s.runCommand(ctx, session, statement.command)
	}
	e, err := s.start(ctx, session, statement.query, func(ctx context.Context, _ *access.Judge, parser guard.Parser, query *sqltree.Node) error {
		return bindParameters(ctx, parser, query, parameters)
	})
	if err != nil {
		return nil, err
	}
	return e.run()
}

// Describe checks a statement as Run would, and runs nothing.
func (s *Service) Describe(ctx context.Context, session Session, sql string) (Description, error) {
	ctx, statement, err := s.read(ctx, session, sql)
	if err != nil {
		return Description{}, err
	}
	if statement.command != nil {
		return Description{Columns: statement.command.columns}, nil
	}
	return s.describe(ctx, session, statement.query)
}

func (s *Service) describe(ctx context.Context, session Session, query string) (Description, error) {
	e, err := s.start(ctx, session, query, nil)
	if err != nil {
		return Description{}, err
	}
	defer e.close()
	answer, err := e.submit(describeQuery)
	return answer.Description, err
}

func (s *Service) read(ctx context.Context, session Session, sql string) (context.Context, statement, error) {
	ctx = access.WithStatement(ctx, sql)
	parsed, err := parseStatement(sql, session.Path)
	if c := parsed.command; session.ReadOnly && c != nil && c.list == nil {
		err = fault.Userf("%s is refused: this session may only read", c.tag)
	}
	return ctx, parsed, s.recordRefusal(ctx, session, err)
}

// recordRefusal audits a statement that was refused before any decision.
func (s *Service) recordRefusal(ctx context.Context, session Session, cause error) error {
	if cause == nil {
		return nil
	}
	return s.config.Access.Read(ctx, session.Principal, func(judge *access.Judge) error { return refuse(ctx, judge, cause) })
}

// refuse audits a failure, unless its reader only hung up.
func refuse(ctx context.Context, reader *access.Judge, cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return reader.Refuse(ctx, "QUERY", cause)
}
