package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
	"sluice/catalog/ask"
)

// Ask puts a question in plain language.
func (c *Client) Ask(ctx context.Context, question string) (ask.Answer, error) {
	return request[ask.Answer](ctx, c, http.MethodPost, "/ask", api.Question{Question: question})
}
