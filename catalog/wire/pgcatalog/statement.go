package pgcatalog

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
)

// clientsOwn is a field that tells a client's parameters from a definition's.
const clientsOwn = "sluice_client"

// Rewriter adapts one statement's tree.
type Rewriter struct {
	Scope *Scope
	// Arguments are literals for $1, $2 and so on; "" for one that is not known.
	Arguments []string

	// Count is the number of the statement's highest parameter, once rewritten.
	Count int
	// Open lists the parameters that are left, in the order of their new numbers.
	Open []Parameter
}

// Parameter is one whose type is for DuckDB to find.
type Parameter struct {
	Number int
	// IsArray means that what DuckDB finds is the type of its elements.
	IsArray bool
}

// Rewrite is a query.Session's Rewrite.
func (w *Rewriter) Rewrite(ctx context.Context, reader *access.Judge, parser guard.Parser, query *sqltree.Node) error {
	r := &rewriting{ctx: ctx, parser: parser, lists: map[string]bool{}}
	nameColumns(query)
	if err := w.bind(r, query); err != nil {
		return err
	}
	if err := r.rewrite(query); err != nil {
		return err
	}
	w.renumber(query, r.lists)
	return w.qualifyTables(ctx, reader, query)
}

func (w *Rewriter) bind(r *rewriting, query *sqltree.Node) error {
	for _, parameter := range query.Parameters() {
		w.Count = max(w.Count, numberOf(parameter))
		parameter.Set(clientsOwn, sqltree.NewBool(true))
	}
	if len(w.Arguments) == 0 {
		return nil
	}
	literals := make([]string, len(w.Arguments))
	for i, argument := range w.Arguments {
		literals[i] = cmp.Or(argument, "NULL")
	}
	parsed, err := r.parser.Parse(r.ctx, "SELECT "+strings.Join(literals, ", "))
	if err != nil {
		return err
	}
	values := parsed.List("select_list")
	for i, argument := range w.Arguments {
		if argument == "" {
			values[i] = nil
		}
	}
	return r.substitute(query, values)
}

// renumber closes the gaps between the parameters that are left, as DuckDB needs.
func (w *Rewriter) renumber(query *sqltree.Node, lists map[string]bool) {
	places := map[int]int{}
	for _, n := range query.Parameters() {
		n.Fields = slices.DeleteFunc(n.Fields, func(f sqltree.Field) bool { return f.Name == clientsOwn })
		number := numberOf(n)
		if number == 0 {
			continue
		}
		if places[number] == 0 {
			w.Open = append(w.Open, Parameter{number, lists[n.Text("identifier")]})
			places[number] = len(w.Open)
		}
		n.Set("identifier", sqltree.NewString(strconv.Itoa(places[number])))
	}
}

// qualifyTables puts its schema before each bare name that the reader can see.
func (w *Rewriter) qualifyTables(ctx context.Context, reader *access.Judge, query *sqltree.Node) error {
	var bare []*sqltree.Node
	for _, table := range sqltree.Tables(query) {
		switch name := table.Name(); {
		case table.Type() != "BASE_TABLE" || len(name) != 1:
		case relations[systemSchema+"."+sqltree.Fold(name[0])] != "":
			table.SetName(systemSchema, name[0])
		default:
			bare = append(bare, table)
		}
	}
	if len(bare) == 0 {
		return nil
	}
	meanings, err := w.Scope.lookUp(ctx, reader, bare)
	for _, table := range bare {
		name := table.Name()[0]
		switch schemas := meanings[strings.ToLower(name)]; len(schemas) {
		case 0:
		case 1:
			table.SetName(schemas[0], name)
		default:
			return fault.Userf("table name %s is ambiguous: put its schema (%s) before it, or SET search_path", name, strings.Join(schemas, " or "))
		}
	}
	return err
}

// lookUp gives the meanings of some tables' bare names. It asks the policies
// about those names only, as it is on the path of ordinary queries.
func (s *Scope) lookUp(ctx context.Context, reader *access.Judge, tables []*sqltree.Node) (map[string][]string, error) {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = strings.ToLower(table.Name()[0])
	}
	datasets, err := reader.Catalog.Namesakes(ctx, s.Database, names)
	if err != nil {
		return nil, err
	}
	datasets, err = guard.VisibleAmong(ctx, reader, access.Browse, datasets)
	return s.meanings(datasets), err
}
