package project

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

const (
	dashboardFolder = "dashboards"
	maxTiles        = 50
	maxFilters      = 10
	minRefresh      = time.Second
	gridColumns     = 12
	maxDecimals     = 10
)

var filterName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// TileType says how a tile shows its rows.
type TileType string

// The types of tile.
const (
	CounterTile TileType = "counter"
	LineTile    TileType = "line"
	BarTile     TileType = "bar"
	PieTile     TileType = "pie"
	TableTile   TileType = "table"
)

var usualWidths = map[TileType]int{CounterTile: 3, LineTile: 6, BarTile: 6, PieTile: 4, TableTile: 12}

// Dashboard is a file in dashboards/, with its defaults filled in.
type Dashboard struct {
	// Name is the file's, without .yml.
	Name, Title, Description string
	// Refresh is zero for a dashboard that does not refresh by itself.
	Refresh time.Duration
	Filters []Filter
	Tiles   []Tile
}

// Filter is a choice that the viewer makes. It has one of Values, SQL and Tables.
type Filter struct {
	Name, Label string
	// Default is chosen at first. With one, the filter cannot be left empty.
	Default string
	Values  []string
	// SQL gives the values in its first column.
	SQL Query
	// Tables is a table's name that ends in *. The choice is among those that match.
	Tables   string
	Position fault.Position
}

// Query is SQL in a dashboard, with where it starts.
type Query struct {
	Text     string
	Position fault.Position
	// Verbatim means that the lines of Text are those of the file.
	Verbatim bool
}

// Tile is one query and its looks.
type Tile struct {
	Looks
	SQL Query
}

// Looks is how a tile is drawn.
type Looks struct {
	Title string   `json:"title"`
	Type  TileType `json:"type"`
	// Width is in twelfths of the page.
	Width      int    `json:"width"`
	Unit       string `json:"unit,omitempty"`
	Decimals   *int   `json:"decimals,omitempty"`
	Horizontal bool   `json:"horizontal,omitempty"`
}

// Dashboards reads dashboards/*.yml. Its error is fault.Findings, and comes with
// the dashboards that had none.
func (b Bundle) Dashboards() ([]Dashboard, error) {
	var dashboards []Dashboard
	var findings fault.Findings
	for _, file := range b.Files {
		if path.Dir(file.Path) != dashboardFolder || !strings.EqualFold(path.Ext(file.Path), ".yml") {
			continue
		}
		dashboard, err := b.dashboard(file.Path)
		if findings.Add(fault.Position{File: file.Path}, err); err == nil {
			dashboards = append(dashboards, dashboard)
		}
	}
	return dashboards, findings.Err()
}

func (b Bundle) dashboard(file string) (Dashboard, error) {
	dashboard := Dashboard{Name: strings.TrimSuffix(path.Base(file), path.Ext(file))}
	d, root, err := b.document(file)
	if err != nil {
		return dashboard, err
	}
	d.mapping(root, "a dashboard", fields{
		"title":       func(v *yaml.Node) { dashboard.Title = d.text(v, nil) },
		"description": func(v *yaml.Node) { dashboard.Description = d.text(v, nil) },
		"refresh": func(v *yaml.Node) {
			if dashboard.Refresh = d.duration(v); dashboard.Refresh > 0 && dashboard.Refresh < minRefresh {
				d.failf(v, "a dashboard refreshes at most once a second")
			}
		},
		"filters": func(v *yaml.Node) { dashboard.Filters = d.filters(v) },
		"tiles":   func(v *yaml.Node) { dashboard.Tiles = d.tiles(v) },
	}, "title", "tiles")
	return dashboard, d.findings.Err()
}

func (d *document) filters(node *yaml.Node) (filters []Filter) {
	if len(items(node)) > maxFilters {
		d.failf(node, "a dashboard has at most %d filters", maxFilters)
		return nil
	}
	for _, item := range items(node) {
		filter := d.filter(item)
		if slices.ContainsFunc(filters, func(f Filter) bool { return f.Name == filter.Name }) {
			d.failf(item, "there are two filters named %s", filter.Name)
		}
		filters = append(filters, filter)
	}
	return filters
}

