package incident

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/secret"
	"sluice/internal/sink"
	"sluice/internal/sink/email"
	"sluice/internal/sink/webhook"
	"sluice/internal/store"
)

const (
	// toWebhook is a recipient that no e-mail address can be.
	toWebhook   = "webhook"
	sendTimeout = 20 * time.Second
)

// Notice is a mail's content, and a webhook's body. It quotes no data.
type Notice struct {
	// ID is the same in a repeat.
	ID        string    `json:"id"`
	Pipeline  string    `json:"pipeline"`
	Run       int64     `json:"run"`
	Condition Condition `json:"event"`
	At        time.Time `json:"at"`
	Subject   string    `json:"subject"`
	Text      string    `json:"text"`
}

// Sender sends notices with the rights of their pipeline's owner.
type Sender struct {
	Access  *access.Authorizer
	Secrets *secret.Vault
}

// SendAll tries each recipient once.
func (s Sender) SendAll(ctx context.Context, about store.Pipeline, to *project.OnFailure, notice Notice) error {
	var errs []error
	for _, recipient := range recipients(to) {
		errs = append(errs, s.send(ctx, about, to, recipient, notice))
	}
	return errors.Join(errs...)
}

func recipients(to *project.OnFailure) []string {
	if to == nil {
		return nil
	}
	list := slices.Compact(slices.Sorted(slices.Values(to.Email)))
	if to.Webhook.Scope != "" {
		list = append(list, toWebhook)
	}
	return list
}

// send's error is a fault.User if a retry alone cannot help.
func (s Sender) send(ctx context.Context, about store.Pipeline, to *project.OnFailure, recipient string, notice Notice) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	address := to.Server
	if recipient == toWebhook {
		address = to.Webhook
	}
	if err := s.Access.RequireSecrets(ctx, store.Principal{ID: about.OwnerID}, address.Scope); err != nil {
		return err
	}
	values, redactor, err := s.Secrets.Resolve(ctx, option.Checked{Secrets: map[string]option.SecretRef{"url": address}})
	if err != nil {
		return err
	}
	if recipient == toWebhook {
		return redactor.Error(post(ctx, values, notice))
	}
	return redactor.Error(email.Send(ctx, values["url"], email.Notice{
		From: to.From, To: recipient, Key: notice.ID + recipient, Subject: notice.Subject, Body: notice.Text + "\n",
	}))
}

// post sends a notice as the one row of a webhook sink.
func post(ctx context.Context, options option.Values, notice Notice) error {
	sender, err := webhook.Kind.Open(options, nil)
	if err != nil {
		return err
	}
	defer sender.Close()
	var columns schema.Columns
	var cells [][]byte
	for _, field := range [][2]string{
		{"id", notice.ID}, {"pipeline", notice.Pipeline}, {"run", strconv.FormatInt(notice.Run, 10)}, {"event", string(notice.Condition)},
		{"at", notice.At.UTC().Format(time.RFC3339)}, {"subject", notice.Subject}, {"text", notice.Text},
	} {
		cell, _ := json.Marshal(field[1]) // a string always marshals
		columns, cells = append(columns, schema.Column{Name: field[0], Type: schema.Of(schema.String)}), append(cells, cell)
	}
	row := sink.Row{Layout: sink.NewLayout(notice.Pipeline, notice.ID, columns), Cells: bytes.Join(cells, []byte{'\t'})}
	result := sender.Send(ctx, []sink.Row{row})[0]
	if result.Outcome == sink.Rejected {
		return fault.As(fault.User, result.Cause)
	}
	return result.Cause
}
