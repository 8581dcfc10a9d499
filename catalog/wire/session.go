package wire

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	psqlwire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerror "github.com/jeroenrinzema/psql-wire/errors"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"sluice/catalog/wire/pgcatalog"
	"sluice/catalog/wire/pgvalue"
	"sluice/internal/access"
	"sluice/internal/store"
)

// silent is psql-wire's logger, which would write tokens and parameters at debug level.
var silent = slog.New(slog.DiscardHandler)

// session is one connection's state. Only cancel is called from other goroutines.
type session struct {
	server *Server
	link   *link
	key    cancelKey
	// alive ends with the connection.
	alive context.Context

	token, database string
	settings        settings
	transaction     transaction
	statements      psqlwire.DefaultStatementCache
	portals         psqlwire.DefaultPortalCache
	// cursors are running queries that go forward only, and end with their transaction.
	cursors map[string]*rows

	mu sync.Mutex
	// working is the context of the statements begun since the last cancel.
	working context.Context
	stop    context.CancelCauseFunc
}

func newSession(ctx context.Context, server *Server, link *link) *session {
	s := &session{server: server, link: link, key: newCancelKey(), alive: ctx, cursors: map[string]*rows{}}
	s.working, s.stop = context.WithCancelCause(ctx)
	s.transaction.status = types.ServerIdle
	link.isPrepared = func(name string) bool {
		statement, _ := s.statements.Get(ctx, name) // never fails
		return statement != nil
	}
	return s
}

// converse returns when the connection has ended. Each session has a psql-wire
// server of its own, so that the hooks are its methods.
func (s *session) converse() {
	defer s.closeCursors()
	server, err := psqlwire.NewServer(s.parse,
		psqlwire.Logger(silent), psqlwire.MessageBufferSize(maxSignInBytes), psqlwire.ExtendTypes(pgvalue.Register),
		psqlwire.SessionAuthStrategy(s.authenticate), psqlwire.ErrorSanitizer(s.noteFailure),
		psqlwire.Statements(func() psqlwire.StatementCache { return &s.statements }),
		psqlwire.Portals(func() psqlwire.PortalCache { return &s.portals }),
		psqlwire.BackendKeyData(func(context.Context) (int32, int32) { return s.key.processID, s.key.secret }),
		psqlwire.TxStatus(func(context.Context) types.ServerStatus { return s.transaction.status }),
		// This comes after the library's own report, and corrects its server_version.
		psqlwire.SessionMiddleware(func(ctx context.Context) (context.Context, error) { return ctx, s.settings.report(s.link) }),
	)
	if err == nil {
		err = server.Serve(&single{link: s.link})
		server.Wait()
		err = errors.Join(err, server.Close())
	}
	if err != nil {
		slog.Error("serve a PostgreSQL client", "error", err)
	}
}

func (s *session) authenticate(ctx context.Context, writer *buffer.Writer, reader *buffer.Reader) (context.Context, error) {
	reader.MaxMessageSize = maxMessageBytes
	return psqlwire.ClearTextPassword(func(ctx context.Context, database, user, token string) (context.Context, bool, error) {
		s.token, s.database = token, strings.ToLower(database)
		if err := s.open(user, psqlwire.ClientParameters(ctx)); err != nil {
			failure := pgerror.Flatten(classify(err))
			return ctx, false, refuse(s.link, failure.Code, failure.Message)
		}
		return ctx, true, s.link.SetDeadline(time.Time{})
	})(ctx, writer, reader)
}

// open starts the session. The token alone says who the user is.
func (s *session) open(user string, parameters psqlwire.Parameters) error {
	principal, err := s.signIn(s.alive)
	if err != nil {
		return err
	}
	leave, err := s.server.seats.take(principal.ID, s.server.maxConnections())
	if err != nil {
		return err
	}
	context.AfterFunc(s.alive, leave)
	// Clients name these when they know of no database.
	if !slices.Contains([]string{"", "postgres", strings.ToLower(user), access.SystemCatalog.Name}, s.database) {
		if err := s.checkDatabase(principal); err != nil {
			return err
		}
	}
	s.settings = newSettings(principal.Name, strconv.Itoa(int(s.key.processID)))
	for name, value := range startupSettings(parameters) {
		if s.settings.initial[name], err = s.checkSetting(s.alive, name, value); err != nil {
			return err
		}
	}
	s.settings.reset()
	return nil
}

// checkDatabase catches a mistyped name. Someone who sees no catalog yet may
// connect to any, and finds it empty until they are granted something.
func (s *session) checkDatabase(principal store.Principal) error {
	return s.server.Access.Read(s.alive, principal, func(reader *access.Judge) error {
		visible, err := new(pgcatalog.Scope).Databases(s.alive, reader)
		if err != nil || len(visible) == 0 || slices.Contains(visible, s.database) {
			return err
		}
		return failf(codes.InvalidCatalogName, "database %q does not exist: connect to %s", s.database, strings.Join(visible, " or "))
	})
}

func (s *session) signIn(ctx context.Context) (store.Principal, error) {
	return s.server.Gate.SignIn(ctx, s.token, s.link.RemoteAddr().String())
}

// begin returns the context of a statement, which a cancel request, a hang-up
// or statement_timeout ends.
func (s *session) begin() (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.settings.timeout(); limit > 0 {
		return context.WithTimeoutCause(s.working, limit, failf(codes.QueryCanceled, "canceling statement due to statement timeout"))
	}
	return context.WithCancel(s.working)
}

func (s *session) cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(failf(codes.QueryCanceled, "canceling statement due to user request"))
	s.working, s.stop = context.WithCancelCause(s.alive)
}

// noteFailure sees every error on its way to the client, also the library's own.
func (s *session) noteFailure(err error) error {
	if s.transaction.status == types.ServerTransactionBlock {
		s.transaction.status = types.ServerTransactionFailed
	}
	return classifyProtocol(err)
}
