package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
)

// ConsoleAddress returns an address that signs one browser in as this user. It
// holds a code that works once and not for long, in the part that no server is sent.
func (c *Client) ConsoleAddress(ctx context.Context) (string, error) {
	issued, err := request[api.SignInCode](ctx, c, http.MethodPost, "/session/codes", nil)
	return c.address + "/#/sign-in/" + issued.Code, err
}
