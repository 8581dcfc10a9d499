package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
	"sluice/internal/access"
	"sluice/internal/store"
)

// Grant gives privileges.
func (c *Client) Grant(ctx context.Context, change api.GrantChange) error {
	return c.send(ctx, http.MethodPost, "/grants", change)
}

// Revoke takes privileges back.
func (c *Client) Revoke(ctx context.Context, change api.GrantChange) error {
	return c.send(ctx, http.MethodPost, "/grants/revoke", change)
}

// Explain says what a user may do with an object, and why.
func (c *Client) Explain(ctx context.Context, user string, object api.Object) ([]access.Explanation, error) {
	return request[[]access.Explanation](ctx, c, http.MethodPost, "/access/explain", api.AccessQuestion{User: user, Object: object})
}

// Who lists the users who may read an object.
func (c *Client) Who(ctx context.Context, object api.Object) ([]access.Explanation, error) {
	return request[[]access.Explanation](ctx, c, http.MethodPost, "/access/who", object)
}

// Restrictions lists the Rego that narrows access.
func (c *Client) Restrictions(ctx context.Context) ([]store.Restriction, error) {
	return request[[]store.Restriction](ctx, c, http.MethodGet, "/restrictions", nil)
}

// PutRestriction adds or replaces Rego that narrows access.
func (c *Client) PutRestriction(ctx context.Context, name, rego string) error {
	return c.send(ctx, http.MethodPut, path("/restrictions/%s", name), api.Rego{Rego: rego})
}

// RemoveRestriction removes Rego that narrows access.
func (c *Client) RemoveRestriction(ctx context.Context, name string) error {
	return c.send(ctx, http.MethodDelete, path("/restrictions/%s", name), nil)
}
