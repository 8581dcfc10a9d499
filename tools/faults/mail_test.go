//go:build conformance && linux

package faults

import (
	"io"
	"log"
	"net"
	"net/mail"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/emersion/go-smtp"
)

var alertInSubject = regexp.MustCompile(`\((\S+)\)`)

// inbox is a mail server that remembers which alert went to whom.
type inbox struct {
	address string
	stop    func()
	// loseAnswer, if set, is closed by the next mail, which is kept but not acknowledged.
	loseAnswer atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// alerts has "ALERT recipient" by Message-ID, as a receiver drops repeats by that.
	alerts  map[string]string
	repeats int
}

func (b *inbox) start() error {
	listener, err := net.Listen("tcp", b.address)
	if err != nil {
		return err
	}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return &letter{inbox: b, conn: conn}, nil }))
	server.ErrorLog = log.New(io.Discard, "", 0)
	go server.Serve(listener) //nolint:errcheck // returns at Close
	b.stop = func() {
		server.Close()
		listener.Close() // the server may not have taken it yet
	}
	return nil
}

func (b *inbox) received() (alerts []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, alert := range b.alerts {
		alerts = append(alerts, alert)
	}
	return alerts
}

type letter struct {
	*inbox
	conn *smtp.Conn
	to   string
}

func (l *letter) Mail(string, *smtp.MailOptions) error { return nil }
func (l *letter) Reset()                               {}
func (l *letter) Logout() error                        { return nil }

func (l *letter) Rcpt(to string, _ *smtp.RcptOptions) error {
	l.to = to
	return nil
}

func (l *letter) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err == nil {
		_, err = io.Copy(io.Discard, message.Body)
	}
	if err != nil {
		return err
	}
	alert := message.Header.Get("Subject")
	if found := alertInSubject.FindStringSubmatch(alert); found != nil {
		alert = found[1]
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	id := message.Header.Get("Message-ID")
	if l.alerts[id] != "" {
		l.repeats++
	}
	l.alerts[id] = alert + " " + l.to
	if lost := l.loseAnswer.Swap(nil); lost != nil {
		defer close(*lost)
		return l.conn.Conn().Close()
	}
	return nil
}
