// Package wire is the catalog service's door for clients of PostgreSQL: psql,
// drivers and BI tools. The database is a catalog and the password is a token.
//
// A connection holds settings and a token, but no rights: every statement signs
// in again and goes through package query, as one sent over HTTP does. Rows are
// passed on as they are made, so a slow client holds its query back. A transaction
// is only a state that clients expect: each statement reads a snapshot of its own.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"log/slog"
	"math"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"sluice/catalog/query"
	"sluice/internal/access"
)

const acceptRetry = 100 * time.Millisecond

// Server answers the PostgreSQL protocol. Do not copy one that has served.
type Server struct {
	Access  *access.Authorizer
	Gate    *access.Gate
	Queries *query.Service
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// MaxConnections bounds the sessions; 0 means DefaultMaxConnections.
	MaxConnections int

	seats    seats
	sessions sync.Map // by cancelKey
}

// cancelKey lets whoever holds it stop a session's statement.
type cancelKey struct{ processID, secret int32 }

func newCancelKey() cancelKey {
	var random [8]byte
	rand.Read(random[:])
	bits := binary.BigEndian.Uint64(random[:])
	return cancelKey{int32(bits>>32) & math.MaxInt32, int32(bits)}
}

// Serve answers until ctx ends, and then closes the listener and every connection.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	listener = netutil.LimitListener(listener, s.maxConnections()+lobby)
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { listener.Close() })
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { s.serve(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return nil
		default: // such as too many open files, which passes
			slog.Error("accept a PostgreSQL client", "error", err)
			time.Sleep(acceptRetry)
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	ctx, hangUp := context.WithCancel(access.WithOrigin(ctx, "postgres "+conn.RemoteAddr().String()))
	defer hangUp()
	context.AfterFunc(ctx, func() { conn.Close() })
	link, err := s.negotiate(conn)
	if err != nil {
		return // the client has been told, or has gone
	}
	go link.readAhead(ctx, hangUp)
	session := newSession(ctx, s, link)
	s.sessions.Store(session.key, session)
	defer s.sessions.Delete(session.key)
	session.converse()
}

func (s *Server) cancel(key cancelKey) {
	if found, ok := s.sessions.Load(key); ok {
		found.(*session).cancel()
	}
}
