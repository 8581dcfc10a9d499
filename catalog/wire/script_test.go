package wire_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/catalog/catalogtest"
	"sluice/catalog/query"
)

// TestScripts keeps one connection for each user. A step of several statements
// is a simple query, and any other uses the extended protocol.
func TestScripts(t *testing.T) {
	t.Parallel()
	catalogtest.Scripts(t, func(t *testing.T) func(user, sql string) string {
		e, conns := start(t), map[string]*pgx.Conn{}
		return func(user, sql string) string {
			if conns[user] == nil {
				conns[user] = e.connect(user)
			}
			if len(query.Split(sql)) > 1 {
				return simple(conns[user], sql)
			}
			return extended(conns[user], sql)
		}
	})
}

// Two catalogs that differ only in what a reader may not see must give that
// reader the same answers and errors: in rows, and in every system relation.
func TestWhatIsHidden_ChangesNoAnswer(t *testing.T) {
	t.Parallel()
	one, other := start(t), start(t)
	other.Append("shop.silver.classified_sales", `SELECT 9::BIGINT AS id, 'south' AS region, 'classified three' AS customer,
		-99999999::DECIMAL(10, 2) AS amount, DATE '9999-01-01' AS day, '' AS classified_margin, 7 AS __sluice_sequence`)
	other.Append("classified.classified.sales_north", "SELECT 1 AS classified_column")
	other.Append("shop.classified.sales_north", "SELECT 1 AS classified_column")
	other.Exec("DROP VIEW shop.gold.sales_south", "DROP TABLE shop.lab.kinds", "DROP SCHEMA shop.lab")

	statements := []string{"FROM sales_north ORDER BY id", "FROM sales_south", "FROM lab.kinds", "SELECT 'gold.sales_south'::regclass",
		"SELECT 'lab'::regnamespace", "SELECT has_table_privilege('lab.kinds', 'select')",
		"SELECT i::regclass, i::regnamespace, i::regrole, obj_description(i), col_description(i, 1), pg_table_is_visible(i) FROM range(16384, 16500) t(i) ORDER BY i"}
	definitions, err := os.ReadFile("pgcatalog/relations.sql")
	one.Must(err)
	for _, heading := range regexp.MustCompile(`(?m)^-- # (\w+\.)?(\w+)$`).FindAllStringSubmatch(string(definitions), -1) {
		if heading[2] != "pg_settings" { // which has the connection's own number
			statements = append(statements, fmt.Sprintf("FROM %s%s ORDER BY ALL", heading[1], heading[2]))
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		statements = append(statements, catalogtest.RandomQuery(random))
	}
	first, second, answered := one.connect("north"), other.connect("north"), 0
	for _, sql := range statements {
		got, want := simple(first, sql), simple(second, sql)
		if got != want || strings.Count(got, catalogtest.Hidden) > strings.Count(sql, catalogtest.Hidden) {
			t.Errorf("%s\n  one: %s\nother: %s", sql, got, want)
		}
		if !strings.HasPrefix(got, "error") {
			answered++
		} else if strings.HasSuffix(sql, " ORDER BY ALL") && strings.HasPrefix(sql, "FROM") {
			t.Errorf("%s: %s", sql, got)
		}
	}
	if answered < len(statements)/2 {
		t.Errorf("only %d of %d statements ran", answered, len(statements))
	}
}
