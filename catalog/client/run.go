package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"sluice/catalog/api"
)

// StartRun starts a run or a stream, and does not wait for it.
func (c *Client) StartRun(ctx context.Context, name string, run api.NewRun) (api.StartedRun, error) {
	return request[api.StartedRun](ctx, c, http.MethodPost, path("/pipelines/%s/runs", name), run)
}

// Runs lists the latest runs.
func (c *Client) Runs(ctx context.Context, name string) ([]api.RunReport, error) {
	return request[[]api.RunReport](ctx, c, http.MethodGet, path("/pipelines/%s/runs", name), nil)
}

// AwaitRun reports on a run when it ends or the wait is over, with the warnings
// that follow the given event.
func (c *Client) AwaitRun(ctx context.Context, name string, id int64, wait time.Duration, afterEvent int64) (api.RunReport, error) {
	rest := fmt.Sprintf("%d?wait=%d&after=%d", id, wait.Milliseconds(), afterEvent)
	return request[api.RunReport](ctx, c, http.MethodGet, path("/pipelines/%s/runs/", name)+rest, nil)
}

// TellRun asks a run to "stop", "pause" or "resume", and does not wait for that.
func (c *Client) TellRun(ctx context.Context, name string, id int64, verb string) error {
	return c.send(ctx, http.MethodPost, path("/pipelines/%s/runs/%s/%s", name, fmt.Sprint(id), verb), nil)
}
