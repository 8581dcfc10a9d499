package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
)

// Plan says what deploying a pipeline would change.
func (c *Client) Plan(ctx context.Context, deployment api.Deployment) (api.Planned, error) {
	return request[api.Planned](ctx, c, http.MethodPost, "/plans", deployment)
}
