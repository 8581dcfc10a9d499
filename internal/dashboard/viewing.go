package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"sluice/internal/sqltree"
)

// Viewer is what one user may read.
type Viewer struct {
	// Tables are the full names of those on which they hold SELECT, in order.
	Tables []string
	// Owner means that the dashboard's pipeline is theirs. They are shown every
	// tile, so that they learn of one that is broken.
	Owner bool
}

// Viewing is a dashboard as one viewer has it, with their choices.
type Viewing struct {
	// Filters and Tiles are those that the viewer is shown.
	Filters []Filter
	Tiles   []Tile

	viewer Viewer
	// values and tables have each filter's choice, and what it means for a filter of tables.
	values, tables map[string]string
}

// For applies a viewer's rights and choices, or returns nil if that leaves no
// tile. A table that they may not read is replaced by one that they may.
func (d *Dashboard) For(viewer Viewer, choices map[string]string) *Viewing {
	v := &Viewing{viewer: viewer, values: map[string]string{}, tables: map[string]string{}}
	for _, filter := range d.Filters {
		value := cmp.Or(choices[filter.Name], filter.Default)
		if filter.prefix != "" {
			if filter.Values = viewer.suffixes(filter.prefix); len(filter.Values) == 0 {
				continue
			}
			value = filter.Values[max(0, slices.Index(filter.Values, value))]
			v.tables[filter.Name] = filter.prefix + value
		}
		v.values[filter.Name] = value
		if filter.Query == nil || v.shows(filter.Query) {
			v.Filters = append(v.Filters, filter)
		}
	}
	v.Tiles = slices.DeleteFunc(slices.Clone(d.Tiles), func(t Tile) bool { return !v.shows(t.Query) })
	// A tile that reads no table does not make a dashboard everyone's.
	if !viewer.Owner && !slices.ContainsFunc(v.Tiles, func(t Tile) bool { return len(t.Query.tables)+len(t.Query.chosen) > 0 }) {
		return nil
	}
	v.Filters = slices.DeleteFunc(slices.Clone(v.Filters), func(f Filter) bool { return !v.uses(f.Name) })
	return v
}

func (v Viewer) suffixes(prefix string) (suffixes []string) {
	for _, table := range v.Tables {
		if suffix, ok := strings.CutPrefix(table, prefix); ok && suffix != "" {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

func (v *Viewing) shows(q *Query) bool {
	if slices.ContainsFunc(q.chosen, func(filter string) bool { return v.tables[filter] == "" }) {
		return false
	}
	return v.viewer.Owner || !q.ownersOnly &&
		!slices.ContainsFunc(q.tables, func(table string) bool { return !slices.Contains(v.viewer.Tables, table) })
}

func (v *Viewing) uses(filter string) bool {
	takes := func(q *Query) bool {
		return q != nil && (slices.Contains(q.parameters, filter) || slices.Contains(q.chosen, filter))
	}
	return slices.ContainsFunc(v.Tiles, func(t Tile) bool { return takes(t.Query) }) ||
		slices.ContainsFunc(v.Filters, func(f Filter) bool { return takes(f.Query) })
}

// Value is the choice that holds for a filter, or "" for none.
func (v *Viewing) Value(filter Filter) string { return v.values[filter.Name] }

// Parameters are the values for a query that Rewrite has adapted: text, or nil
// where nothing is chosen.
func (v *Viewing) Parameters(q *Query) []any {
	parameters := make([]any, len(q.parameters))
	for i, name := range q.parameters {
		if value := v.values[name]; value != "" {
			parameters[i] = value
		}
	}
	return parameters
}

// Rewrite adapts a fresh tree of a query's text: it numbers the parameters, and
// puts each chosen table in the place of its filter's name.
func (v *Viewing) Rewrite(q *Query, tree *sqltree.Node) {
	q.number(tree)
	for _, table := range sqltree.Tables(tree) {
		if name := plainName(table); table.Type() == "BASE_TABLE" && slices.Contains(q.chosen, name) {
			keepName(table)
			table.SetName(strings.SplitN(v.tables[name], ".", 3)...)
		}
	}
}
