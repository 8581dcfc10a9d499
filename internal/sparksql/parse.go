// Package sparksql translates Spark SQL into DuckDB SQL with the same meaning.
//
// Parse respells a query's tokens (package respell), has DuckDB parse them, and
// lists what the query reads. Given the columns of those inputs, a Translator
// walks the tree, resolves every name, gives every expression its Spark type and
// spells it by that type (package builtin). It reports all mistakes at once. The
// result needs nothing installed, and depends on no setting of the connection.
//
// # The shape of a translation
//
// Whoever splits a translation into stages can rely on this:
//
//   - Every FROM item has an alias of its own (t1, t2, ...), and every column
//     reference is alias.column. CTEs are cte1, cte2, and so on. There is no
//     star, USING, NATURAL, PIVOT or named window, and every select item has an alias.
//   - GROUP BY holds expressions, each repeated exactly wherever it is used.
//   - count, sum, min, max and avg are DuckDB's own, at most inside a cast. The
//     avg of a decimal is a sum and a count.
//   - A long argument that is used twice is passed to invoke(lambda ...).
//     Aggregates, windows and subqueries stay outside such lambdas.
//   - A generator is an unnest in a select list. LATERAL VIEW wraps its left side
//     in a subquery that has one, so rows keep their order.
//   - A literal interval is to_microseconds(n) or to_months(n). A timestamp plus
//     one that is under a day, or any without months in UTC, is a plain +.
//
// # Time windows
//
// A SELECT that calls window() or session_window() reads from subqueries that
// wrap its FROM and WHERE. The innermost adds the time, as TimeColumn. The
// outermost leaves out NULL times and adds the STRUCT(start, end) as WindowColumn,
// by an unnest if windows overlap. The SELECT then uses, and groups by, that plain
// column. Translation.Windows lists each with its sizes. window_time(w), and a
// window over a window w, read struct_extract(w, 'end') - to_microseconds(1).
package sparksql

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/sparksql/respell"
	"sluice/internal/sqltoken"
	"sluice/internal/sqltree"
)

// Query is a parsed query. It does not change, so it can be translated many times.
type Query struct {
	// Relations lists every table, view or source call that is read, as written.
	Relations []Relation

	parsed
	offsets    []int          // of each relation in the respelled text
	eventTimes map[int]parsed // by relation
}

// Relation is one read of a table, a view or a source.
type Relation struct {
	Position fault.Position
	// Name is in lower case, without a LIVE prefix. It is nil for a call.
	Name []string
	// Function is in lower case: any read_*, cloud_files or table_changes.
	Function string
	// Arguments are a call's, or the options in a table's WITH (...).
	Arguments []option.Given
	Stream    bool
	Watermark *Watermark
}

// Watermark is a WATERMARK clause. For `expression AS name`, the translation
// adds that column on top of the input, in a subquery.
type Watermark = respell.Watermark

// parsed is DuckDB's tree of a respelled text.
type parsed struct {
	text *respell.Text
	tree *sqltree.Node
}

// Parse reads a query. It needs no schemas. Mistakes come as fault.Findings.
func Parse(ctx context.Context, db duck.Session, tokens sqltoken.Tokens) (*Query, error) {
	text, err := respell.Query(tokens)
	if err != nil {
		return nil, err
	}
	q := &Query{eventTimes: map[int]parsed{}}
	if q.parsed, err = parseText(ctx, db, text); err != nil {
		return nil, err
	}
	read := map[int]bool{}
	for _, table := range sqltree.Tables(q.tree) {
		offset, _ := table.Offset()
		read[offset] = table.Type() == "BASE_TABLE"
	}
	for _, offset := range slices.Sorted(maps.Keys(text.Sources)) {
		source := text.Sources[offset]
		if !read[offset] {
			if source.Watermark != nil {
				return nil, fault.At(source.Watermark.Position, "WATERMARK goes directly after the STREAM that it describes, also inside a WITH clause")
			}
			continue
		}
		if source.EventTime != nil {
			if q.eventTimes[len(q.Relations)], err = parseExpression(ctx, db, source.EventTime); err != nil {
				return nil, err
			}
		}
		q.offsets = append(q.offsets, offset)
		q.Relations = append(q.Relations, Relation{source.Position, source.Name, source.Function, source.Arguments, source.Stream, source.Watermark})
	}
	return q, nil
}

// parseExpression reads an expression over one row.
func parseExpression(ctx context.Context, db duck.Session, tokens sqltoken.Tokens) (parsed, error) {
	text, err := respell.Expression(tokens)
	if err != nil {
		return parsed{}, err
	}
	p, err := parseText(ctx, db, text)
	if err != nil {
		return parsed{}, err
	}
	p.tree = p.tree.List("select_list")[0]
	for n := range p.tree.Walk() {
		if n.Class() == "SUBQUERY" {
			return parsed{}, fault.At(p.position(n), "a subquery is not allowed here: join that table in a query instead")
		}
	}
	return p, nil
}

func parseText(ctx context.Context, db duck.Session, text *respell.Text) (parsed, error) {
	tree, err := sqltree.Parse(ctx, db, text.SQL)
	failure, isSyntax := errors.AsType[*sqltree.SyntaxError](err)
	if !isSyntax {
		return parsed{text, tree}, err
	}
	token := text.Token(failure.Offset)
	switch {
	case strings.HasPrefix(failure.Message, "syntax error at end"):
		return parsed{}, fault.At(text.Token(len(text.SQL)).Position, "syntax error: the SQL ends too early")
	case strings.HasPrefix(failure.Message, "syntax error"):
		return parsed{}, fault.At(token.Position, "syntax error near %s", token)
	}
	return parsed{}, fault.At(token.Position, "%s", failure.Message)
}

// position returns where a node, or else the first node inside it, was written.
func (p parsed) position(n *sqltree.Node) fault.Position {
	if call := p.call(n); call != nil {
		return call.Position
	}
	for inner := range n.Walk() {
		if offset, known := inner.Offset(); known {
			return p.text.Token(offset).Position
		}
	}
	return p.text.Token(0).Position
}

// call returns what a function in the tree stands for, or nil for any other node.
func (p parsed) call(n *sqltree.Node) *respell.Call {
	if class := n.Class(); class != "FUNCTION" && class != "WINDOW" {
		return nil
	}
	return p.text.Call(n.Name()[0])
}
