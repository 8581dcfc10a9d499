//go:build conformance

package wire_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"sluice/catalog/catalogtest"
	"sluice/internal/judge"
)

// runClient runs a program that fails if an answer is wrong, and returns its output.
func runClient(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

func TestConformancePsql(t *testing.T) {
	e := start(t)
	const columns = "id|bigint|||\nregion|text|||\ncustomer|text|||\namount|numeric(10,2)|||\nday|date|||"
	for _, c := range []struct{ user, command, want string }{
		{"north", `\l`, "shop|admin|UTF8|..."},
		{"north", `\l+`, "shop|admin|UTF8|..."},
		{"north", `\dn`, "gold|admin"},
		{"north", `\dt *.*`, ""},
		{"north", `\dv`, "gold|sales_north|view|admin"},
		{"north", `\dv+ *.*`, "gold|sales_north|view|admin|permanent||North's @sales"},
		{"north", `\d`, "gold|sales_north|view|admin"},
		{"north", `\d sales_north`, columns},
		{"north", `\d gold.*`, columns},
		{"north", `\du`, "admin|...\nnorth|..."},
		{"north", `\df`, ""},
		{"north", `\dp`, "gold|sales_north|view|||"},
		{"north", `SELECT sum(amount) FROM sales_north; SHOW TABLES`, "30.75\nshop.gold.sales_north|view|North's @sales"},
		{"admin", `\dn`, "gold|admin\nlab|admin\nsilver|admin"},
		{"admin", `\dt`, "lab|kinds|table|admin\nsilver|classified_sales|table|admin"},
		{"admin", `\d+ lab.kinds`, "flag|boolean|...moment|timestamp with time zone|...words|text[]|...record|json|..."},
	} {
		got := runClient(t, "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--quiet", "--command", c.command, e.url(c.user))
		if !catalogtest.Matches(strings.TrimSpace(got), c.want) || c.user == "north" && strings.Contains(got, catalogtest.Hidden) {
			t.Errorf("%s> %s\n got: %s\nwant: %s", c.user, c.command, got, c.want)
		}
	}
	got := runClient(t, "psql", "-XAtq", "--variable", "FETCH_COUNT=2", "--command", "SELECT * FROM range(5)", e.url("north"))
	if got != "0\n1\n2\n3\n4\n" {
		t.Errorf("with FETCH_COUNT: %q", got)
	}
}

func TestConformancePython(t *testing.T) {
	python := judge.Python(t, "psycopg[binary]==3.3.9", "psycopg2-binary==2.9.13", "sqlalchemy==2.1.9", "pandas==3.1.1")
	e := start(t)
	runClient(t, python, "testdata/client.py", e.url("north"), e.url("admin"))
}

func TestConformanceJDBC(t *testing.T) {
	classPath, e := judge.ClassPath(t, "org.postgresql:postgresql:42.7.13"), start(t)
	runClient(t, "java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Kolkata", "-cp", classPath, "testdata/Client.java",
		"jdbc:postgresql://"+e.address+"/shop", e.tokens["north"], e.tokens["admin"])
}
