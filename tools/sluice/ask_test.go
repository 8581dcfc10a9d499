package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAsk(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.shop("shop")
	s.ok("run", "./shop")
	s.mentions(s.fails("ask", "How much?"), "no language model is set")

	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"%s -- \u001b[2J"}}]}`, totals("shop"))
	}))
	defer model.Close()
	s = s.with("SLUICE_ASK_MODEL=scripted", "SLUICE_ASK_API_KEY=key")
	s.server("dev", "--ask-url", model.URL)
	asked := s.spawn("", "ask", "How", "much?")
	if code, rows := asked.wait(), asked.stdout.String(); code != 0 || rows != "n  amount\n1      10\n" {
		t.Errorf("ask exited with %d:\n%s", code, asked.output())
	}
	s.mentions(asked.stderr.String(), totals("shop")+" -- \uFFFD[2J")

	server := exec.Command(binary, "mcp")
	server.Env = s.env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	s.must(err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "query", Arguments: map[string]string{"sql": totals("shop")}})
	s.must(err)
	s.mentions(result.Content[0].(*mcp.TextContent).Text, `"rows":[[1,10]]`)
	s.must(session.Close())
}
