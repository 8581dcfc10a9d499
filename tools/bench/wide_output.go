package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/catalog/api"
	"sluice/catalog/client"
)

func (t *trial) timeSink(ctx context.Context, format string, args ...any) error {
	t.Sink = fmt.Sprintf(format, args...)
	return timed(running("sink.sql"))(t, ctx)
}

// mailCounter is an SMTP session that only counts.
type mailCounter struct{ atomic.Int64 }

func (*mailCounter) Mail(string, *smtp.MailOptions) error { return nil }
func (*mailCounter) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (*mailCounter) Reset()                               {}
func (*mailCounter) Logout() error                        { return nil }

func (c *mailCounter) Data(mail io.Reader) error {
	_, err := io.Copy(io.Discard, mail)
	c.Add(1)
	return err
}

func (t *trial) sendMail(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var mails mailCounter
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mails, nil }))
	go func() { _ = server.Serve(listener) }() // a failure shows in the count
	defer server.Close()
	err = t.timeSink(ctx, "TYPE email OPTIONS (server => 'smtp://%s', from => 'shop@example.com', to => '{{.email}}', subject => 'Order {{.id}}')", listener.Addr())
	return errors.Join(err, t.expectRows(int(mails.Load())))
}

func (t *trial) sendToWebhook(ctx context.Context) error {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if json.NewDecoder(r.Body).Decode(new(struct{ ID int })) == nil {
			requests.Add(1)
		}
	}))
	defer server.Close()
	err := t.timeSink(ctx, "TYPE webhook OPTIONS (url => '%s/orders')", server.URL)
	return errors.Join(err, t.expectRows(int(requests.Load())))
}

func (t *trial) sendToKafka(ctx context.Context) error {
	broker, err := kgo.NewClient(kgo.SeedBrokers(t.stack.KafkaBrokers), kgo.AllowAutoTopicCreation(), kgo.ConsumeTopics(t.Name))
	if err != nil {
		return err
	}
	defer broker.Close()
	if err := t.timeSink(ctx, "TYPE kafka OPTIONS (bootstrapServers => '%s', topic => '%s', key => 'id')", t.stack.KafkaBrokers, t.Name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	keys := map[string]bool{}
	for len(keys) < t.Size && ctx.Err() == nil {
		broker.PollFetches(ctx).EachRecord(func(r *kgo.Record) { keys[string(r.Key)] = true })
	}
	return t.expectRows(len(keys))
}

// reading times a reader of a whole table. An untimed query first starts the query process.
func reading(read func(t *trial, ctx context.Context, query string) (rows int, err error)) []step {
	warmUp := func(t *trial, ctx context.Context) error { return t.stack.expect(ctx, "SELECT 1", "1") }
	return []step{generate, runFlows, warmUp, timed(func(t *trial, ctx context.Context) error {
		rows, err := read(t, ctx, "SELECT * FROM "+t.Name+".main.result")
		if err != nil {
			return err
		}
		return t.expectRows(rows)
	})}
}

func (t *trial) readOverWire(ctx context.Context, query string) (int, error) {
	reader, err := t.stack.connect(ctx, "admin", t.stack.AdminToken, t.Name)
	if err != nil {
		return 0, err
	}
	defer reader.Close(ctx)
	rows, _ := reader.Query(ctx, query) // the error comes again from the rows
	defer rows.Close()
	count := 0
	for rows.Next() {
		count++
	}
	return count, rows.Err()
}

func (t *trial) readOverHTTP(ctx context.Context, query string) (count int, err error) {
	result, err := client.New(t.stack.URL, t.stack.AdminToken).SQL(ctx, api.Statement{SQL: query})
	if err != nil {
		return 0, err
	}
	defer result.Close()
	for _, err := range result.Rows() {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

func (t *trial) readThroughCLI(ctx context.Context, query string) (int, error) {
	output, err := t.stack.sluice(ctx, "", "sql", "--format", "csv", query)
	return strings.Count(output, "\n"), err // the header's line end stands for the last, which is trimmed
}
