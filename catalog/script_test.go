package catalog_test

import (
	"testing"

	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

var expect = catalogtest.Expect

// TestScripts runs each file of testdata over HTTP, on a new catalogtest.Shop.
// The user north is in north_team; others start with no grants.
func TestScripts(t *testing.T) {
	catalogtest.Scripts(t, func(t *testing.T) func(user, sql string) string {
		s := catalogtest.Start(t)
		s.Shop()
		users := map[string]*client.Client{
			"admin": s.Admin, "north": s.User("north", "north_team"),
			"analyst": s.User("analyst", "analysts"), "engineer": s.User("engineer"),
		}
		return func(user, sql string) string { return s.Run(users[user], sql) }
	})
}
