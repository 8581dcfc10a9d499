package pgcatalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/catalog/wire/pgvalue"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/sqltree"
)

var (
	// types are DuckDB's for those that it lacks, or takes to be narrower than PostgreSQL does.
	types = map[string]string{
		"name": "VARCHAR", "oid": "UINTEGER", "xid": "UINTEGER", "jsonb": "JSON", "int2vector": "SMALLINT[]", "oidvector": "UINTEGER[]",
		"sql_identifier": "VARCHAR", "character_data": "VARCHAR", "yes_or_no": "VARCHAR", "cardinal_number": "INTEGER",
		"float": "DOUBLE", "decimal": "DECIMAL(38, 10)",
	}
	// referenceTypes are OIDs that are written and shown as names.
	referenceTypes = []string{"regclass", "regtype", "regproc", "regrole", "regnamespace"}
)

func (r *rewriting) typeName(n *sqltree.Node) error {
	name, differs := types[unqualify(n)]
	if !differs || len(n.List("children")) > 0 {
		return nil
	}
	query, err := r.parser.Parse(r.ctx, "SELECT NULL::"+name)
	if err == nil {
		n.Replace(query.List("select_list")[0].Get("type_expr"))
	}
	return err
}

// castType returns the name of the type that an expression is cast to, or "".
func castType(n *sqltree.Node) string {
	if n.Class() != "CAST" {
		return ""
	}
	return unqualify(n.Get("type_expr"))
}

// showNames marks the casts to regclass and its like that are read as text: the
// items of a select list, and those cast on to text. Anywhere else they are OIDs.
func (r *rewriting) showNames(n *sqltree.Node) error {
	shown := n.List("select_list")
	if slices.Contains([]string{"text", "varchar", "name"}, castType(n)) {
		shown = []*sqltree.Node{n.Get("child")}
	}
	for _, item := range shown {
		kind := castType(item)
		if !slices.Contains(referenceTypes, kind) {
			continue
		}
		call, err := r.parser.Parse(r.ctx, "SELECT sluice_"+kind+"_name($1)")
		if err == nil {
			err = r.substitute(call, []*sqltree.Node{item})
		}
		if err != nil {
			return err
		}
		item.Become(call.List("select_list")[0])
	}
	return nil
}

func (r *rewriting) cast(n *sqltree.Node) error {
	kind, value := castType(n), n.Get("child")
	if slices.Contains(referenceTypes, kind) {
		return r.become(n, "sluice_as_"+kind+"($1)", value)
	}
	if kind != "list" {
		return nil
	}
	elements, isArray, err := r.elements(value)
	if !isArray || err != nil {
		return err
	}
	if value.Class() == "PARAMETER" {
		// A cast of its own lets DuckDB say what type the element has.
		element := n.Clone()
		element.Set("alias", sqltree.NewString(""))
		element.Set("type_expr", element.List("type_expr", "children")[0])
		return r.become(value, "[$1]", element)
	}
	return r.become(value, "["+strings.Join(elements, ", ")+"]")
}

// elements reads an array that is written as text, such as '{a,b}', into literals.
// A parameter with no value yet stands for its own only element, as $1.
func (r *rewriting) elements(n *sqltree.Node) (literals []string, isArray bool, err error) {
	if n.Class() == "PARAMETER" && n.Bool(clientsOwn) {
		r.lists[n.Text("identifier")] = true
		return []string{"$2"}, true, nil
	}
	text, ok := stringConstant(n)
	if !ok || !strings.HasPrefix(text, "{") {
		return nil, false, nil
	}
	elements, err := pgvalue.Elements([]byte(text))
	if err != nil {
		return nil, true, fault.Userf("malformed array literal %q: %w", text, err)
	}
	for _, element := range elements {
		if element == nil {
			literals = append(literals, "NULL")
		} else {
			literals = append(literals, duck.String(string(element)))
		}
	}
	return literals, true, nil
}

// anyOfArray takes x = ANY('{1,2}'), which DuckDB parses as a subquery over
// unnest. IN reads the elements as the type of x, as PostgreSQL does.
func (r *rewriting) anyOfArray(n *sqltree.Node) error {
	items := n.List("subquery", "node", "select_list")
	if n.Text("subquery_type") != "ANY" || len(items) != 1 || !slices.Equal(items[0].Name(), []string{"unnest"}) ||
		len(items[0].Arguments()) != 1 || n.Get("subquery", "node", "from_table").Type() != "EMPTY" {
		return nil
	}
	array := items[0].Arguments()[0]
	elements, isArray, err := r.elements(array)
	switch list := strings.Join(elements, ", "); {
	case !isArray || err != nil:
		return err
	case len(elements) == 0:
		return r.become(n, "false")
	case n.Text("comparison_type") == "COMPARE_EQUAL":
		return r.become(n, "$1 IN ("+list+")", n.Get("child"), array)
	default:
		return r.become(array, "["+list+"]", nil, array)
	}
}

var (
	formatField   = regexp.MustCompile(`%[sIL%]`)
	formatQuoters = map[string]string{"%s": "", "%I": "quote_ident", "%L": "quote_nullable"}
)

// format takes PostgreSQL's format('%I', x), and leaves DuckDB's format('{}', x).
func (r *rewriting) format(call *sqltree.Node, arguments []*sqltree.Node) error {
	pattern, constant := stringConstant(arguments[0])
	fields := formatField.FindAllString(pattern, -1)
	if !constant || len(fields) == 0 || strings.Contains(pattern, "{}") {
		return nil
	}
	var parts []string
	used := 1
	for i, text := range formatField.Split(pattern, -1) {
		parts = append(parts, duck.String(text))
		if i == len(fields) {
			break
		}
		if fields[i] == "%%" {
			parts = append(parts, "'%'")
			continue
		}
		if used++; used > len(arguments) {
			return fault.Userf("too few arguments for format()")
		}
		parts = append(parts, formatQuoters[fields[i]]+"($"+strconv.Itoa(used)+"::text)")
	}
	return r.become(call, "concat("+strings.Join(parts, ", ")+")", arguments...)
}

// nameColumns names a result's columns as PostgreSQL does, where DuckDB would
// name them after their whole text.
func nameColumns(query *sqltree.Node) {
	for query.Type() == "SET_OPERATION_NODE" && len(query.List("children")) > 0 {
		query = query.List("children")[0]
	}
	for _, item := range query.List("select_list") {
		if item.Text("alias") == "" && item.Class() != "COLUMN_REF" && !expands(item) {
			item.Set("alias", sqltree.NewString(columnName(item)))
		}
	}
}

// expands reports whether an item may give several columns, each with a name of its own.
func expands(item *sqltree.Node) bool {
	if item.Class() == "SUBQUERY" {
		return false
	}
	for n := range item.Walk() {
		if n.Class() == "STAR" || n.Class() == "FUNCTION" && slices.Equal(n.Name(), []string{"unnest"}) {
			return true
		}
	}
	return false
}

const unnamed = "?column?"

func columnName(n *sqltree.Node) string {
	switch name := n.Name(); {
	case n.Class() == "CAST":
		if inner := columnName(n.Get("child")); inner != unnamed || castType(n) == "" {
			return inner
		}
		return castType(n)
	case n.Class() == "CASE":
		return "case"
	case n.Type() == "STRUCT_EXTRACT":
		return n.List("children")[1].Text("literal", "text")
	case n.Type() == "OPERATOR_COALESCE":
		return "coalesce"
	case len(name) > 0 && !n.Bool("is_operator"):
		return strings.TrimSuffix(name[len(name)-1], "_star")
	}
	return unnamed
}
