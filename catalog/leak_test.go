package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
)

// Two catalogs that differ only in what a reader may not see must give that
// reader the same answers and the same errors.
func TestHiddenRows_ChangeNoAnswer(t *testing.T) {
	t.Parallel()
	type world struct {
		*catalogtest.Stack
		reader *client.Client
	}
	var worlds []world
	for _, south := range []string{
		`VALUES (3, 'south', 'classified one', 987654.32, '9999-06-05'), (4, 'south', 'classified two', -5, '0001-01-01')`,
		`VALUES (1, 'south', '11', 10.50, '2025-01-01')`,
	} {
		s := catalogtest.Start(t)
		s.Shop(south)
		// Conditions so costly that DuckDB would rather run the reader's first.
		s.View("shop.gold.sales_north", "id BIGINT, region STRING, customer STRING, amount DECIMAL(10,2), day DATE",
			"FROM shop.gold.classified_all WHERE md5(md5(reverse(region))) = md5(md5('htron'))")
		s.Exec("CREATE FUNCTION shop.gold.own(r STRING) RETURNS BOOLEAN RETURN md5(r) IN (SELECT md5(current_user()))")
		worlds = append(worlds, world{s, s.User("north", "north_team")})
	}
	random, answered := rand.New(rand.NewPCG(1, 2)), 0
	const queries = 120
	for i := range queries {
		if i == queries/2 { // from here on the table is readable too, through a row filter
			for _, w := range worlds {
				w.Exec("ALTER TABLE shop.silver.classified_sales SET ROW FILTER shop.gold.own ON (region)",
					"GRANT SELECT ON shop.silver.classified_sales TO north")
			}
		}
		sql := catalogtest.RandomQuery(random)
		got, other := worlds[0].Run(worlds[0].reader, sql), worlds[1].Run(worlds[1].reader, sql)
		if got != other || strings.Contains(got, catalogtest.Hidden+" ") {
			t.Errorf("%s\n one: %s\nother: %s", sql, got, other)
		}
		if !strings.HasPrefix(got, "error") {
			answered++
		}
	}
	if answered < queries/3 {
		t.Errorf("only %d of %d queries ran", answered, queries)
	}
}

func TestForbidden_ReadsAsMissing(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	s.Shop()
	north := s.User("north", "north_team")
	var statements []string
	for _, name := range []string{"shop.gold.sales_south", "shop.gold.classified_private", "shop.gold.classified_sink", "shop.silver.classified_sales"} {
		for _, form := range []string{
			"FROM %s", "FROM %s VERSION AS OF 1", "DESCRIBE %s", "DESCRIBE DETAIL %s", "DESCRIBE HISTORY %s", "FROM quarantine('%s')",
			"FROM table_changes('%s', 1)", "SHOW GRANTS ON %s", "GRANT SELECT ON %s TO north", "REVOKE ALL ON %s FROM north", "DROP TABLE %s",
			"DROP VIEW %s", "ALTER TABLE %s DROP ROW FILTER", "ALTER TABLE %s OWNER TO north", "COMMENT ON TABLE %s IS 'x'",
		} {
			statements = append(statements, fmt.Sprintf(form, name))
		}
	}
	statements = append(statements, "FROM event_log('loader')", "DROP PIPELINE loader", "DROP SCHEMA shop.silver", "CREATE SCHEMA shop.silver")
	var forbidden []string
	for _, sql := range statements {
		forbidden = append(forbidden, s.Run(north, sql))
	}
	s.Exec("DROP VIEW shop.gold.sales_south", "DROP TABLE shop.gold.classified_private", "DROP SINK shop.gold.classified_sink",
		"DROP TABLE shop.silver.classified_sales", "DROP SCHEMA shop.silver", "DROP PIPELINE loader")
	for i, sql := range statements {
		if missing := s.Run(north, sql); missing != forbidden[i] || !strings.HasPrefix(missing, "error") {
			t.Errorf("%s\nforbidden: %s\n  missing: %s", sql, forbidden[i], missing)
		}
	}
}
