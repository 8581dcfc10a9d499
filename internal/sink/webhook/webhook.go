// Package webhook posts each row as JSON to an HTTP endpoint.
//
// Only the URL as configured chooses the host: row values enter its path and
// query escaped, and redirects are not followed.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

const (
	maxTimeoutSeconds = 600
	// drainedBytes is how much of an answer is read so as to keep its connection.
	drainedBytes = 64 << 10
)

// Kind is the sink of TYPE webhook.
var Kind = sink.Kind{
	Name: "webhook",
	Options: []option.Spec{
		{Name: "url", Required: true, Doc: "Where to post. Its path and query are a template."},
		{Name: "authorization", Doc: "The Authorization header, such as `Bearer TOKEN`."},
		{Name: "key", Doc: "The column that the Idempotency-Key header is derived from."},
		{Name: "connections", Kind: option.Count, Default: "4", Doc: "How many requests are made at once, up to 64."},
		{Name: "max_per_minute", Kind: option.Count, Doc: "The rate limit, if any."},
		{Name: "timeout_seconds", Kind: option.Count, Default: "30", Doc: "How long one request may take, up to 600."},
	},
	Check:     check,
	Addresses: addresses,
	Open:      open,
}

func check(options option.Checked, _ sink.Files, columns schema.Columns) error {
	_, paceErr := sink.RowByRow(options.Values)
	mistakes := []error{
		paceErr,
		options.RefuseSecrets("key", "connections", "max_per_minute", "timeout_seconds"),
		sink.CheckColumn("option key", options.Values["key"], columns),
	}
	if options.Values.Count("timeout_seconds") > maxTimeoutSeconds {
		mistakes = append(mistakes, fault.Userf("option timeout_seconds must be at most %d", maxTimeoutSeconds))
	}
	if text, written := options.Values["url"]; written {
		_, hasSecret := options.Secrets["authorization"]
		endpoint, err := parseEndpoint(text, hasSecret || options.Values["authorization"] != "")
		if err == nil {
			err = endpoint.rest.Check(columns)
		}
		mistakes = append(mistakes, err)
	}
	return errors.Join(mistakes...)
}

func addresses(options option.Checked) []string {
	endpoint, err := parseEndpoint(options.Values["url"], false)
	if err != nil {
		return nil
	}
	return []string{endpoint.address}
}

type sender struct {
	endpoint      endpoint
	authorization string
	keyColumn     string
	pace          sink.Pace
	client        *http.Client
}

func open(options option.Values, _ sink.Files) (sink.Sender, error) {
	authorization := options["authorization"]
	if strings.ContainsFunc(authorization, unicode.IsControl) {
		return nil, fault.Userf("option authorization must be one line of text")
	}
	endpoint, err := parseEndpoint(options["url"], authorization != "")
	if err != nil {
		return nil, err
	}
	pace, err := sink.RowByRow(options)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = pace.Calls
	return &sender{endpoint, authorization, options["key"], pace, &http.Client{
		Transport:     transport,
		Timeout:       time.Duration(options.Count("timeout_seconds")) * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (s *sender) Pace() sink.Pace { return s.pace }
func (s *sender) Close()          { s.client.CloseIdleConnections() }

func (s *sender) Send(ctx context.Context, rows []sink.Row) []sink.Result {
	return sink.Each(rows, func(row sink.Row) sink.Result { return s.post(ctx, row) })
}

func (s *sender) post(ctx context.Context, row sink.Row) sink.Result {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := s.request(ctx, row)
	if err != nil {
		return sink.Result{Outcome: sink.Rejected, Cause: s.describe(err)}
	}
	response, err := s.client.Do(request)
	switch {
	case err != nil && connected.Load():
		return sink.Result{Outcome: sink.Deferred, Cause: s.describe(err), Uncertain: true}
	case err != nil:
		return sink.Result{Outcome: sink.Unavailable, Cause: s.describe(err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, drainedBytes) // the status has said it all
	if code := response.StatusCode; code/100 != 2 {
		return sink.Result{Outcome: outcomeOf(code), Cause: s.describe(fmt.Errorf("the answer is %d %s", code, http.StatusText(code)))}
	}
	return sink.Result{}
}

func (s *sender) request(ctx context.Context, row sink.Row) (*http.Request, error) {
	target, err := s.endpoint.fill(row)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(row.JSON()))
	if err != nil {
		return nil, err
	}
	// Otherwise net/http repeats a request with an idempotency key by itself,
	// and the outbox would not know that it may have arrived twice.
	request.GetBody = nil
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "sluice")
	request.Header.Set("Idempotency-Key", row.Identity(s.keyColumn))
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	return request, nil
}

// describe leaves the URL's path and query out, since they often are the credential.
func (s *sender) describe(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("post to %s: %w", s.endpoint.address, err)
}

func outcomeOf(status int) sink.Outcome {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return sink.Unavailable
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly:
		return sink.Deferred
	default:
		return sink.Rejected
	}
}
