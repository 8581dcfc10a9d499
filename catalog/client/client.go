// Package client calls the catalog service's HTTP API. A failure that the
// service reports is an *api.Error.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sluice/catalog/api"
)

// Client calls one service as one user.
type Client struct{ address, token string }

// New returns a client of the service at an address such as https://host:port.
func New(address, token string) *Client {
	return &Client{strings.TrimRight(address, "/"), strings.TrimSpace(token)}
}

// path fills each %s of a route's path with a name, escaped.
func path(format string, names ...string) string {
	escaped := make([]any, len(names))
	for i, name := range names {
		escaped[i] = url.PathEscape(name)
	}
	return fmt.Sprintf(format, escaped...)
}

// request sends in, unless it is nil, to a path below api.Prefix and decodes the answer.
func request[Out any](ctx context.Context, c *Client, method, path string, in any) (Out, error) {
	var out Out
	response, err := c.open(ctx, method, path, in)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return out, nil
	}
	if err := json.NewDecoder(response.Body).Decode(&out); err != nil {
		return out, fmt.Errorf("read the answer of %s: %w", c.address, err)
	}
	return out, nil
}

// send is like request for a route that answers nothing.
func (c *Client) send(ctx context.Context, method, path string, in any) error {
	_, err := request[api.None](ctx, c, method, path, in)
	return err
}

// open returns a successful response, whose body the caller closes.
func (c *Client) open(ctx context.Context, method, path string, in any) (*http.Response, error) {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, c.address+api.Prefix+path, &body)
	if err != nil {
		return nil, fmt.Errorf("reach the catalog service: %w", err)
	}
	r.Header.Set("Authorization", "Bearer "+c.token)
	r.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return nil, fmt.Errorf("reach the catalog service: %w", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	failure := new(api.Error)
	if json.NewDecoder(response.Body).Decode(failure) != nil || failure.Message == "" {
		return nil, fmt.Errorf("%s answered %s: is that the catalog service?", c.address, response.Status)
	}
	return nil, failure
}
