package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/catalog"
	"sluice/catalog/api"
	"sluice/catalog/catalogtest"
	"sluice/internal/project"
	"sluice/internal/store"
)

const salesDashboard = `
title: Sales
filters:
  - {name: region, tables: sales_*}
  - {name: customer, sql: SELECT customer FROM region ORDER BY 1}
  - {name: classified_kind, values: [classified]}
tiles:
  - {title: total, type: counter, sql: SELECT sum(region.amount) FROM region WHERE $customer IS NULL OR customer = $customer}
  - {title: classified all, type: counter, sql: "SELECT count(*) FROM classified_all WHERE $classified_kind IS NULL"}
  - {title: classified log, type: counter, sql: "SELECT count(*) FROM event_log('loader')"}`

// deployShop gives the shop a pipeline with two dashboards, and returns their ids.
func deployShop(t *testing.T, s *catalogtest.Stack) (sales, hidden string) {
	s.Shop()
	bundle, err := json.Marshal(project.Bundle{Files: []project.File{
		{Path: "dashboards/classified.yml", Text: "{title: classified, tiles: [{title: one, type: counter, sql: SELECT 1}]}"},
		{Path: "dashboards/sales.yml", Text: salesDashboard},
		{Path: "pipeline.yml", Text: "{name: classified_reports, catalog: shop, schema: gold}"},
		{Path: "report.sql", Text: "CREATE MATERIALIZED VIEW report AS SELECT * FROM other.main.secret_input JOIN read_files('/secret/folder', format => 'csv') USING (id)"},
	}})
	s.Must(err)
	pipeline, err := s.Store.Deploy(t.Context(), store.Deployment{Name: "classified_reports", OwnerID: store.AdminID, Bundle: bundle})
	s.Must(err)
	return fmt.Sprint(pipeline.ID, "-sales"), fmt.Sprint(pipeline.ID, "-classified")
}

// look spells a dashboard's filters and tiles.
func (b browser) look(id string, filters map[string]string) string {
	b.Helper()
	var got api.DashboardRows
	b.stack.Must(json.Unmarshal([]byte(b.expect(http.StatusOK, "POST /dashboards/"+id, api.DashboardChoices{Filters: filters}).body), &got))
	var parts []string
	for _, filter := range got.Filters {
		parts = append(parts, fmt.Sprintf("%s=%s of %v", filter.Name, filter.Value, filter.Values))
	}
	for _, tile := range got.Tiles {
		if tile.Error != nil {
			b.Fatalf("%s: %s", tile.Title, tile.Error)
		}
		parts = append(parts, fmt.Sprintf("%s %s", tile.Title, tile.Result.Rows))
	}
	return strings.Join(parts, "; ")
}

func TestDashboard_RunsWithTheViewersGrants(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	sales, _ := deployShop(t, s)
	admin, member := signedIn(t, s, s.Admin), signedIn(t, s, s.User("member", "north_team"))
	for _, c := range []struct {
		viewer  browser
		filters map[string]string
		want    string
	}{
		{member, nil, "region=north of [north]; customer= of [11 22]; total [[30.75]]"},
		{member, map[string]string{"region": "south", "customer": "22"}, "region=north of [north]; customer=22 of [11 22]; total [[20.25]]"},
		{member, map[string]string{"customer": "' OR true --"}, "region=north of [north]; customer=' OR true -- of [11 22]; total [[null]]"},
		{admin, map[string]string{"region": "south"}, "region=south of [north south]; customer= of [classified one classified two]; " +
			"classified_kind= of [classified]; total [[987659.32]]; classified all [[4]]; classified log [[1]]"},
	} {
		if got := c.viewer.look(sales, c.filters); got != c.want {
			t.Errorf("with %v\n got: %s\nwant: %s", c.filters, got, c.want)
		}
	}
	s.Exec("REVOKE SELECT ON VIEW shop.gold.sales_north FROM north_team")
	member.expect(http.StatusNotFound, "POST /dashboards/"+sales, nil)
}

func TestRoutes_ShowNoSignOfWhatIsNotGranted(t *testing.T) {
	t.Parallel()
	mail := t.TempDir()
	s := catalogtest.Start(t, func(c *catalog.Config) { c.MailDir = mail })
	s.Must(os.WriteFile(filepath.Join(mail, "1.eml"), []byte("Subject: classified\r\nContent-Type: text/html\r\n\r\n<p>classified</p>"), 0o600))
	sales, hidden := deployShop(t, s)
	s.Exec("FROM shop.gold.classified_all") // for the audit log
	admin, member := signedIn(t, s, s.Admin), signedIn(t, s, s.User("member", "north_team"))
	for route, status := range map[string]int{
		"GET /tables": 200, "GET /dashboards": 200, "POST /dashboards/" + sales: 200, "POST /dashboards/" + hidden: 404,
		"GET /audit?only=all": 403, "GET /mail": 403, "GET /mail/1.eml": 403,
	} {
		if got := admin.expect(http.StatusOK, route, nil).body; !strings.Contains(got, catalogtest.Hidden) {
			t.Errorf("%s hides from the administrator too: %s", route, got)
		}
		if got := member.expect(status, route, nil).body; strings.Contains(got, catalogtest.Hidden) || strings.Contains(got, "south") {
			t.Errorf("%s shows a member: %s", route, got)
		}
	}
	if a, b := member.expect(404, "POST /dashboards/"+hidden, nil), member.expect(404, "POST /dashboards/999-none", nil); a.body != b.body {
		t.Errorf("a hidden dashboard gives %s but a missing one %s", a.body, b.body)
	}
	if policy := admin.expect(http.StatusOK, "GET /mail/1.eml", nil).header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "sandbox;") {
		t.Errorf("a mail's policy is %q", policy)
	}
	admin.expect(http.StatusNotFound, "GET /mail/..%2F1.eml", nil)

	const graph = "GET /pipelines/classified_reports/graph"
	member.expect(http.StatusNotFound, graph, nil)
	s.Exec("GRANT REFRESH ON PIPELINE classified_reports TO member")
	if got := member.expect(http.StatusOK, graph, nil).body; strings.Contains(got, "secret") || !strings.Contains(got, "shop.gold.report") {
		t.Errorf("one who may only run it sees %s", got)
	}
	if got := admin.expect(http.StatusOK, graph, nil).body; !strings.Contains(got, `"id":"other.main.secret_input"`) {
		t.Errorf("its owner sees %s", got)
	}
}

func TestDashboard_RefreshesAddNoAuditRows(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	sales, _ := deployShop(t, s)
	admin, member := signedIn(t, s, s.Admin), signedIn(t, s, s.User("member", "north_team"))
	const reads = "SELECT principal, count(*) FROM system.access.audit WHERE origin LIKE 'http %' AND action = 'SELECT' GROUP BY 1 ORDER BY 1"
	admin.look(sales, nil)
	member.look(sales, nil)
	first := s.Run(s.Admin, reads)
	admin.look(sales, nil)
	member.look(sales, nil)
	if again := s.Run(s.Admin, reads); again != first || !strings.Contains(first, "admin | ") || !strings.Contains(first, "member | ") {
		t.Errorf("reads recorded at first:\n%s\nafter a refresh:\n%s", first, again)
	}
}
