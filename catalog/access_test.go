package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sluice/catalog/api"
	"sluice/catalog/catalogtest"
	"sluice/internal/access"
	"sluice/internal/store"
)

var northView = api.Object{Name: "shop.gold.sales_north"}

func shop(t *testing.T) *catalogtest.Stack {
	t.Parallel()
	s := catalogtest.Start(t)
	s.Shop()
	return s
}

func TestGroups_Nest(t *testing.T) {
	s, ctx := shop(t), t.Context()
	intern := s.User("intern", "interns")
	s.Must(s.Admin.AddMembers(ctx, "north_team", "interns"))
	expect(t, "nested", s.Run(intern, countNorth), "2")
	expect(t, "who", fmt.Sprint(s.Admin.Who(ctx, northView)),
		"[{admin SELECT {true an administrator}} {intern SELECT {true SELECT on shop.gold.sales_north is granted to north_team}}] <nil>")
	expect(t, "a cycle", fmt.Sprint(s.Admin.AddMembers(ctx, "interns", "north_team")), "...contain itself")
	expect(t, "a user as a group", fmt.Sprint(s.Admin.AddMembers(ctx, "intern", "admin")), "intern is a user, not a group")
	expect(t, "the last administrator", fmt.Sprint(s.Admin.RemoveMembers(ctx, "admins", "admin")), "admin always stays in admins")
	is(t, intern.AddMembers(ctx, "admins", "intern"), access.ErrDenied)
	_, err := intern.Who(ctx, northView)
	is(t, err, access.ErrDenied)

	s.Must(s.Admin.RemoveMembers(ctx, "north_team", "interns"))
	expect(t, "removed", s.Run(intern, countNorth), notFound)
	expect(t, "explain", fmt.Sprint(s.Admin.Explain(ctx, "intern", northView)), "[{intern SELECT {false not an owner, and no grant gives it}}...")

	s.Exec("ALTER SCHEMA shop.gold OWNER TO interns")
	expect(t, "an owner", fmt.Sprint(s.Admin.RemoveGroup(ctx, "interns")), "interns still owns schema shop.gold...")
	s.Must(s.Admin.RemoveGroup(ctx, "north_team"))
	expect(t, "a new group of the same name", s.Run(s.User("newcomer", "north_team"), countNorth), notFound)
}

func TestWho_FollowsViews(t *testing.T) {
	s, ctx := shop(t), t.Context()
	sales := api.Object{Name: "shop.silver.classified_sales"}
	s.User("north", "north_team")
	s.User("stranger")
	steward := s.User("steward")
	s.Exec("GRANT MANAGE ON " + sales.Name + " TO steward")
	const admin = "{admin SELECT {true an administrator}}"
	expect(t, "two views away", fmt.Sprint(s.Admin.Who(ctx, sales)), "["+admin+
		" {north SELECT {true through the view shop.gold.sales_north: SELECT on shop.gold.sales_north is granted to north_team}}] <nil>")
	expect(t, "a hidden view", fmt.Sprint(steward.Who(ctx, sales)),
		"["+admin+" {north SELECT {true through a view that you have no access to}}] <nil>")
	s.Exec("ALTER VIEW shop.gold.classified_all OWNER TO stranger")
	expect(t, "a view whose owner cannot read", fmt.Sprint(s.Admin.Who(ctx, sales)), "["+admin+"] <nil>")
}

func TestGrants_StayWithTheObject(t *testing.T) {
	s := shop(t)
	north, analyst := s.User("north", "north_team"), s.User("analyst")
	s.Must(s.Admin.Grant(t.Context(), api.GrantChange{Privileges: []string{"select"}, Object: api.Object{Name: "shop.gold"}, Principals: []string{"analyst"}}))
	s.View(northView.Name, "n INT", "SELECT 1 AS n")
	expect(t, "redefined", s.Run(north, countNorth), "1")
	s.Exec("DROP VIEW " + northView.Name)
	s.Append(northView.Name, "SELECT 1 AS n")
	expect(t, "the name reused", s.Run(north, countNorth), notFound)
	expect(t, "a future child", s.Run(analyst, countNorth), "1")

	pipeline, err := s.Store.Pipeline(t.Context(), catalogtest.Pipeline)
	s.Must(err)
	lease, err := s.Store.AcquireLease(t.Context(), pipeline, "running")
	s.Must(err)
	defer lease.Release()
	expect(t, "while it runs", s.Run(s.Admin, "DROP TABLE "+northView.Name), "error: cannot drop ... while pipeline loader runs...")
}

