// Package email sends one mail for each row, over SMTP.
//
// Row values stay text: the body is escaped by html/template, the subject is
// one encoded line, and the recipient is exactly one address. Nothing is sent
// unencrypted except to this machine.
package email

import (
	"context"
	"errors"

	"sluice/internal/netaddr"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

// remotePerMinute keeps a flood of rows from getting an account blocked at once.
const remotePerMinute = 600

// Kind is the sink of TYPE email.
var Kind = sink.Kind{
	Name: "email",
	Options: []option.Spec{
		{Name: "server", Required: true, Doc: "`smtp://user:password@host:587` for STARTTLS, or `smtps://user:password@host:465` for TLS."},
		{Name: "from", Required: true, Doc: "The sender's address, with or without a name."},
		{Name: "to", Required: true, Doc: "A template that gives one address."},
		{Name: "subject", Required: true, Doc: "A template. Line breaks become spaces."},
		{Name: "template", Doc: "The body's file, by its path from the pipeline's folder: plain text if it ends in `.txt`, else HTML. Without one, the body lists the row's columns."},
		{Name: "key", Doc: "The column that the Message-ID is derived from."},
		{Name: "connections", Kind: option.Count, Default: "4", Doc: "How many mails are sent at once, up to 64."},
		{Name: "max_per_minute", Kind: option.Count, Doc: "The rate limit. Unless it is given, it is 600, and there is none for a server on loopback."},
	},
	Check:     check,
	Addresses: addresses,
	Open:      open,
}

func check(options option.Checked, files sink.Files, columns schema.Columns) error {
	if err := options.RefuseSecrets("subject", "template", "key", "connections", "max_per_minute"); err != nil {
		return err
	}
	_, paceErr := sink.RowByRow(options.Values)
	mistakes := []error{paceErr, sink.CheckColumn("option key", options.Values["key"], columns)}
	if address, written := options.Values["server"]; written {
		_, err := parseServer(address)
		mistakes = append(mistakes, err)
	}
	form, err := newForm(options.Values, files)
	if err == nil {
		err = form.check(columns)
	}
	return errors.Join(append(mistakes, err)...)
}

func addresses(options option.Checked) []string {
	server, err := parseServer(options.Values["server"])
	if err != nil {
		return nil
	}
	return []string{server.address()}
}

type sender struct {
	form *form
	pace sink.Pace
	// connections holds those that are not in use.
	connections chan *connection
}

func open(options option.Values, files sink.Files) (sink.Sender, error) {
	server, err := parseServer(options["server"])
	if err != nil {
		return nil, err
	}
	form, err := newForm(options, files)
	if err != nil {
		return nil, err
	}
	pace, err := sink.RowByRow(options)
	if err != nil {
		return nil, err
	}
	if pace.PerMinute == 0 && !netaddr.IsLoopback(server.host) {
		pace.PerMinute = remotePerMinute
	}
	s := &sender{form, pace, make(chan *connection, pace.Calls)}
	for range pace.Calls {
		s.connections <- &connection{server: server}
	}
	return s, nil
}

func (s *sender) Pace() sink.Pace { return s.pace }

func (s *sender) Send(ctx context.Context, rows []sink.Row) []sink.Result {
	connection := <-s.connections
	defer func() { s.connections <- connection }()
	return sink.Each(rows, func(row sink.Row) sink.Result {
		message, err := s.form.fill(row)
		if err != nil {
			return sink.Result{Outcome: sink.Rejected, Cause: err}
		}
		return connection.send(ctx, message)
	})
}

func (s *sender) Close() {
	for range s.pace.Calls {
		(<-s.connections).quit()
	}
}
