package pgcatalog

import (
	"context"
	_ "embed" // for the functions
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
)

// maxCopiedNodes bounds a rewritten query: a definition that names an argument
// twice doubles it at every level of nesting.
const maxCopiedNodes = 200_000

var (
	//go:embed functions.txt
	functionList string
	functions    = entries(functionList)

	// synonyms are DuckDB's names for functions that differ in nothing else.
	synonyms = map[string]string{
		"json_build_object": "json_object", "jsonb_build_object": "json_object", "json_build_array": "json_array",
		"jsonb_build_array": "json_array", "to_jsonb": "to_json", "every": "bool_and",
	}
)

// rewriting is the work on one query.
type rewriting struct {
	ctx    context.Context
	parser guard.Parser
	// lists are the parameters that stand where an array must.
	lists  map[string]bool
	copied int
}

// rewrite applies the rules to a tree, from its leaves up.
func (r *rewriting) rewrite(n *sqltree.Node) error {
	if err := r.showNames(n); err != nil {
		return err
	}
	// TABLESAMPLE SYSTEM (10) is a percentage in PostgreSQL, and rows in DuckDB.
	if sample := n.Get("sample"); sample != nil && n.Type() != "SELECT_NODE" && !strings.EqualFold(sample.Text("method"), "reservoir") {
		sample.Set("is_percentage", sqltree.NewBool(true))
	}
	if n.Class() == "" && n.Type() == "TABLE_FUNCTION" {
		return r.tableFunction(n)
	}
	if err := r.rewriteInside(n); err != nil {
		return err
	}
	switch n.Class() {
	case "FUNCTION":
		return r.function(n)
	case "CAST":
		return r.cast(n)
	case "TYPE":
		return r.typeName(n)
	case "SUBQUERY":
		return r.anyOfArray(n)
	case "COLLATE":
		// Each of these orders by bytes, as DuckDB does unless told otherwise.
		if name := strings.TrimPrefix(strings.ToLower(n.Text("collation")), systemSchema+"."); slices.Contains([]string{"default", "c", "posix"}, name) {
			n.Become(n.Get("child"))
		}
	}
	return nil
}

func (r *rewriting) rewriteInside(n *sqltree.Node) error {
	for child := range n.Children() {
		if err := r.rewrite(child); err != nil {
			return err
		}
	}
	return nil
}

// unqualify drops pg_catalog from the name of a function or type, and returns
// the name if it then has one part.
func unqualify(n *sqltree.Node) string {
	name := n.Name()
	if len(name) == 2 && slices.Contains([]string{systemSchema, "information_schema"}, sqltree.Fold(name[0])) {
		name = name[1:]
		n.SetName(name...)
	}
	if len(name) != 1 {
		return ""
	}
	return sqltree.Fold(name[0])
}

func definition(name string, arguments []*sqltree.Node) (string, bool) {
	if sql, ok := functions[name+"/"+strconv.Itoa(len(arguments))]; ok {
		return sql, true
	}
	sql, ok := functions[name+"/*"]
	return sql, ok
}

func (r *rewriting) function(call *sqltree.Node) error {
	name, arguments := unqualify(call), call.Arguments()
	if synonym, ok := synonyms[name]; ok {
		call.SetName(synonym)
	}
	if name == "format" && len(arguments) > 0 {
		return r.format(call, arguments)
	}
	if sql, ok := definition(name, arguments); ok {
		return r.become(call, sql, arguments...)
	}
	return nil
}

func (r *rewriting) tableFunction(table *sqltree.Node) error {
	call := table.Get("function")
	if err := r.rewriteInside(call); err != nil {
		return err
	}
	name := unqualify(call)
	sql, ok := definition("from:"+name, call.Arguments())
	if !ok {
		return nil
	}
	query, err := r.instantiate("SELECT 1 FROM ("+sql+") AS "+name, call.Arguments())
	if err != nil {
		return err
	}
	subquery := query.Get("from_table")
	if alias := table.Text("alias"); alias != "" {
		columns := table.Texts("column_name_alias")
		if len(columns) == 0 && len(subquery.List("subquery", "node", "select_list")) == 1 {
			columns = []string{alias}
		}
		subquery.Set("alias", sqltree.NewString(alias))
		subquery.Set("column_name_alias", sqltree.NewStrings(columns...))
	}
	table.Replace(subquery)
	return nil
}

// become replaces an expression with one in PostgreSQL's SQL, in which $1, $2
// and so on stand for arguments that have been rewritten already.
func (r *rewriting) become(n *sqltree.Node, expression string, arguments ...*sqltree.Node) error {
	// Not as an item of the list, where a regclass would be shown by name.
	query, err := r.instantiate("SELECT 1 WHERE "+expression, arguments)
	if err == nil {
		n.Become(query.Get("where_clause"))
	}
	return err
}

func (r *rewriting) instantiate(sql string, arguments []*sqltree.Node) (*sqltree.Node, error) {
	query, err := r.parser.Parse(r.ctx, sql)
	if err == nil {
		err = r.rewrite(query)
	}
	if err != nil {
		return nil, err
	}
	return query, r.substitute(query, arguments)
}

// substitute replaces each parameter that has a value.
func (r *rewriting) substitute(query *sqltree.Node, values []*sqltree.Node) error {
	for _, parameter := range query.Parameters() {
		number := numberOf(parameter)
		if number < 1 || number > len(values) || values[number-1] == nil {
			continue
		}
		parameter.Become(values[number-1].Clone())
		for range parameter.Walk() {
			r.copied++
		}
		if r.copied > maxCopiedNodes {
			return fault.Userf("the query is too complex: it has too many parameters, or nests PostgreSQL's functions too deeply")
		}
	}
	return nil
}

// numberOf is 0 for a named parameter, which the guard refuses.
func numberOf(parameter *sqltree.Node) int {
	number, err := strconv.ParseUint(parameter.Text("identifier"), 10, 16)
	if err != nil {
		return 0
	}
	return int(number)
}

func stringConstant(n *sqltree.Node) (string, bool) {
	return n.Text("literal", "text"), n.Class() == "CONSTANT" && n.Text("literal", "kind") == "STRING"
}
