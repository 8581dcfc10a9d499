package sqltree

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"sluice/internal/duck"
	"sluice/internal/fault"
)

// SyntaxError says why a text is not one query. It comes classed as the user's.
type SyntaxError struct {
	Message string
	Offset  int // in bytes, or -1
}

func (e *SyntaxError) Error() string { return e.Message }

func refuse(offset int, message string) error {
	return fault.As(fault.User, &SyntaxError{message, offset})
}

// Parse returns the query node (SELECT_NODE, SET_OPERATION_NODE, ...) of a text
// that holds exactly one query. Nothing is bound or run. A query can still
// write, through a CTE: callers that take SQL from others must check every node.
func Parse(ctx context.Context, db duck.Session, query string) (*Node, error) {
	if strings.ContainsRune(query, 0) || !utf8.ValidString(query) {
		return nil, refuse(-1, "the query holds a NUL character or is not valid UTF-8")
	}
	serialized, err := serialize(ctx, db, query)
	if err != nil {
		return nil, err
	}
	result, err := decode(serialized)
	if err != nil {
		return nil, fault.As(fault.User, err)
	}
	statements := result.List("statements")
	switch message := result.Text("error_message"); {
	case strings.HasPrefix(message, "Only SELECT"):
		return nil, refuse(-1, "the statement is not a query: only SELECT is accepted here")
	case result.Bool("error"):
		offset, err := strconv.Atoi(result.Text("position"))
		if err != nil {
			offset = -1
		}
		return nil, refuse(offset, message)
	case len(statements) != 1:
		return nil, refuse(-1, fmt.Sprintf("expected one query but found %d statements", len(statements)))
	}
	return statements[0].Get("node"), nil
}

const (
	keptTrees        = 512
	maxKeptTreeBytes = 64 << 10
)

// trees holds DuckDB's recent answers, which depend on nothing but the text. A
// pipeline is planned again for each check, run and test.
var trees, _ = lru.New[string, string](keptTrees) // only a size below one fails

func serialize(ctx context.Context, db duck.Session, query string) (string, error) {
	serialized, known := trees.Get(query)
	if known {
		return serialized, nil
	}
	if err := db.QueryRowContext(ctx, "SELECT json_serialize_sql($1::VARCHAR)::VARCHAR", query).Scan(&serialized); err != nil {
		return "", fmt.Errorf("parse query: %w", duck.Classify(err))
	}
	if len(query)+len(serialized) <= maxKeptTreeBytes {
		trees.Add(query, serialized)
	}
	return serialized, nil
}

// ParseExpression returns the tree of one expression, to be put into a query's.
func ParseExpression(ctx context.Context, db duck.Session, expression string) (*Node, error) {
	query, err := Parse(ctx, db, "SELECT ("+expression+")")
	if err != nil {
		return nil, err
	}
	items := query.List("select_list")
	if len(items) != 1 || query.Get("from_table").Type() != "EMPTY" {
		return nil, refuse(-1, "expected one expression")
	}
	return items[0], nil
}

// Render spells a query node as SQL.
func Render(ctx context.Context, db duck.Session, query *Node) (string, error) {
	serialized := `{"error":false,"statements":[{"node":` + query.JSON() + `,"named_param_map":[]}]}`
	var text string
	if err := db.QueryRowContext(ctx, "SELECT json_deserialize_sql($1::VARCHAR::JSON)", serialized).Scan(&text); err != nil {
		return "", fmt.Errorf("render query: %w", err)
	}
	return text, nil
}
