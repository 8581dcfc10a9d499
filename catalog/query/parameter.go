package query

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
)

// bindParameters puts values into the tree as literals, so that they can also
// name a table or a version, and are checked like the rest.
func bindParameters(ctx context.Context, parser guard.Parser, query *sqltree.Node, values []any) error {
	if len(values) == 0 {
		return guard.Substitute(query, nil)
	}
	literals := make([]string, len(values))
	for i, value := range values {
		var ok bool
		if literals[i], ok = literal(value); !ok {
			return fault.Userf("parameter $%d is not a string, a number, a boolean or null", i+1)
		}
	}
	parsed, err := parser.Parse(ctx, "SELECT "+strings.Join(literals, ", "))
	if err != nil {
		return fmt.Errorf("read the parameters: %w", err)
	}
	return guard.Substitute(query, parsed.List("select_list"))
}

func literal(value any) (sql string, ok bool) {
	switch value := value.(type) {
	case nil:
		return "NULL", true
	case bool, int64:
		return fmt.Sprint(value), true
	case float64:
		return fmt.Sprintf("CAST('%v' AS DOUBLE)", value), true
	case json.Number:
		number, err := json.Marshal(value) // checks that it is one
		return string(number), err == nil
	case string:
		return duck.String(value), true
	case []byte:
		return "unhex('" + hex.EncodeToString(value) + "')", true
	case time.Time:
		return "TIMESTAMPTZ " + duck.String(value.Format(time.RFC3339Nano)), true
	default:
		return "", false
	}
}
