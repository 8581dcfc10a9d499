package sparksql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltoken"
	"sluice/internal/sqltree"
)

// Limits on what a query may grow to, through aliases, stars and functions.
const (
	maxExpressions = 200_000
	maxSQLBytes    = 4 << 20
	maxTypeParts   = 20_000 // fields and elements, at any depth
)

// Input is what stands in for one relation.
type Input struct {
	// Table is the DuckDB name to read, such as that of a CTE which the caller supplies.
	Table []string
	// Hidden columns can be named, but are not in *.
	Columns, Hidden schema.Columns
}

// Translator translates the queries and expressions of one pipeline.
type Translator struct {
	DB duck.Session
	// TimeZone is the zone of timestamps written without one; UTC if empty.
	TimeZone string
	// Clock is the DuckDB TIMESTAMPTZ expression behind current_timestamp(); now() if empty.
	Clock     string
	Functions []*lakeflow.Function
}

// Translation is a query in DuckDB's SQL.
type Translation struct {
	SQL  string
	Tree *sqltree.Node
	// Columns has Spark's names and types. The SQL yields exactly these.
	Columns schema.Columns
	// ReadsClock means that the clock affects the result other than as a bare
	// current_timestamp() select item.
	ReadsClock bool
	Windows    []TimeWindow
}

// Query translates a query, given one input for each of its relations.
func (t Translator) Query(ctx context.Context, q *Query, inputs []Input) (*Translation, error) {
	if len(inputs) != len(q.Relations) {
		return nil, fmt.Errorf("translate query: %d inputs for %d relations", len(inputs), len(q.Relations))
	}
	s, err := t.start(ctx, q.parsed)
	if err != nil {
		return nil, err
	}
	s.source, s.inputs = q, inputs
	result := s.query(q.tree)
	translation := &Translation{SQL: result.sql, ReadsClock: s.env.ClockReads > 0, Windows: s.windows}
	for _, v := range result.columns {
		if len(s.findings) == 0 && translation.Columns.Index(v.Name) >= 0 {
			s.findings.Addf(q.position(q.tree), "the query gives two columns named %s: rename one with AS, or leave it out with * EXCEPT", v.Name)
		}
		translation.Columns = append(translation.Columns, schema.Column{Name: v.Name, Type: v.Type})
	}
	if err := s.err(); err != nil {
		return nil, err
	}
	translation.Tree, err = sqltree.Parse(ctx, t.DB, translation.SQL)
	if failure, isSyntax := errors.AsType[*sqltree.SyntaxError](err); isSyntax {
		return nil, fault.At(q.position(q.tree), "the query cannot be translated: %s", failure.Message)
	}
	return translation, err
}

// Expression translates an expression over one row with the given columns, which
// its SQL names unqualified.
func (t Translator) Expression(ctx context.Context, tokens sqltoken.Tokens, columns schema.Columns) (sql string, typ schema.Type, err error) {
	p, err := parseExpression(ctx, t.DB, tokens)
	if err != nil {
		return "", schema.Type{}, err
	}
	s, err := t.start(ctx, p)
	if err != nil {
		return "", schema.Type{}, err
	}
	for _, c := range columns {
		s.columns = append(s.columns, column{Value: builtin.Value{SQL: c.Quoted(), Type: c.Type, Atom: true}.As(c.Name)})
	}
	v := s.rowValue(p.tree, "here")
	return v.SQL, v.Type, s.err()
}

// translation is the state of one call of a Translator.
type translation struct {
	Translator
	ctx    context.Context
	env    *builtin.Env
	source *Query
	inputs []Input

	findings    fault.Findings
	failure     error // of DuckDB, and not the user's
	names       int   // made up so far
	expressions int   // translated so far
	bytes       int   // of SQL in select lists so far
	windows     []TimeWindow
	bodies      map[*lakeflow.Function]parsed
	calling     []*lakeflow.Function
}

func (t Translator) start(ctx context.Context, p parsed) (*scope, error) {
	env, err := builtin.NewEnv(t.TimeZone, cmp.Or(t.Clock, "now()"))
	return &scope{translation: &translation{Translator: t, ctx: ctx, env: env, bodies: map[*lakeflow.Function]parsed{}}, parsed: p}, err
}

func (t *translation) err() error { return cmp.Or(t.failure, t.findings.Err()) }

// report records an error, if there is one that has not been recorded.
func (t *translation) report(at fault.Position, err error) {
	if !errors.Is(err, builtin.ErrReported) {
		t.findings.Add(at, err)
	}
}

// reportOutside records an error from DuckDB, which may not be the user's.
func (t *translation) reportOutside(at fault.Position, err error) {
	if fault.ClassOf(err) == fault.User {
		t.report(at, err)
	} else {
		t.failure = cmp.Or(t.failure, err)
	}
}

// fail records a mistake, and returns the value that stands for one.
func (t *translation) fail(at fault.Position, format string, args ...any) builtin.Value {
	t.findings.Addf(at, format, args...)
	return builtin.Value{}
}

func (t *translation) newName(prefix string) string {
	t.names++
	return prefix + strconv.Itoa(t.names)
}
