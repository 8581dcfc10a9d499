package split

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/internal/sparksql"
	"sluice/internal/sqltree"
)

// byPanes is a query for the partial results of overlapping windows that does not copy
// each row into each window. It aggregates by pane, a stretch of time in which no
// window starts or ends, and copies those results. It is "" if the FROM item is not
// such a window, or if the window is more than a key.
func (g *grouper) byPanes(from *sqltree.Node, columns []stored, groupBy string) string {
	usesWindow := func(c stored) bool { return strings.Contains(c.sql, sparksql.WindowColumn) }
	at := slices.IndexFunc(g.keys, usesWindow)
	i := slices.IndexFunc(g.stage.Windows, func(w sparksql.TimeWindow) bool { return w.Table == from.Text("alias") && w.Slide < w.Size })
	if i < 0 || at < 0 || g.in.find(g.keys[at].node) == nil || slices.ContainsFunc(columns[at+1:], usesWindow) {
		return ""
	}
	w, from := g.stage.Windows[i], from.Clone()
	query := from.Get("subquery", "node")
	items := query.List("select_list")
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	names[at] = g.sql(items[len(items)-1]) + " AS " + names[at]
	query.Set("select_list", sqltree.NewList(items[:len(items)-1]...))

	columns = slices.Clone(columns)
	columns[at] = stored{name: sparksql.TimeColumn, sql: fmt.Sprintf("make_timestamptz(epoch_us(%[1]s) - ((epoch_us(%[1]s) - (%[2]d)) %% %[3]d + %[3]d) %% %[3]d)",
		w.Table+"."+sparksql.TimeColumn, w.Offset.Microseconds(), gcd(w.Size, w.Slide).Microseconds())}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s%s%s) AS %s",
		strings.Join(names, ", "), selected(columns), g.fromWhere(from, nil), groupBy, query.Text("from_table", "alias"))
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
