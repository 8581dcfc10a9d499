package client

import (
	"context"
	"net/http"
	"net/url"

	"sluice/catalog/api"
)

// Deliveries lists a pipeline's deliveries in one state, or in any if that is "".
func (c *Client) Deliveries(ctx context.Context, pipeline, state string) (api.Deliveries, error) {
	return request[api.Deliveries](ctx, c, http.MethodGet, path("/pipelines/%s/deliveries", pipeline)+"?state="+url.QueryEscape(state), nil)
}

// ResendDeliveries makes failed deliveries due at once.
func (c *Client) ResendDeliveries(ctx context.Context, pipeline string, choice api.DeliveryChoice) (api.DeliveriesChanged, error) {
	return request[api.DeliveriesChanged](ctx, c, http.MethodPost, path("/pipelines/%s/deliveries/resend", pipeline), choice)
}

// DiscardDeliveries deletes deliveries for good.
func (c *Client) DiscardDeliveries(ctx context.Context, pipeline string, choice api.DeliveryChoice) (api.DeliveriesChanged, error) {
	return request[api.DeliveriesChanged](ctx, c, http.MethodPost, path("/pipelines/%s/deliveries/discard", pipeline), choice)
}
