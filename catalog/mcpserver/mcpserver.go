// Package mcpserver offers the catalog to assistants, over the Model Context
// Protocol. It is a client of the HTTP API, so its user's grants and limits hold,
// and the service refuses every statement of its that would change something.
package mcpserver

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/catalog/query"
	"sluice/internal/schema"
)

type listInput struct {
	In string `json:"in,omitempty" jsonschema:"a catalog, or catalog.schema, to list alone"`
}

type describeInput struct {
	Table string `json:"table" jsonschema:"catalog.schema.table"`
}

type queryInput struct {
	SQL string `json:"sql" jsonschema:"one SELECT in DuckDB's SQL, with tables named catalog.schema.table"`
}

// New returns a server whose tools act as the client's user.
func New(catalog *client.Client, version string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sluice", Version: version}, nil)
	addTool(server, catalog, "list_tables", "List the tables and views that this user may see, with their comments.",
		func(in listInput) string {
			if in.In == "" {
				return "SHOW TABLES"
			}
			return "SHOW TABLES IN " + quote(in.In)
		})
	addTool(server, catalog, "describe_table", "List the columns of a table or view, with their types and comments.",
		func(in describeInput) string { return "DESCRIBE TABLE " + quote(in.Table) })
	addTool(server, catalog, "query", "Run a read-only query. A long result is cut short, and then has truncated: true.",
		func(in queryInput) string { return in.SQL })
	return server
}

func quote(name string) string {
	parts := strings.SplitN(name, ".", 3)
	for i, part := range parts {
		parts[i] = schema.QuoteName(part)
	}
	return strings.Join(parts, ".")
}

// addTool answers in text, since the SDK's structured results round long numbers.
func addTool[In any](server *mcp.Server, catalog *client.Client, name, description string, statement func(In) string) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		excerpt, err := firstRows(ctx, catalog, statement(in))
		if err != nil {
			return nil, nil, err
		}
		text, err := json.Marshal(excerpt)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, nil, err
	})
}

func firstRows(ctx context.Context, catalog *client.Client, sql string) (query.Excerpt, error) {
	result, err := catalog.SQL(ctx, api.Statement{SQL: sql, ReadOnly: true})
	if err != nil {
		return query.Excerpt{}, err
	}
	defer result.Close()
	excerpt := query.NewExcerpt(result.Columns)
	for row, err := range result.Rows() {
		if err != nil {
			return query.Excerpt{}, err
		}
		if excerpt.Add(row); excerpt.Truncated {
			break
		}
	}
	return excerpt, nil
}
