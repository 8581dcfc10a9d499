package main

import (
	"strings"
	"testing"

	"sluice/catalog/catalogtest"
)

// The ways around a grant are tried in package catalog. Here the commands are.
func TestAccess(t *testing.T) {
	t.Parallel()
	stack := catalogtest.Start(t)
	stack.Shop()
	admin := newShell(t).with("SLUICE_URL="+stack.URL, "SLUICE_TOKEN="+stack.AdminToken)
	token := admin.ok("user", "add", "analyst", "--expires", "30d")
	analyst := admin.with("SLUICE_TOKEN=" + strings.TrimSuffix(token, "\n"))
	const north, south = "shop.gold.sales_north", "shop.gold.sales_south"

	admin.ok("group", "add", "north_team", "analyst")
	analyst.expect("SELECT sum(amount) FROM "+north, "30.75")
	analyst.expect("SELECT count(*) FROM "+north+" WHERE customer::INT > 0", "2")
	for _, args := range [][]string{
		{"sql", "FROM " + south}, {"sql", "FROM read_parquet('*')"}, {"sql", "SELECT 1; FROM " + south}, {"sql", "FROM event_log('loader')"},
		{"grant", "select", south, "--to", "analyst"}, {"group", "add", "admins", "analyst"}, {"user", "token", "admin"}, {"access", "who", south},
	} {
		if told := analyst.fails(args...); strings.Contains(told, catalogtest.Hidden) {
			t.Errorf("sluice %q leaked: %s", args, told)
		}
	}

	admin.ok("grant", "select", south, "--to", "north_team")
	analyst.expect("SELECT count(*) FROM "+south, "2")
	admin.mentions(admin.ok("access", "who", south), "analyst", "SELECT on "+south+" is granted to north_team")
	admin.write("closed.rego", "package sluice.restrictions\n\ndeny contains \"closed\" if input.principal.name == \"analyst\"\n")
	admin.ok("access", "policy", "put", "hours", "closed.rego")
	admin.mentions(admin.ok("access", "explain", "analyst", south), "denied", "restriction hours: closed")
	admin.ok("access", "policy", "remove", "hours")
	admin.ok("revoke", "select", south, "--from", "north_team")
	analyst.mentions(analyst.fails("sql", "FROM "+south), "was not found")
	admin.ok("grant", "refresh", "pipeline", "loader", "--to", "analyst")
	admin.expect("SHOW GRANTS analyst", "analyst,REFRESH,pipeline,loader")

	const values = `SELECT 9007199254740993 AS n, 0.10 AS n, 'a,"b"' AS s, '' AS e, NULL AS z, [1] AS l`
	for format, want := range map[string]string{
		"csv":   "n,n,s,e,z,l\n9007199254740993,0.10,\"a,\"\"b\"\"\",\"\",,[1]\n",
		"json":  `[{"n":9007199254740993,"n_1":0.10,"s":"a,\"b\"","e":"","z":null,"l":[1]}]` + "\n",
		"table": `9007199254740993  0.10  a,"b"     NULL  [1]`,
	} {
		analyst.mentions(analyst.ok("sql", "--format", format, values), want)
	}

	admin.mentions(admin.ok("user", "list"), "north_team, users")
	admin.ok("group", "remove", "north_team", "analyst")
	analyst.mentions(analyst.fails("sql", "FROM "+north), "was not found")
	admin.ok("user", "revoke", "analyst")
	analyst.mentions(analyst.fails("sql", "SELECT 1"), "revoked")
}
