package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"
	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

const (
	signInTimeout = 30 * time.Second
	// maxSignInBytes has room for an OIDC token with many groups.
	maxSignInBytes  = 64 << 10
	maxMessageBytes = 2 << 20
	outputBytes     = 64 << 10
	messagesAhead   = 8
)

var errCancelOnly = errors.New("the connection only asked to cancel a statement")

// link is the connection as psql-wire sees it. It adds what that library leaves
// out: output is buffered until the client waits for it, a client that hangs up
// is noticed while its query runs, and messages are bounded and checked first.
type link struct {
	net.Conn
	output   *bufio.Writer
	messages chan received
	unread   []byte
	// awaited means that the client waits for the answer to the last message.
	awaited bool
	// isPrepared reports whether a statement has that name.
	isPrepared func(name string) bool
}

// received is a whole message, or the reason why no more can come.
type received struct {
	message []byte
	err     error
}

// negotiate answers requests for encryption, and returns once the client starts a session.
func (s *Server) negotiate(conn net.Conn) (*link, error) {
	if err := conn.SetDeadline(time.Now().Add(signInTimeout)); err != nil {
		return nil, err
	}
	for encrypted := false; ; {
		message, err := readMessage(conn, 0, maxSignInBytes)
		if err != nil || len(message) < 8 {
			return nil, refuse(conn, codes.ProtocolViolation, "this is Sluice's PostgreSQL endpoint, and that was no start-up message")
		}
		field := func(i int) uint32 { return binary.BigEndian.Uint32(message[4*i:]) }
		switch version := types.Version(field(1)); {
		case version == types.VersionSSLRequest && s.TLS != nil && !encrypted:
			_, err = conn.Write([]byte("S"))
			conn, encrypted = tls.Server(conn, s.TLS), true
		case version == types.VersionSSLRequest || version == types.VersionGSSENC:
			_, err = conn.Write([]byte("N"))
		case version == types.VersionCancel:
			if len(message) == 16 {
				s.cancel(cancelKey{int32(field(2)), int32(field(3))})
			}
			return nil, errors.Join(errCancelOnly, conn.Close())
		case s.TLS != nil && !encrypted:
			return nil, refuse(conn, codes.InvalidAuthorizationSpecification, "this service needs TLS: connect with sslmode=verify-full")
		default:
			return &link{Conn: conn, output: bufio.NewWriterSize(conn, outputBytes), messages: make(chan received, messagesAhead),
				unread: message, awaited: true}, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// readMessage reads a message whose length follows a prefix of that many bytes.
func readMessage(from io.Reader, prefix, limit int) ([]byte, error) {
	message := make([]byte, prefix+4)
	if _, err := io.ReadFull(from, message); err != nil {
		return nil, err
	}
	length := int(binary.BigEndian.Uint32(message[prefix:]))
	if length < 4 || length > limit {
		return nil, buffer.NewMessageSizeExceeded(limit, length)
	}
	message = append(message, make([]byte, length-4)...)
	_, err := io.ReadFull(from, message[prefix+4:])
	return message, err
}

func (l *link) readAhead(ctx context.Context, hangUp func()) {
	defer close(l.messages)
	input := bufio.NewReader(l.Conn)
	for limit := maxSignInBytes; ; limit = maxMessageBytes {
		message, err := readMessage(input, 1, limit)
		exceeded, tooLong := buffer.UnwrapMessageSizeExceeded(err)
		if tooLong && limit == maxMessageBytes {
			// Closing with input unread would lose the error on its way to the client.
			_, _ = input.Discard(exceeded.Size - 4)
		} else if err != nil {
			hangUp()
			return
		}
		select {
		case l.messages <- received{message, err}:
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) Read(p []byte) (int, error) {
	if len(l.unread) == 0 {
		if err := l.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func (l *link) advance() error {
	if l.awaited || len(l.messages) == 0 {
		if err := l.output.Flush(); err != nil {
			return err
		}
	}
	next, open := <-l.messages
	switch {
	case !open:
		return net.ErrClosed
	case next.err != nil:
		return refuse(l, codes.ProgramLimitExceeded, fmt.Sprintf("a statement or its parameters are longer than %d MiB", maxMessageBytes>>20))
	}
	kind := types.ClientMessage(next.message[0])
	l.unread, l.awaited = next.message, kind == types.ClientSync || kind == types.ClientFlush || kind == types.ClientSimpleQuery
	if kind == types.ClientBind {
		return l.checkBind()
	}
	return nil
}

// checkBind keeps from psql-wire a malformed Bind, at which it panics, and one
// for an unknown statement, at which it hangs up. Describing that statement
// gives the error that the client should get.
func (l *link) checkBind() (err error) {
	var bind pgproto3.Bind
	if bind.Decode(l.unread[5:]) != nil {
		return refuse(l, codes.ProtocolViolation, "the Bind message is malformed")
	}
	if !l.isPrepared(bind.PreparedStatement) {
		l.unread, err = (&pgproto3.Describe{ObjectType: 'S', Name: bind.PreparedStatement}).Encode(nil)
	}
	return err
}

func (l *link) Write(p []byte) (int, error) { return l.output.Write(p) }

func (l *link) Close() error { return errors.Join(l.output.Flush(), l.Conn.Close()) }

func send(to io.Writer, message pgproto3.BackendMessage) error {
	encoded, err := message.Encode(nil)
	if err == nil {
		_, err = to.Write(encoded)
	}
	return err
}

// refuse tells the client why its connection ends, and returns that as an error.
func refuse(client io.Writer, code codes.Code, reason string) error {
	return errors.Join(errors.New(reason), send(client, &pgproto3.ErrorResponse{Severity: "FATAL", Code: string(code), Message: reason}))
}

// single is a listener that has one connection to give.
type single struct {
	*link
	given bool
}

func (s *single) Accept() (net.Conn, error) {
	if s.given {
		return nil, net.ErrClosed
	}
	s.given = true
	return s.link, nil
}

func (s *single) Addr() net.Addr { return s.LocalAddr() }
func (s *single) Close() error   { return nil }
