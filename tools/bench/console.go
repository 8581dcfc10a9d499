package main

import (
	"context"
	"fmt"
	"time"

	"sluice/catalog/api"
	"sluice/catalog/client"
)

// console makes the requests of a browser that shows FinGuard.
type console struct {
	*client.Client
	dashboard api.Dashboard
}

func openConsole(ctx context.Context, s *stack) (console, error) {
	service := client.New(s.URL, s.AdminToken)
	dashboards, err := service.Dashboards(ctx)
	if err != nil {
		return console{}, err
	}
	if len(dashboards) != 1 {
		return console{}, fmt.Errorf("there are %d dashboards, not FinGuard's alone", len(dashboards))
	}
	return console{service, dashboards[0]}, nil
}

func (c console) refreshDashboard(ctx context.Context) error {
	rows, err := c.RunDashboard(ctx, c.dashboard.ID, api.DashboardChoices{OnlyTiles: true})
	for _, tile := range rows.Tiles {
		if tile.Error != nil {
			return fmt.Errorf("tile %s: %w", tile.Title, tile.Error)
		}
	}
	return err
}

// stayOpen is one tab on the pipeline's graph and one on the dashboard.
func (c console) stayOpen(ctx context.Context, done <-chan struct{}) error {
	graph, dashboard := time.Tick(time.Second), time.Tick(time.Duration(c.dashboard.RefreshMilliseconds)*time.Millisecond)
	for {
		var err error
		select {
		case <-done:
			return nil
		case <-graph:
			_, err = c.Graph(ctx, "finguard")
		case <-dashboard:
			err = c.refreshDashboard(ctx)
		}
		if err != nil {
			return err
		}
	}
}
