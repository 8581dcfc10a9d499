package catalog_test

import (
	"fmt"
	"testing"

	"sluice/internal/guard"
	"sluice/internal/store"
)

func TestResolver_GivesAPipelineWhatItsOwnerMayRead(t *testing.T) {
	s, ctx := shop(t), t.Context()
	const sales = "shop.silver.classified_sales"
	s.Token("engineer", "north_team")
	engineer, err := s.Store.Principal(ctx, "engineer")
	s.Must(err)
	resolver := guard.Resolver{Access: s.Access, Lake: s.Lake}
	read := func(name string) string {
		relation, err := resolver.Dataset(ctx, s.DB, s.Store.Queries, engineer.ID, name)
		if err != nil {
			return err.Error()
		}
		defer relation.Release()
		var customers string
		s.Must(s.DB.QueryRowContext(ctx, "SELECT string_agg(customer, ',' ORDER BY id) FROM ("+relation.SQL+")").Scan(&customers))
		return fmt.Sprintf("%s; %d columns, %d files, %d table, filtered %t, hides %t",
			customers, len(relation.Columns), len(relation.Paths), len(relation.Tables), relation.Filtered, relation.Hides)
	}
	expect(t, "a view", read(northView.Name), "11,22; 5 columns, 2 files, 1 table, filtered false, hides true")
	expect(t, "its table", read(sales), notFound)
	s.Exec("GRANT SELECT ON CATALOG shop TO engineer")
	expect(t, "granted", read(sales), "11,22,classified one,classified two; 6 columns, 2 files, 1 table, filtered false, hides false")
	expect(t, "private", read("shop.gold.classified_private"), notFound)

	dataset, err := s.Store.Dataset(ctx, sales)
	s.Must(err)
	s.Must(s.Store.DeclarePolicies(ctx, dataset.ID, "is_account_group_member(region || '_team')", map[string]string{"Customer": "current_user() || id"}))
	expect(t, "declared policies", read(sales), "engineer1,engineer2; 6 columns, 2 files, 1 table, filtered true, hides true")
	expect(t, "ALTER", s.Run(s.Admin, "ALTER TABLE "+sales+" DROP ROW FILTER"), "error: the pipeline of ... declares this...")
	s.Must(s.Store.DeclarePolicies(ctx, dataset.ID, "gone = 1", nil))
	expect(t, "a filter that does not bind", read(sales), "a view, row filter or mask that this query needs no longer works...")
	s.Must(s.Store.DeclarePolicies(ctx, dataset.ID, "", map[string]string{"renamed": "NULL"}))
	expect(t, "a mask with no column", s.Run(s.Admin, countNorth), "error: ...there is no column renamed")

	var left int
	s.Must(s.DB.QueryRowContext(ctx, "SELECT count(*) FROM duckdb_views() WHERE NOT internal").Scan(&left))
	expect(t, "views left behind", fmt.Sprint(left), "0")
	s.Declare(store.DeclaredDataset{Name: "shop.silver.empty", Kind: store.MaterializedView})
	_, err = resolver.Inspect(ctx, s.DB, s.Store.Queries, engineer.ID, "shop.silver.empty")
	is(t, err, guard.ErrNotLoaded)
}