func (d *document) filter(node *yaml.Node) Filter {
	f, sources := Filter{Position: d.at(node)}, 0
	d.mapping(node, "a filter", fields{
		"name": func(v *yaml.Node) {
			if f.Name = d.text(v, nil); !filterName.MatchString(f.Name) {
				d.failf(v, "%q cannot name a filter: use lower-case letters, digits and _", f.Name)
			}
		},
		"label":   func(v *yaml.Node) { f.Label = d.text(v, nil) },
		"default": func(v *yaml.Node) { f.Default = d.text(v, nil) },
		"sql":     func(v *yaml.Node) { f.SQL, sources = d.query(v), sources+1 },
		"values": func(v *yaml.Node) {
			for _, item := range items(v) {
				f.Values = append(f.Values, d.text(item, nil))
			}
			sources++
		},
		"tables": func(v *yaml.Node) {
			if f.Tables, sources = d.text(v, nil), sources+1; strings.Count(f.Tables, "*") != 1 || !strings.HasSuffix(f.Tables, "*") {
				d.failf(v, "tables is a name that ends in *, such as gold.sales_*")
			}
		},
	}, "name")
	if sources != 1 {
		d.failf(node, "a filter needs exactly one of values, sql and tables")
	} else if f.Default != "" && f.Values != nil && !slices.Contains(f.Values, f.Default) {
		d.failf(node, "the default %s is not among the values", f.Default)
	}
	f.Label = cmp.Or(f.Label, f.Name)
	return f
}

func (d *document) tiles(node *yaml.Node) (tiles []Tile) {
	if count := len(items(node)); count == 0 || count > maxTiles {
		d.failf(node, "a dashboard needs from 1 to %d tiles", maxTiles)
		return nil
	}
	for _, item := range items(node) {
		tiles = append(tiles, d.tile(item))
	}
	return tiles
}

func (d *document) tile(node *yaml.Node) (t Tile) {
	d.mapping(node, "a tile", fields{
		"title":    func(v *yaml.Node) { t.Title = d.text(v, nil) },
		"sql":      func(v *yaml.Node) { t.SQL = d.query(v) },
		"unit":     func(v *yaml.Node) { t.Unit = d.text(v, nil) },
		"width":    func(v *yaml.Node) { t.Width = d.between(v, 1, gridColumns) },
		"decimals": func(v *yaml.Node) { t.Decimals = new(d.between(v, 0, maxDecimals)) },
		"horizontal": func(v *yaml.Node) {
			if v.Decode(&t.Horizontal) != nil {
				d.failf(v, "horizontal is true or false")
			}
		},
		"type": func(v *yaml.Node) {
			if t.Type = TileType(d.text(v, nil)); usualWidths[t.Type] == 0 {
				d.failf(v, "a tile's type is counter, line, bar, pie or table, not %q", t.Type)
			}
		},
	}, "title", "type", "sql")
	if t.Horizontal && t.Type != BarTile {
		d.failf(node, "only a bar tile can be horizontal")
	}
	t.Width = cmp.Or(t.Width, usualWidths[t.Type])
	return t
}

func (d *document) query(node *yaml.Node) Query {
	q := Query{Text: d.text(node, nil), Position: d.at(node), Verbatim: node.Style == yaml.LiteralStyle}
	if strings.TrimSpace(q.Text) == "" && node.Kind == yaml.ScalarNode {
		d.failf(node, "sql is empty")
	}
	return q
}

func (d *document) between(node *yaml.Node, least, most int) int {
	n, err := strconv.Atoi(node.Value)
	if err != nil || n < least || n > most {
		d.failf(node, "expected a whole number from %d to %d", least, most)
	}
	return n
}