func TestRestrictions_OnlyNarrow(t *testing.T) {
	s, ctx := shop(t), t.Context()
	north, contractor := s.User("north", "north_team"), s.User("contractor", "north_team", "contractors")
	put := func(rules string) error {
		return s.Admin.PutRestriction(ctx, "rule", "package sluice.restrictions\n"+rules)
	}
	s.Must(put("allow := true\n" + `deny contains "no gold" if { "contractors" in input.principal.groups; contains(input.object.name, ".gold.") }`))
	expect(t, "restricted", s.Run(contractor, countNorth), notFound)
	expect(t, "why", fmt.Sprint(s.Admin.Explain(ctx, "contractor", northView)), "...{false restriction rule: no gold}...")
	expect(t, "others", s.Run(north, countNorth), "2")
	expect(t, "not widened", s.Run(north, "FROM shop.gold.sales_south"), notFound)
	is(t, north.RemoveRestriction(ctx, "rule"), access.ErrDenied)

	expect(t, "the built-in package", fmt.Sprint(s.Admin.PutRestriction(ctx, "x", "package sluice.access\ndecision := {\"allow\": true}")), "...starts with `package sluice.restrictions`...")
	expect(t, "a misspelt rule", fmt.Sprint(put(`denny contains "x" if true`)), "...deny contains...")
	expect(t, "the environment", fmt.Sprint(put(`deny contains "x" if opa.runtime()`)), "...undefined function opa.runtime...")

	s.Must(put(`deny contains "never" if to_number(input.principal.name) > 0`))
	expect(t, "a failing policy", s.Run(north, countNorth), notFound)
	expect(t, "for administrators too", s.Run(s.Admin, countNorth), notFound)
	s.Must(s.Admin.RemoveRestriction(ctx, "rule"))
	expect(t, "removed", s.Run(contractor, countNorth), "2")
}

func TestOwners_ReachOnlyWhatIsGranted(t *testing.T) {
	s, ctx := shop(t), t.Context()
	s.Token("engineer")
	engineer, err := s.Store.Principal(ctx, "engineer")
	s.Must(err)
	root, warehouse := t.TempDir(), s.Lake.Location(store.Table{})
	landing := filepath.Join(root, "landing")
	s.Must(os.Mkdir(landing, 0o700))
	s.Must(os.Symlink(warehouse, filepath.Join(landing, "lake")))
	s.Must(os.Symlink(warehouse, filepath.Join(landing, "[a]")))
	s.Must(os.Symlink(filepath.Join(root, "later"), filepath.Join(landing, "dangling")))
	s.Exec("CREATE SECRET SCOPE mail", "CREATE SECRET SCOPE payroll", "GRANT READ SECRETS ON SECRET SCOPE mail TO engineer",
		"GRANT READ FILES ON LOCATION '"+landing+"/' TO engineer", "GRANT READ FILES ON LOCATION 's3://bucket/in' TO engineer",
		"GRANT CONNECT ON ADDRESS 'hooks.example.com:443' TO users", "GRANT CONNECT ON ADDRESS 'broker.example.com' TO engineer",
		"GRANT CREATE ON SCHEMA shop.gold TO engineer")

	decides := func(require func(string) error, allowed map[string]bool) {
		t.Helper()
		for name, want := range allowed {
			if err := require(name); (err == nil) != want {
				t.Errorf("%s: got %v, want allowed = %t", name, err, want)
			}
		}
	}
	files := func(path string) error { return s.Access.RequireFiles(ctx, engineer, path) }
	decides(files, map[string]bool{
		landing: true, landing + "/new/a.csv": true, landing + "/*/*.csv": true, root + "/x/../landing/*": true, "s3://bucket/in/a/*.json": true,
		root: false, landing + "2": false, landing + "*": false, landing + "/../other": false, landing + "/*/../../other": false,
		landing + "/lake": false, landing + "/lake/../landing": false, landing + "/dangling/a": false, landing + "/x/../lake": false,
		landing + "/[a]/*": false, "landing": false, "s3://bucket/inner": false, "s3://bucket/in/../out": false, "s3://bucket": false,
	})
	s.Exec("GRANT READ FILES ON LOCATION '/' TO engineer")
	decides(files, map[string]bool{root: true, warehouse + "/shop": false, filepath.Dir(warehouse): false, landing + "/lake": false, "/proc/self": false})
	expect(t, "the advice", fmt.Sprint(files(warehouse)), "...which no grant opens...")
	s.Must(s.Access.RequireFiles(ctx, store.Principal{ID: store.AdminID}, warehouse))

	decides(func(scope string) error { return s.Access.RequireSecrets(ctx, engineer, scope) },
		map[string]bool{"mail": true, "payroll": false, "missing": false})
	decides(func(address string) error { return s.Access.RequireAddress(ctx, engineer, address) }, map[string]bool{
		"https://Hooks.example.com/a": true, "broker.example.com:9092": true,
		"http://hooks.example.com": false, "https://hooks.example.com@other.example.com": false, "https://hooks.example.com.example.org": false,
	})
	decides(func(name string) error { return s.Access.RequireCreate(ctx, engineer, store.DatasetClass.Named(name)) },
		map[string]bool{"shop.gold.new": true, "shop.gold.sales_north": false, "shop.silver.new": false, "shop.new.new": false, "new.new.new": false})
	decides(func(name string) error { return s.Access.RequireCreate(ctx, engineer, store.PipelineClass.Named(name)) },
		map[string]bool{"new": true, catalogtest.Pipeline: false})
}

func TestLostFile_NamesNoHiddenTable(t *testing.T) {
	s := shop(t)
	north := s.User("north", "north_team")
	s.Append("shop.silver.classified_large", "SELECT md5(i::VARCHAR) AS text FROM range(100000) t(i)")
	s.View(northView.Name, "text STRING", "FROM shop.silver.classified_large")
	expect(t, "before", s.Run(north, countNorth), "100000")
	s.Must(os.RemoveAll(filepath.Join(s.Lake.Location(store.Table{}), "shop")))
	expect(t, "after", s.Run(north, "SELECT max(text) FROM "+northView.Name),
		"error: the request could not be finished: the service's log says why")
}
