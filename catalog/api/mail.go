package api

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-message/mail"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/localstack/mailcatcher"
	"sluice/internal/store"
)

const (
	listedMails = 200
	// mailPolicy lets a mail have its own looks, and neither run nor fetch anything.
	mailPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)

// Mail is a message that the local stack's mail catcher holds.
type Mail struct {
	ID       string    `json:"id"`
	Received time.Time `json:"received"`
	From     string    `json:"from"`
	To       []string  `json:"to"`
	Subject  string    `json:"subject"`
}

func (s *Server) mailRoutes() []route {
	return []route{
		endpoint("GET /mail", "List the latest mail that a local stack has caught", s.listMail),
		streaming[None, string]("GET /mail/{id}", "Show the body of a caught mail, as a page that can run nothing", s.showMail),
	}
}

// requireMail admits administrators only, as the mail holds every pipeline's rows.
func (s *Server) requireMail(c call) error {
	if s.Console.MailDir == "" {
		return fault.Userf("caught mail was %w: only the local stack has a mail catcher", store.ErrNotFound)
	}
	return s.require(c, access.Administer, store.Metastore)
}

func (s *Server) listMail(_ context.Context, c call, _ None) ([]Mail, error) {
	if err := s.requireMail(c); err != nil {
		return nil, err
	}
	messages, err := mailcatcher.Latest(s.Console.MailDir, listedMails)
	list := []Mail{}
	for _, m := range slices.Backward(messages) {
		list = append(list, Mail{filepath.Base(m.Path), m.Received, m.From, m.To, m.Subject})
	}
	return list, err
}

func (s *Server) showMail(w http.ResponseWriter, c call, _ None) error {
	if err := s.requireMail(c); err != nil {
		return err
	}
	file, err := os.OpenInRoot(s.Console.MailDir, c.PathValue("id"))
	if err != nil {
		return fault.Userf("this mail was %w", store.ErrNotFound)
	}
	defer file.Close()
	contentType, body, err := mailBody(file)
	if err != nil {
		return fault.Userf("read the mail: %w", err)
	}
	w.Header().Set("Content-Security-Policy", mailPolicy)
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	_, _ = w.Write(body) // fails only if the client has gone
	return nil
}

// mailBody returns a message's first part, as HTML if it is that and else as text.
func mailBody(message io.Reader) (contentType string, body []byte, err error) {
	reader, err := mail.CreateReader(message)
	if err != nil {
		return "", nil, err
	}
	part, err := reader.NextPart()
	if err != nil {
		return "", nil, err
	}
	if contentType, _, _ = strings.Cut(part.Header.Get("Content-Type"), ";"); contentType != "text/html" {
		contentType = "text/plain"
	}
	body, err = io.ReadAll(part.Body)
	return contentType, body, err
}
