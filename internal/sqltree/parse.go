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
	return ParseBy(query, func() (string, error) { return Serialize(ctx, db, query) })
}

const (
	keptTrees        = 512
	maxKeptTreeBytes = 256 << 10 // as JSON
)

// trees holds recent parses, which depend on nothing but the text. Dashboards repeat
// their queries, every query repeats its views, and each run plans its pipeline again.
var trees, _ = lru.New[string, *Node](keptTrees) // only a size below one fails

// ParseBy is Parse for a caller that has Serialize run elsewhere, such as in
// another process. It does not ask about a text that it remembers.
func ParseBy(query string, serialize func() (string, error)) (*Node, error) {
	if tree, known := trees.Get(query); known {
		return tree.Clone(), nil
	}
	if strings.ContainsRune(query, 0) || !utf8.ValidString(query) {
		return nil, refuse(-1, "the query holds a NUL character or is not valid UTF-8")
	}
	serialized, err := serialize()
	if err != nil {
		return nil, err
	}
	tree, err := onlyQuery(serialized)
	if err == nil && len(query)+len(serialized) <= maxKeptTreeBytes {
		trees.Add(query, tree.Clone())
	}
	return tree, err
}

func onlyQuery(serialized string) (*Node, error) {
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

// Serialize returns DuckDB's answer to a text, for ParseBy.
func Serialize(ctx context.Context, db duck.Session, query string) (serialized string, err error) {
	if err := db.QueryRowContext(ctx, "SELECT json_serialize_sql($1::VARCHAR)::VARCHAR", query).Scan(&serialized); err != nil {
		return "", fmt.Errorf("parse query: %w", duck.Classify(err))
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
	return RenderJSON(ctx, db, query.JSON())
}

// RenderJSON is Render for a query node's JSON.
func RenderJSON(ctx context.Context, db duck.Session, query string) (string, error) {
	serialized := `{"error":false,"statements":[{"node":` + query + `,"named_param_map":[]}]}`
	var text string
	if err := db.QueryRowContext(ctx, "SELECT json_deserialize_sql($1::VARCHAR::JSON)", serialized).Scan(&text); err != nil {
		return "", fmt.Errorf("render query: %w", err)
	}
	return text, nil
}
