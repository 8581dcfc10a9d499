package mcpserver_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
	"sluice/catalog/mcpserver"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

func TestTools_ReadWithTheUsersGrants(t *testing.T) {
	s := catalogtest.Start(t)
	s.Shop()
	connect := func(user *client.Client) *mcp.ClientSession {
		near, far := mcp.NewInMemoryTransports()
		_, err := mcpserver.New(user, "test").Connect(t.Context(), far, nil)
		s.Must(err)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
		s.Must(err)
		t.Cleanup(func() { session.Close() })
		return session
	}
	north, admin := connect(s.User("manager", "north_team")), connect(s.Admin)
	for _, c := range []struct {
		user                   *mcp.ClientSession
		tool, key, value, want string
		fails                  bool
	}{
		{north, "list_tables", "in", "", `"rows":[["shop.gold.sales_north","view",""]]`, false},
		{north, "list_tables", "in", "shop.silver", `"rows":[]`, false},
		{north, "describe_table", "table", "shop.gold.sales_north", `["amount","DECIMAL(10,2)",""]`, false},
		{north, "describe_table", "table", "shop.gold.sales_south", "was not found", true},
		{north, "query", "sql", "SELECT sum(amount), 9007199254740993 FROM shop.gold.sales_north", `[[30.75,9007199254740993]]`, false},
		{north, "query", "sql", "SELECT * FROM shop.gold.sales_south", "was not found", true},
		{north, "query", "sql", "SELECT * FROM range(100000000000)", `[999]],"truncated":true`, false},
		{north, "query", "sql", "SELECT repeat('x', 600000) FROM range(2)", `x"]],"truncated":true`, false},
		{admin, "query", "sql", "DROP VIEW shop.gold.sales_south", "may only read", true},
		{admin, "describe_table", "table", `shop.gold.sales_south"; DROP VIEW shop.gold."sales_south`, "was not found", true},
		{admin, "list_tables", "in", "shop.gold", "sales_south", false},
	} {
		result, err := c.user.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: map[string]string{c.key: c.value}})
		s.Must(err)
		got := result.Content[0].(*mcp.TextContent).Text
		if !strings.Contains(got, c.want) || result.IsError != c.fails || c.user == north && strings.Contains(got, catalogtest.Hidden) {
			t.Errorf("%s %s gave %.300s, want %s", c.tool, c.value, got, c.want)
		}
	}
}
