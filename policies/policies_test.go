package policies

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
)

// TestRego runs the tests in *_test.rego, as `opa test` would.
func TestRego(t *testing.T) {
	results, err := tester.Run(t.Context(), ".")
	if err != nil || len(results) == 0 {
		t.Fatalf("ran %d tests: %v", len(results), err)
	}
	for _, result := range results {
		if !result.Pass() {
			t.Error(result)
		}
	}
}
