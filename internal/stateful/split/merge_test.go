package split

import (
	"testing"

	"sluice/internal/duck"
)

// An aggregate that is not listed would run on each batch alone.
func TestAggregateFunctions_HasAllOfDuckDBs(t *testing.T) {
	db, err := duck.Open(t.Context(), duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var missing string
	err = db.QueryRowContext(t.Context(), `
		WITH listed AS (SELECT `+duck.Strings(aggregateFunctions)+` AS names)
		SELECT coalesce(string_agg(DISTINCT function_name, ' '), '') FROM duckdb_functions(), listed
		WHERE NOT list_contains(names, function_name) AND (function_type = 'aggregate' OR function_type = 'macro'
			AND macro_definition NOT LIKE '%SELECT%' AND regexp_matches(macro_definition, '\b(' || array_to_string(names, '|') || ')\('))`).Scan(&missing)
	if err != nil || missing != "" {
		t.Fatalf("aggregates.txt lacks %q, %v", missing, err)
	}
}
