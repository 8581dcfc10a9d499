// Package guard stands between SQL that others wrote and DuckDB.
//
// A query is checked against allow-lists at every depth. Each relation in it is
// then resolved in one snapshot of the catalog, decided on by package access,
// and replaced by a view of our own over the table's files. Stored views, row
// filters and masks pass through the same steps with their author's rights, and
// each becomes a secure view, which DuckDB runs before any of its reader's
// expressions. What cannot be parsed or resolved is refused.
package guard

import (
	_ "embed" // for the list of functions
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sqltree"
)

//go:embed functions.txt
var functionList string

var (
	functions = setOf(functionList)
	// generators are the table functions that read nothing but their arguments.
	generators = setOf(`generate_series json_each json_tree range repeat repeat_row unnest`)

	expressionClasses = setOf(`BETWEEN CASE CAST COLLATE COLUMN_REF COMPARISON CONJUNCTION CONSTANT FUNCTION LAMBDA
		OPERATOR PARAMETER POSITIONAL_REFERENCE STAR SUBQUERY TYPE WINDOW`)
	nodeTypes = setOf(`SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE
		BASE_TABLE EMPTY EXPRESSION_LIST JOIN PIVOT SHOW_REF SUBQUERY TABLE_FUNCTION
		DISTINCT_MODIFIER LIMIT_MODIFIER LIMIT_PERCENT_MODIFIER ORDER_MODIFIER ASCENDING DESCENDING ORDER_DEFAULT`)
)

func setOf(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(text) {
		words, _, _ := strings.Cut(line, "#")
		for word := range strings.FieldsSeq(words) {
			set[word] = true
		}
	}
	return set
}

// Check refuses a query that could do more than compute on the tables that it
// names. Which tables those may be is for the caller to decide: DuckDB takes an
// unknown name for a file's. Also lists further functions, scalar or table,
// that the caller will replace.
func Check(query *sqltree.Node, also ...string) error {
	inFrom := map[*sqltree.Node]bool{}
	for n := range query.Walk() {
		var err error
		switch class := n.Class(); {
		case class == "FUNCTION" && inFrom[n]:
			err = checkFunction(n, "table function", generators, also)
		case class == "FUNCTION" || class == "WINDOW":
			err = checkFunction(n, "function", functions, also)
		case class == "PARAMETER":
			_, err = parameterNumber(n)
		case class != "" && !expressionClasses[class]:
			err = fault.Userf("%s is not allowed in a query", class)
		case class == "":
			inFrom[n.Get("function")] = n.Type() == "TABLE_FUNCTION"
			err = checkNode(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkNode(n *sqltree.Node) error {
	switch kind := n.Type(); {
	case kind == "SHOW_REF" && n.Get("query") == nil:
		return fault.Userf("this form of SHOW is not supported: use SHOW CATALOGS, SCHEMAS, TABLES or GRANTS as a statement of its own")
	case kind == "TABLE_FUNCTION" && n.Get("function").Class() != "FUNCTION":
		return fault.Userf("this form of table function is not allowed in a query")
	case kind != "" && !nodeTypes[kind]:
		return fault.Userf("%s is not allowed in a query", strings.TrimSuffix(kind, "_QUERY_NODE"))
	}
	return nil
}

func checkFunction(n *sqltree.Node, what string, allowed map[string]bool, also []string) error {
	name := functionName(n)
	if allowed[name] || slices.Contains(also, name) {
		return nil
	}
	known := slices.AppendSeq(slices.Clone(also), maps.Keys(allowed))
	return fault.Userf("%s %s does not exist or is not allowed%s", what, name, fault.Suggest(name, known))
}

// functionName leaves out what comes before a dot: a schema, or the first argument.
func functionName(call *sqltree.Node) string {
	name := call.Name()
	if len(name) == 0 {
		return ""
	}
	return sqltree.Fold(name[len(name)-1])
}

// parameterNumber refuses named parameters, which DuckDB renders without quotes.
func parameterNumber(n *sqltree.Node) (int, error) {
	number, err := strconv.ParseUint(n.Text("identifier"), 10, 16)
	if err != nil || number == 0 {
		return 0, fault.Userf("write parameters as $1, $2 and so on")
	}
	return int(number), nil
}
