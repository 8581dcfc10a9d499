package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"sluice/internal/sink"
)

const (
	// timeout bounds the greeting and sign-in, and then each mail.
	timeout     = time.Minute
	dialTimeout = 10 * time.Second
	quitTimeout = time.Second
	// idleLimit is short of when a firewall may have dropped a session without a word.
	idleLimit = time.Minute

	serviceClosing = 421
	// quotaExceeded is how Gmail refuses all mail until the next day.
	quotaExceeded = "5.4.5"
)

// connection is one session with the server, made when it is first needed and
// again after it breaks.
type connection struct {
	server  server
	socket  net.Conn
	client  *mail.Client
	session *smtp.Client
	usedAt  time.Time
}

func (c *connection) send(ctx context.Context, message *mail.Msg) sink.Result {
	if time.Since(c.usedAt) > idleLimit {
		c.drop()
	}
	if c.session != nil {
		// Servers end idle or long sessions, which is no outage.
		if result := c.submit(ctx, message); result.Outcome != sink.Unavailable {
			return result
		}
	}
	if err := c.connect(ctx); err != nil {
		c.drop()
		return sink.Result{Outcome: sink.Unavailable, Cause: fmt.Errorf("connect to mail server %s: %w", c.server.address(), err)}
	}
	return c.submit(ctx, message)
}

func (c *connection) connect(ctx context.Context) (err error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dial := dialer.DialContext
	if c.server.implicitTLS {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	// Holding the socket lets a stop interrupt go-mail, and a failed sign-in close it.
	socket, err := dial(ctx, "tcp", c.server.address())
	if err != nil {
		return err
	}
	c.socket = socket
	defer c.interruptOn(ctx)()
	dialed := mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return socket, nil })
	if c.client, err = mail.NewClient(c.server.host, append(c.server.settings(), dialed)...); err != nil {
		return err
	}
	c.session, err = c.client.DialToSMTPClientWithContext(ctx)
	return err
}

func (c *connection) interruptOn(ctx context.Context) (stop func() bool) {
	socket := c.socket
	return context.AfterFunc(ctx, func() { socket.Close() })
}

func (c *connection) submit(ctx context.Context, message *mail.Msg) sink.Result {
	defer c.interruptOn(ctx)()
	c.usedAt = time.Now()
	err := c.session.UpdateDeadline(timeout)
	if err == nil {
		err = c.client.SendWithSMTPClient(c.session, message)
	}
	if err == nil {
		return sink.Result{}
	}
	failure, ok := errors.AsType[*mail.SendError](err)
	if !ok {
		c.drop()
		return sink.Result{Outcome: sink.Unavailable, Cause: err}
	}
	result := classify(failure)
	// Only after a refused recipient is the session surely ready for another mail.
	if failure.Reason != mail.ErrSMTPRcptTo || failure.ErrorCode() == 0 || result.Outcome == sink.Unavailable {
		c.drop()
	}
	return result
}

// classify tells failures of the mail from those of the server or the account.
func classify(failure *mail.SendError) sink.Result {
	result := sink.Result{Cause: failure}
	code := failure.ErrorCode() // 0 if the server gave no answer
	switch {
	case code == serviceClosing, failure.EnhancedStatusCode() == quotaExceeded,
		failure.Reason == mail.ErrConnCheck, failure.Reason == mail.ErrSMTPMailFrom:
		result.Outcome = sink.Unavailable
	case code == 530, code == 535: // some servers ask for a sign-in only at the recipient
		result.Outcome = sink.Unavailable
	case code >= 500:
		result.Outcome = sink.Rejected
	default:
		result.Outcome = sink.Deferred
		result.Uncertain = code == 0 && failure.Reason == mail.ErrSMTPDataClose
	}
	return result
}

// quit ends the session politely, if that is quick.
func (c *connection) quit() {
	if c.session != nil && c.session.UpdateDeadline(quitTimeout) == nil {
		_ = c.session.Quit() // all mail has been accepted or not by now
	}
	c.drop()
}

func (c *connection) drop() {
	if c.socket != nil {
		c.socket.Close()
	}
	*c = connection{server: c.server}
}
