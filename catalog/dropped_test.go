package catalog_test

import (
	"encoding/json"
	"testing"

	"sluice/internal/store"
)

func TestDroppedTable_ReturnsWithItsPolicies(t *testing.T) {
	const table, read = "shop.gold.people", "FROM shop.gold.people ORDER BY ALL"
	s, ctx := shop(t), t.Context()
	analyst := s.User("analyst")
	load := func() { s.Append(table, "FROM (VALUES (1, 'one'), (2, 'two')) t(id, name)") }
	load()
	s.Exec("GRANT SELECT ON SCHEMA shop.gold TO analyst",
		"CREATE FUNCTION shop.gold.odd(id INT) RETURNS BOOLEAN RETURN id % 2 = 1",
		"CREATE FUNCTION shop.gold.veil(name STRING) RETURNS STRING RETURN '***'",
		"ALTER TABLE "+table+" SET ROW FILTER shop.gold.odd ON (id)",
		"ALTER TABLE "+table+" ALTER COLUMN name SET MASK shop.gold.veil",
		"DROP TABLE "+table)
	load()
	expect(t, "made again", s.Run(analyst, read), "1 | ***")

	s.Exec("DROP TABLE " + table)
	owner, err := s.Store.Principal(ctx, "analyst")
	s.Must(err)
	_, err = s.Store.Deploy(ctx, store.Deployment{
		Name: "other", OwnerID: owner.ID, Bundle: json.RawMessage("{}"), Datasets: []store.DeclaredDataset{{Name: table, Kind: store.StreamingTable}},
	})
	s.Must(err)
	load()
	expect(t, "another owner's table of that name", s.Run(analyst, read), "1 | one\n2 | two")

	s.Exec("DROP TABLE "+table, "DROP FUNCTION shop.gold.odd")
	load()
	expect(t, "without its function", s.Run(analyst, read), "error: ...no longer works: its owner sees why...")
	expect(t, "its owner", s.Run(s.Admin, read), "error: the row filter of shop.gold.people no longer works: its function was dropped...")
	s.Exec("ALTER TABLE " + table + " DROP ROW FILTER")
	expect(t, "mended", s.Run(analyst, read), "1 | ***\n2 | ***")

	s.Exec("DROP TABLE " + table)
	load()
	expect(t, "a dropped filter stays away", s.Run(analyst, read), "1 | ***\n2 | ***")
}
