//go:debug x509usefallbackroots=1

package email

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	netmail "net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"sluice/internal/stacktest"
	"sluice/internal/stacktest/testcert"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

var (
	trustOnce   sync.Once
	trustedCert testcert.Certificate
)

// trusted is the TLS of the only certificate that this process trusts.
func trusted(t *testing.T) *tls.Config {
	trustOnce.Do(func() {
		trustedCert = testcert.New(t)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(trustedCert.PEM))
		x509.SetFallbackRoots(roots)
	})
	return trustedCert.Server
}

type received struct {
	recipients []string
	header     netmail.Header
	body       string
	encrypted  bool
}

// mailServer is an SMTP server. Its first fields are set before start.
type mailServer struct {
	startTLS, implicitTLS *tls.Config
	password              string
	// onRecipient and onData may refuse a mail. onData runs once it has been received.
	onRecipient func(to string, attempt int) error
	onData      func(conn *smtp.Conn, nth int) error

	mutex    sync.Mutex
	conns    []*smtp.Conn
	attempts map[string]int
	mails    []received
}

func (m *mailServer) start(t *testing.T) (address string) {
	trusted(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if m.implicitTLS != nil {
		listener = tls.NewListener(listener, m.implicitTLS)
	}
	m.attempts = map[string]int{}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.conns = append(m.conns, conn)
		return &session{server: m, conn: conn}, nil
	}))
	server.TLSConfig, server.AllowInsecureAuth, server.ErrorLog = m.startTLS, true, log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func (m *mailServer) received() []received {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.mails)
}

func (m *mailServer) sessions() []*smtp.Conn {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.conns)
}

// inboxes names the recipients of all mail, sorted.
func (m *mailServer) inboxes() string {
	var all []string
	for _, mail := range m.received() {
		all = append(all, mail.recipients...)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

type session struct {
	server     *mailServer
	conn       *smtp.Conn
	signedIn   bool
	recipients []string
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *session) Reset()                   { s.recipients = nil }
func (s *session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "me@example.com" && password == s.server.password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if s.server.password != "" && !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.mutex.Lock()
	defer s.server.mutex.Unlock()
	s.server.attempts[to]++
	s.recipients = append(s.recipients, to)
	if s.server.onRecipient == nil {
		return nil
	}
	return s.server.onRecipient(to, s.server.attempts[to])
}

func (s *session) Data(data io.Reader) error {
	message, err := netmail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil {
		return err
	}
	_, encrypted := s.conn.TLSConnectionState()
	s.server.mutex.Lock()
	s.server.mails = append(s.server.mails, received{s.recipients, message.Header, strings.TrimSpace(string(body)), encrypted})
	nth := len(s.server.mails)
	s.server.mutex.Unlock()
	if s.server.onData == nil {
		return nil
	}
	return s.server.onData(s.conn, nth)
}
