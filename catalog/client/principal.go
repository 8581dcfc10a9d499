package client

import (
	"context"
	"net/http"
	"strconv"

	"sluice/catalog/api"
	"sluice/internal/store"
)

// Me says whose token the client has.
func (c *Client) Me(ctx context.Context) (store.Identity, error) {
	return request[store.Identity](ctx, c, http.MethodGet, "/me", nil)
}

// Users lists users and service accounts.
func (c *Client) Users(ctx context.Context) ([]store.Identity, error) {
	return request[[]store.Identity](ctx, c, http.MethodGet, "/users", nil)
}

// AddUser makes a user and returns their first token.
func (c *Client) AddUser(ctx context.Context, user api.NewUser) (api.IssuedToken, error) {
	return request[api.IssuedToken](ctx, c, http.MethodPost, "/users", user)
}

// RemoveUser removes a user with their tokens and grants.
func (c *Client) RemoveUser(ctx context.Context, name string) error {
	return c.send(ctx, http.MethodDelete, path("/users/%s", name), nil)
}

// Tokens lists a user's tokens.
func (c *Client) Tokens(ctx context.Context, user string) ([]store.Token, error) {
	return request[[]store.Token](ctx, c, http.MethodGet, path("/users/%s/tokens", user), nil)
}

// IssueToken gives a user another token.
func (c *Client) IssueToken(ctx context.Context, user string, token api.NewToken) (api.IssuedToken, error) {
	return request[api.IssuedToken](ctx, c, http.MethodPost, path("/users/%s/tokens", user), token)
}

// RevokeToken ends one of a user's tokens.
func (c *Client) RevokeToken(ctx context.Context, user string, id int64) error {
	return c.send(ctx, http.MethodDelete, path("/users/%s/tokens/%s", user, strconv.FormatInt(id, 10)), nil)
}

// RevokeTokens ends all of a user's tokens.
func (c *Client) RevokeTokens(ctx context.Context, user string) error {
	return c.send(ctx, http.MethodDelete, path("/users/%s/tokens", user), nil)
}

// Groups lists groups and their direct members.
func (c *Client) Groups(ctx context.Context) ([]api.Group, error) {
	return request[[]api.Group](ctx, c, http.MethodGet, "/groups", nil)
}

// AddMembers puts users or groups into a group, making it if need be.
func (c *Client) AddMembers(ctx context.Context, group string, members ...string) error {
	return c.send(ctx, http.MethodPost, path("/groups/%s/members", group), api.Members{Members: members})
}

// RemoveMembers takes users or groups out of a group.
func (c *Client) RemoveMembers(ctx context.Context, group string, members ...string) error {
	return c.send(ctx, http.MethodPost, path("/groups/%s/members/remove", group), api.Members{Members: members})
}

// RemoveGroup removes a group with its grants.
func (c *Client) RemoveGroup(ctx context.Context, group string) error {
	return c.send(ctx, http.MethodDelete, path("/groups/%s", group), nil)
}
