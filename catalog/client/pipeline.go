package client

import (
	"context"
	"fmt"
	"net/http"

	"sluice/catalog/api"
	"sluice/internal/store"
)

// Deploy stores a pipeline or a job, with its schedule.
func (c *Client) Deploy(ctx context.Context, deployment api.Deployment) (api.Deployed, error) {
	return request[api.Deployed](ctx, c, http.MethodPost, "/pipelines", deployment)
}

// Pipelines lists the pipelines and jobs that the caller may run.
func (c *Client) Pipelines(ctx context.Context) ([]api.PipelineStatus, error) {
	return request[[]api.PipelineStatus](ctx, c, http.MethodGet, "/pipelines", nil)
}

// Pipeline shows a pipeline or job with its open run, or else its last one.
func (c *Client) Pipeline(ctx context.Context, name string) (api.PipelineStatus, error) {
	return request[api.PipelineStatus](ctx, c, http.MethodGet, path("/pipelines/%s", name), nil)
}

// EventsAfter returns up to api.MaxEvents events that follow the one given.
func (c *Client) EventsAfter(ctx context.Context, name string, id int64) ([]store.Event, error) {
	return request[[]store.Event](ctx, c, http.MethodGet, path("/pipelines/%s/events?after=", name)+fmt.Sprint(id), nil)
}

// LastEvents returns up to api.MaxEvents events, starting count from the end.
func (c *Client) LastEvents(ctx context.Context, name string, count uint) ([]store.Event, error) {
	return request[[]store.Event](ctx, c, http.MethodGet, path("/pipelines/%s/events?last=", name)+fmt.Sprint(count), nil)
}

// Graph gives a pipeline's tables and flows, as the console draws them.
func (c *Client) Graph(ctx context.Context, name string) (api.Graph, error) {
	return request[api.Graph](ctx, c, http.MethodGet, path("/pipelines/%s/graph", name), nil)
}
