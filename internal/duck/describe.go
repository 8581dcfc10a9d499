package duck

import (
	"context"
	"fmt"

	"sluice/internal/schema"
)

// Describe returns a query's columns without running it, typed by
// schema.FromDuckDB. DuckDB's own errors are classified and not reworded.
func Describe(ctx context.Context, session Session, query string) (schema.Columns, error) {
	rows, err := session.QueryContext(ctx, "DESCRIBE "+query)
	if err != nil {
		return nil, Classify(err)
	}
	defer rows.Close()
	var columns schema.Columns
	for rows.Next() {
		var name, typeName string
		var unused any
		if err := rows.Scan(&name, &typeName, &unused, &unused, &unused, &unused); err != nil {
			return nil, fmt.Errorf("describe query: %w", err)
		}
		columnType, err := schema.FromDuckDB(typeName)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
		columns = append(columns, schema.Column{Name: name, Type: columnType})
	}
	return columns, Classify(rows.Err())
}
