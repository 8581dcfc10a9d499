package client

import (
	"context"
	"net/http"

	"sluice/catalog/api"
)

// Dashboards lists those of which the caller may see a tile.
func (c *Client) Dashboards(ctx context.Context) ([]api.Dashboard, error) {
	return request[[]api.Dashboard](ctx, c, http.MethodGet, "/dashboards", nil)
}

// RunDashboard runs a dashboard's tiles as the caller.
func (c *Client) RunDashboard(ctx context.Context, id string, choices api.DashboardChoices) (api.DashboardRows, error) {
	return request[api.DashboardRows](ctx, c, http.MethodPost, path("/dashboards/%s", id), choices)
}
