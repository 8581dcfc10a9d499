package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/dashboard"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/project"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// Dashboard is one of which the caller may see a tile.
type Dashboard struct {
	// ID outlasts deploys, and does not name the pipeline, which a viewer may not know of.
	ID          string `json:"id"`
	Title       string `json:"title"`
	Description string `json:"description"`
	// RefreshMilliseconds is zero if it does not refresh by itself.
	RefreshMilliseconds int64 `json:"refresh_milliseconds"`
}

// DashboardChoices asks for a dashboard's rows.
type DashboardChoices struct {
	// Filters has a value by each filter's name.
	Filters map[string]string `json:"filters,omitempty"`
	// OnlyTiles leaves out the filters, whose queries a refresh need not repeat.
	OnlyTiles bool `json:"only_tiles,omitempty"`
}

// DashboardRows answers DashboardChoices.
type DashboardRows struct {
	Dashboard
	Filters []DashboardFilter `json:"filters,omitempty"`
	Tiles   []DashboardTile   `json:"tiles"`
}

// DashboardFilter is a filter with what can be chosen, and what is.
type DashboardFilter struct {
	Name     string   `json:"name"`
	Label    string   `json:"label"`
	Value    string   `json:"value"`
	Values   []string `json:"values"`
	Required bool     `json:"required"`
	// Tables means that each value is the end of a table's name.
	Tables bool   `json:"tables"`
	Error  *Error `json:"error,omitempty"`
}

// DashboardTile is a tile with its rows, or with why it has none.
type DashboardTile struct {
	project.Looks
	Result *Preview `json:"result,omitempty"`
	Error  *Error   `json:"error,omitempty"`
}

func (s *Server) dashboardRoutes() []route {
	return []route{
		endpoint("GET /dashboards", "List the dashboards of which the caller may see a tile", s.listDashboards),
		endpoint("POST /dashboards/{id}", "Run a dashboard's tiles as the caller", s.runDashboard),
	}
}

// shownDashboard is a dashboard as the caller has it.
type shownDashboard struct {
	Dashboard
	*dashboard.Viewing
	session query.Session
}

// dashboardsOf applies the caller's rights to the dashboards of some pipelines.
func (s *Server) dashboardsOf(ctx context.Context, c call, choices map[string]string, pipelines ...store.Pipeline) (shown []shownDashboard, err error) {
	judge, err := c.judge()
	if err != nil {
		return nil, err
	}
	readable, err := guard.Visible(ctx, judge, access.Select)
	if err != nil {
		return nil, err
	}
	var tables []string
	for _, dataset := range readable {
		tables = append(tables, dataset.Name)
	}
	for _, pipeline := range pipelines {
		definition, err := s.definitions.of(ctx, pipeline)
		if err != nil {
			return nil, err
		}
		owns, err := judge.Decide(ctx, access.Own, pipeline.Ref())
		if err != nil {
			return nil, err
		}
		for _, d := range definition.dashboards {
			if viewing := d.For(dashboard.Viewer{Tables: tables, Owner: owns.Allowed}, choices); viewing != nil {
				described := Dashboard{fmt.Sprintf("%d-%s", pipeline.ID, d.Name), d.Title, d.Description, d.Refresh.Milliseconds()}
				shown = append(shown, shownDashboard{described, viewing, query.Session{Principal: c.caller, Path: d.Path, TimeZone: d.TimeZone, ReadOnly: true, Background: true}})
			}
		}
	}
	return shown, nil
}

func (s *Server) listDashboards(ctx context.Context, c call, _ None) ([]Dashboard, error) {
	pipelines, err := s.Store.Pipelines(ctx)
	if err != nil {
		return nil, err
	}
	shown, err := s.dashboardsOf(ctx, c, nil, pipelines...)
	list := make([]Dashboard, len(shown))
	for i, d := range shown {
		list[i] = d.Dashboard
	}
	return list, err
}

func (s *Server) findDashboard(ctx context.Context, c call, choices map[string]string) (shownDashboard, error) {
	id := c.PathValue("id")
	missing := fault.Userf("this dashboard was %w, or you have no access to its tables", store.ErrNotFound)
	number, _, _ := strings.Cut(id, "-")
	pipelineID, _ := strconv.ParseInt(number, 10, 64) // no pipeline has the id 0
	pipeline, err := s.Store.PipelineByID(ctx, pipelineID)
	if errors.Is(err, store.ErrNotFound) {
		return shownDashboard{}, missing
	} else if err != nil {
		return shownDashboard{}, err
	}
	shown, err := s.dashboardsOf(ctx, c, choices, pipeline)
	if i := slices.IndexFunc(shown, func(d shownDashboard) bool { return d.ID == id }); i >= 0 {
		return shown[i], nil
	}
	return shownDashboard{}, cmp.Or(err, missing)
}

// tilesAtOnce leaves processes for the viewer's other queries, and cores for a stream.
// A large query uses them all by itself.
var tilesAtOnce = max(2, runtime.NumCPU()/4)

func (s *Server) runDashboard(ctx context.Context, c call, in DashboardChoices) (DashboardRows, error) {
	d, err := s.findDashboard(ctx, c, in.Filters)
	if err != nil {
		return DashboardRows{}, err
	}
	out := DashboardRows{Dashboard: d.Dashboard, Tiles: make([]DashboardTile, len(d.Tiles))}
	var queries errgroup.Group
	queries.SetLimit(tilesAtOnce)
	for i, tile := range d.Tiles {
		queries.Go(func() error {
			result, failure := s.runTile(c, d, tile.Query)
			out.Tiles[i] = DashboardTile{tile.Looks, result, failure}
			return nil
		})
	}
	if !in.OnlyTiles {
		out.Filters = make([]DashboardFilter, len(d.Filters))
		for i, filter := range d.Filters {
			queries.Go(func() error {
				out.Filters[i] = s.offer(c, d, filter)
				return nil
			})
		}
	}
	return out, queries.Wait()
}

func (s *Server) runTile(c call, d shownDashboard, q *dashboard.Query) (*Preview, *Error) {
	session := d.session
	session.Rewrite = func(_ context.Context, _ *access.Judge, _ guard.Parser, tree *sqltree.Node) error {
		d.Rewrite(q, tree)
		return nil
	}
	result, err := s.preview(access.Repeating(c.Context()), session, q.Text, d.Parameters(q)...)
	if err != nil {
		failure, _ := describe(c.Request, err)
		return nil, failure
	}
	return &result, nil
}

func (s *Server) offer(c call, d shownDashboard, filter dashboard.Filter) DashboardFilter {
	offered := DashboardFilter{
		Name: filter.Name, Label: filter.Label, Value: d.Value(filter), Values: append([]string{}, filter.Values...),
		Required: filter.Default != "" || filter.Tables != "", Tables: filter.Tables != "",
	}
	if filter.Query == nil {
		return offered
	}
	var result *Preview
	if result, offered.Error = s.runTile(c, d, filter.Query); result == nil {
		return offered
	}
	for _, row := range result.Rows {
		if values, err := query.Values(row); err == nil && values[0] != nil {
			offered.Values = append(offered.Values, cellText(values[0]))
		}
	}
	return offered
}
