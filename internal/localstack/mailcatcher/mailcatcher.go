// Package mailcatcher is the local stack's SMTP server. It accepts any message
// on loopback, delivers none, and keeps the newest as .eml files.
package mailcatcher

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"sluice/internal/localstack"
)

const (
	usualPort       = 1025
	maxMessages     = 1000
	maxMessageBytes = 10 << 20
)

// Catcher is a running server.
type Catcher struct {
	Address  string // host:port
	server   *smtp.Server
	listener net.Listener
	dir      string

	mu    sync.Mutex
	names []string // of the kept files, oldest first
	last  int64    // the newest file's number
}

// Start runs a server that keeps its messages in dir.
func Start(dir string) (*Catcher, error) {
	c := &Catcher{dir: dir}
	if err := c.open(); err != nil {
		return nil, fmt.Errorf("start the mail catcher: %w", err)
	}
	c.Address = c.listener.Addr().String()
	c.server = smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{catcher: c}, nil }))
	c.server.Domain = "localhost"
	c.server.MaxMessageBytes = maxMessageBytes
	c.server.AllowInsecureAuth = true
	c.server.EnableSMTPUTF8 = true
	c.server.ErrorLog = log.New(io.Discard, "", 0) // each sender is told its own errors
	go func() { _ = c.server.Serve(c.listener) }() // returns at Stop
	return c, nil
}

func (c *Catcher) open() (err error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if c.names, err = messageFiles(c.dir); err != nil {
		return err
	}
	c.listener, err = localstack.ListenAgain(c.dir, usualPort)
	return err
}

// Stop ends the server and its connections.
func (c *Catcher) Stop() {
	c.server.Close()
	c.listener.Close() // in case Serve had not begun
}

func (c *Catcher) keep(message []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = max(c.last+1, time.Now().UnixNano())
	name, unfinished := fmt.Sprintf("%019d%s", c.last, extension), filepath.Join(c.dir, "unfinished")
	if err := os.WriteFile(unfinished, message, 0o600); err != nil {
		return err
	}
	if err := os.Rename(unfinished, filepath.Join(c.dir, name)); err != nil {
		return err
	}
	for c.names = append(c.names, name); len(c.names) > maxMessages; c.names = c.names[1:] {
		if err := os.Remove(filepath.Join(c.dir, c.names[0])); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// session records the envelope in headers, as a delivering server does.
type session struct {
	catcher *Catcher
	message bytes.Buffer
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, _ string) error { return nil }), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	_, err := fmt.Fprintf(&s.message, "Return-Path: <%s>\r\n", from)
	return err
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	_, err := fmt.Fprintf(&s.message, "Delivered-To: %s\r\n", to)
	return err
}

func (s *session) Data(data io.Reader) error {
	if _, err := s.message.ReadFrom(data); err != nil {
		return err
	}
	return s.catcher.keep(s.message.Bytes())
}

func (s *session) Reset()        { s.message.Reset() }
func (s *session) Logout() error { return nil }
