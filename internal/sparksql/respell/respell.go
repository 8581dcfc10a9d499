// Package respell rewrites the tokens of a Spark query into text that DuckDB
// parses into a tree of the same shape. The text is never run.
//
// Whatever DuckDB would read differently travels beside the text. A literal
// becomes a parameter that indexes Text.Literals. A call, a star or a postfix
// form becomes a call of a made-up name that indexes Text.Calls. Every name is
// quoted, and a word is a keyword only where Spark's grammar allows one, so a
// column may be called offset or date and none of DuckDB's own syntax gets in.
package respell

import (
	"sort"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltoken"
)

// Limits on one query or expression.
const (
	MaxTokens  = 200_000
	MaxNesting = 100 // of brackets, CASE and prefix operators
	MaxChain   = 300 // operators, joins or set operations in a row
)

// Text is a respelled query.
type Text struct {
	SQL      string
	Literals []builtin.Value
	Calls    []*Call
	// Sources holds each table reference by its offset in SQL.
	Sources map[int]*Source

	marks []mark
}

type mark struct {
	offset int
	token  sqltoken.Token
}

// Call is what a made-up name stands for.
type Call struct {
	Name     []string // in lower case, except a star's qualifier or a list of aliases
	Position fault.Position
	// Postfix calls stand in a subscript of their first argument, as in x[cast(INT)].
	Postfix     bool
	Star        bool
	Except      [][]string
	IgnoreNulls bool
	Aliases     map[int]string // by argument, in struct(a AS b)
}

// The names of calls that are not functions.
const (
	LikeAny = "like any"
	LikeAll = "like all"
	Rollup  = "with rollup"
	Cube    = "with cube"
)

// Token returns the token from which the text at an offset was made.
func (t *Text) Token(offset int) sqltoken.Token {
	after := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].offset > offset })
	return t.marks[max(after-1, 0)].token
}

// Call returns what a name in the tree stands for, or nil if it is not made up.
func (t *Text) Call(name string) *Call {
	number, madeUp := strings.CutPrefix(name, schema.InternalPrefix)
	if i, err := strconv.Atoi(number); madeUp && err == nil {
		return t.Calls[i]
	}
	return nil
}

// Query respells a query. Its error is fault.Findings.
func Query(tokens sqltoken.Tokens) (*Text, error) {
	return respell(tokens, "", "")
}

// Expression respells an expression as the one item of a SELECT.
func Expression(tokens sqltoken.Tokens) (*Text, error) {
	return respell(tokens, "SELECT (", ")")
}

type respeller struct {
	*sqltoken.Cursor
	text    *Text
	out     strings.Builder
	nesting int
}

func respell(tokens sqltoken.Tokens, before, after string) (*Text, error) {
	r := &respeller{Cursor: sqltoken.NewCursor(tokens), text: &Text{Sources: map[int]*Source{}}}
	switch {
	case len(tokens) == 0:
		r.Unexpected("SQL")
	case len(tokens) > MaxTokens:
		r.Failf(tokens[0].Position, "a query can have at most %d tokens: split it into views", MaxTokens)
	}
	for _, token := range r.Rest() {
		if token.Kind != sqltoken.String && strings.HasPrefix(strings.ToLower(token.Text), schema.InternalPrefix) {
			r.Failf(token.Position, "names that start with %s are reserved", schema.InternalPrefix)
		}
	}
	r.emit(before)
	r.run()
	if !r.Done() {
		r.Unexpected("the end")
	}
	r.emit(after)
	r.text.SQL = r.out.String()
	return r.text, r.Err()
}

// emit writes SQL for the next token.
func (r *respeller) emit(sql string) { r.emitFor(r.Peek(), sql) }

func (r *respeller) emitFor(token sqltoken.Token, sql string) {
	r.text.marks = append(r.text.marks, mark{r.out.Len(), token})
	r.out.WriteString(sql + " ")
}

// pass copies the first of the phrases that comes next, if any does.
func (r *respeller) pass(phrases ...string) bool {
	for _, phrase := range phrases {
		if r.replace(phrase, phrase) {
			return true
		}
	}
	return false
}

// replace writes SQL in place of a phrase, if it comes next.
func (r *respeller) replace(phrase, sql string) bool {
	if !r.At(phrase) {
		return false
	}
	r.emit(sql)
	return r.Accept(phrase)
}

// require copies a phrase that must come next.
func (r *respeller) require(phrase string) {
	r.emit(phrase)
	r.Expect(phrase)
}

// ahead returns the token n places after the next, or an empty symbol.
func (r *respeller) ahead(n int) sqltoken.Token {
	if rest := r.Rest(); n < len(rest) {
		return rest[n]
	}
	return sqltoken.Token{Kind: sqltoken.Symbol}
}

// after returns what is left once n more tokens are read.
func (r *respeller) after(n int) sqltoken.Tokens { return r.Rest()[min(n, len(r.Rest())):] }

func isName(token sqltoken.Token) bool {
	return token.Kind == sqltoken.Word || token.Kind == sqltoken.QuotedName
}

func (r *respeller) name(what string) {
	token := r.Name(what)
	r.emitFor(token, schema.QuoteName(token.Text))
}

// names copies names with commas between them, in parentheses.
func (r *respeller) names(what string) {
	r.require("(")
	for r.name(what); r.pass(","); {
		r.name(what)
	}
	r.require(")")
}

// path reads names with dots between them.
func (r *respeller) path(what string) []string {
	parts := []string{r.Name(what).Text}
	for r.At(".") && isName(r.ahead(1)) {
		parts = append(parts, r.Take(2)[1].Text)
	}
	return parts
}

// QuotePath spells a dotted name for DuckDB.
func QuotePath(parts []string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = schema.QuoteName(part)
	}
	return strings.Join(quoted, ".")
}

func lower(parts []string) []string {
	for i, part := range parts {
		parts[i] = strings.ToLower(part)
	}
	return parts
}

// standIn returns the made-up name for a call.
func (r *respeller) standIn(call *Call) string {
	r.text.Calls = append(r.text.Calls, call)
	return schema.QuoteName(schema.InternalPrefix + strconv.Itoa(len(r.text.Calls)-1))
}

// open starts a call.
func (r *respeller) open(at sqltoken.Token, name ...string) *Call {
	call := &Call{Name: name, Position: at.Position}
	r.emitFor(at, r.standIn(call)+"(")
	return call
}

func (r *respeller) literal(at sqltoken.Token, v builtin.Value) {
	r.text.Literals = append(r.text.Literals, v)
	r.emitFor(at, "$"+strconv.Itoa(len(r.text.Literals)))
}

// nested runs one level deeper.
func (r *respeller) nested(body func()) {
	if r.nesting++; r.nesting > MaxNesting {
		r.Failf(r.Peek().Position, "a query can be nested at most %d deep: split it into views or columns", MaxNesting)
	} else {
		body()
	}
	r.nesting--
}

// bracketed copies parentheses and respells what is inside.
func (r *respeller) bracketed() {
	r.require("(")
	r.run()
	r.require(")")
}
