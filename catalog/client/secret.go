package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
	"sluice/internal/store"
)

// Secrets lists the secrets in the scopes that the caller may know of.
func (c *Client) Secrets(ctx context.Context) ([]store.Secret, error) {
	return request[[]store.Secret](ctx, c, http.MethodGet, "/secrets", nil)
}

// PutSecret stores or replaces a secret.
func (c *Client) PutSecret(ctx context.Context, scope, key, value string) error {
	return c.send(ctx, http.MethodPut, path("/secrets/%s/%s", scope, key), api.NewSecret{Value: value})
}

// DeleteSecret removes a secret.
func (c *Client) DeleteSecret(ctx context.Context, scope, key string) error {
	return c.send(ctx, http.MethodDelete, path("/secrets/%s/%s", scope, key), nil)
}
