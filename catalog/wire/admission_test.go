package wire_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/catalog"
)

func TestAdmission_CapsConnectionsInAllAndForEachUser(t *testing.T) {
	e := start(t, func(c *catalog.Config) { c.PostgresConnections = 3 })
	refused := func(user, want string) {
		t.Helper()
		if _, err := pgx.Connect(t.Context(), e.url(user)); !strings.HasPrefix(spell(err), "error 53300: "+want) {
			t.Fatalf("%s got %s", user, spell(err))
		}
	}
	first, second := e.connect("north"), e.connect("north")
	refused("north", "you have 2 connections")
	third := e.connect("admin")
	refused("admin", "the service has its limit of 3")
	if got := simple(second, "SELECT 1") + simple(third, "SELECT 2"); got != "12" {
		t.Errorf("the open sessions gave %q", got)
	}

	e.Must(first.Close(t.Context()))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := pgx.Connect(t.Context(), e.url("north")); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("a closed connection keeps its seat: %v", err)
		}
	}
}
