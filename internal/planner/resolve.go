package planner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// maxReads bounds a flow once its views are opened up, which can double it at
// each level.
const maxReads = 1000

// resolver finds what one flow's query reads.
type resolver struct {
	plan     *Plan
	db       duck.Session
	flow     *Flow
	opening  []*lakeflow.Dataset
	reads    int
	meaning  []string
	findings fault.Findings
}

// resolve fills in a flow's query, inputs and fingerprint.
func (p *Plan) resolve(ctx context.Context, db duck.Session, flow *Flow, tokens sqltoken.Tokens) error {
	r := &resolver{plan: p, db: db, flow: flow, meaning: []string{string(flow.Kind), p.TimeZone}}
	flow.query = r.query(ctx, flow.Name, tokens)
	for _, function := range p.functions {
		r.meaning = append(r.meaning, function.Body.Fingerprint())
	}
	if flow.Target != nil {
		r.note(flow.Target.Declared)
	}
	flow.Fingerprint = fingerprint(r.meaning...)
	return r.findings.Err()
}

func fingerprint(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func (r *resolver) note(declared *lakeflow.Dataset) {
	for _, c := range declared.Columns {
		r.meaning = append(r.meaning, c.Name, c.Type.String(), c.Comment, strconv.FormatBool(c.NotNull))
		if expression := declared.Generated[c.Name]; expression != nil {
			r.meaning = append(r.meaning, expression.Fingerprint())
		}
	}
	for _, e := range declared.Expectations {
		r.meaning = append(r.meaning, e.Name, string(e.Action), e.Condition.Fingerprint())
	}
}

func (r *resolver) query(ctx context.Context, name string, tokens sqltoken.Tokens) *query {
	q := &query{name: name, tokens: tokens}
	r.meaning = append(r.meaning, tokens.Fingerprint())
	var err error
	if q.parsed, err = sparksql.Parse(ctx, r.db, tokens); err != nil {
		r.findings.Add(tokens[0].Position, err)
		return q
	}
	for _, relation := range q.parsed.Relations {
		if r.reads++; r.reads > maxReads {
			r.findings.Addf(r.flow.Position, "%s reads more than %d tables and views", r.flow.Name, maxReads)
			break
		}
		read, err := r.read(ctx, relation)
		r.findings.Add(relation.Position, err)
		q.reads = append(q.reads, read)
		q.streaming = q.streaming || read.input != nil && read.input.Stream || read.view != nil && read.view.streaming
	}
	return q
}

func (r *resolver) read(ctx context.Context, relation sparksql.Relation) (read, error) {
	input := &Input{Position: relation.Position, Stream: relation.Stream, ColumnsOnly: r.flow.Kind == DefineView}
	if relation.Function != "" && input.ColumnsOnly {
		return read{}, fault.Userf("a view cannot call %s, because its readers would: make it a materialized view", relation.Function)
	}
	var err error
	switch relation.Function {
	case "":
		if err := checkTableRead(relation); err != nil {
			return read{}, err
		}
		if input.Dataset = r.plan.Qualify(relation.Name); r.plan.temporary[input.Dataset] == nil {
			input.Dataset = r.plan.FullName(lakeflow.Name{Parts: relation.Name, Position: relation.Position})
		}
		if view := r.viewToOpen(input.Dataset); view != nil {
			return r.open(ctx, view, relation)
		}
		err = r.findDataset(input, len(relation.Name))
	case "table_changes":
		err = r.findChanges(input, relation)
	default:
		input.Source, err = r.plan.sourceOf(relation)
	}
	if err != nil {
		return read{}, err
	}
	r.flow.addInput(input)
	r.meaning = append(r.meaning, input.String())
	return read{input: input}, nil
}

// checkTableRead refuses what would otherwise be passed over, or taken for a table's name.
// SKIPCHANGECOMMITS has nothing to skip, since only a table that grows can be streamed.
func checkTableRead(relation sparksql.Relation) error {
	if name := relation.Name; len(name) == 2 && strings.Contains(name[1], "/") {
		return fault.Userf("a path is not a table: write read_files('path', format => '%s')", name[0])
	}
	for _, given := range relation.Arguments {
		if !strings.EqualFold(given.Name, "skipChangeCommits") {
			return fault.At(given.Position, "a table cannot be read WITH (%s); for its changes, from the start or from a version, "+
				"write STREAM table_changes('table' [, version])", given.Name)
		}
	}
	return nil
}

// viewToOpen returns the view of that name if its query becomes part of the flow.
// A stored view names other stored views instead, so that they can be granted.
func (r *resolver) viewToOpen(name string) *lakeflow.Dataset {
	if own := r.plan.named[name]; own != nil && own.Kind == store.PlainView && r.flow.Kind != DefineView {
		return own.Declared
	}
	return r.plan.temporary[name]
}

func (r *resolver) open(ctx context.Context, view *lakeflow.Dataset, relation sparksql.Relation) (read, error) {
	name := strings.Join(view.Name.Parts, ".")
	if i := slices.Index(r.opening, view); i >= 0 {
		var cycle []string
		for _, open := range r.opening[i:] {
			cycle = append(cycle, strings.Join(open.Name.Parts, "."))
		}
		return read{}, cycleError(cycle)
	}
	if len(view.Expectations) > 0 && r.flow.Kind == DefineView {
		return read{}, fault.Userf("%s has expectations, which a view cannot check: make %s a materialized view", name, r.flow.Name)
	}
	before := len(r.findings)
	r.opening = append(r.opening, view)
	q := r.query(ctx, name, view.Query)
	r.opening = r.opening[:len(r.opening)-1]
	q.declared, q.expectations = view, view.Expectations
	r.note(view)
	switch {
	case len(r.findings) > before || r.flow.invalid:
	case relation.Stream && !q.streaming:
		return read{}, fault.Userf("the view %s is not a stream: write STREAM before the source in its own query", name)
	case !relation.Stream && q.streaming:
		return read{}, fault.Userf("the view %s is a stream: read it as STREAM %[1]s", name)
	}
	return read{view: q}, nil
}

func (q *query) opens(view *lakeflow.Dataset) bool {
	return q != nil && (q.declared == view || slices.ContainsFunc(q.reads, func(r read) bool { return r.view.opens(view) }))
}

func (r *resolver) findDataset(input *Input, parts int) error {
	input.Own = r.plan.named[input.Dataset]
	short := r.plan.Short(input.Dataset)
	switch {
	case r.plan.broken[input.Dataset]:
		r.flow.invalid = true
	case input.Own == nil:
		// It may be another pipeline's, unless it looks like a slip.
		if suggestion := r.plan.suggest(input.Dataset, r.flow.Target); parts == 1 || suggestion != "" && r.plan.IsSlip(input.Dataset) {
			return fault.Userf("there is no table or view %s in this pipeline%s", short,
				cmp.Or(suggestion, "; for another pipeline's, write its schema too"))
		}
	case input.Own.Kind == store.Sink:
		return fault.Userf("%s is a sink, which cannot be read", short)
	}
	return nil
}

func (r *resolver) findChanges(input *Input, call sparksql.Relation) (err error) {
	arguments := call.Arguments
	if len(arguments) == 2 {
		input.FromVersion, err = strconv.ParseInt(arguments[1].Value, 10, 64)
	}
	if err != nil || len(arguments) == 0 || len(arguments) > 2 || arguments[0].Secret != nil {
		return fault.Userf("write table_changes('table') or table_changes('table', first_version)")
	}
	if !call.Stream {
		return fault.Userf("a pipeline reads changes as they come: write STREAM before table_changes")
	}
	parts := strings.SplitN(strings.ReplaceAll(arguments[0].Value, "`", ""), ".", 3)
	input.Dataset, input.Changes = r.plan.FullName(lakeflow.Name{Parts: parts, Position: call.Position}), true
	if err := r.findDataset(input, len(parts)); err != nil {
		return err
	}
	if input.Own != nil && input.Own.Kind != store.StreamingTable {
		return fault.Userf("%s is a %s, and only a streaming table records its changes", arguments[0].Value, input.Own.Kind)
	}
	return nil
}

func (f *Flow) addInput(input *Input) {
	base := input.Dataset
	if input.Source != nil {
		base = input.Source.Kind.Name
	} else if input.Changes {
		base = "table_changes " + base
	}
	if !input.Stream {
		base = "batch " + base
	}
	input.Key = base
	for n := 2; slices.ContainsFunc(f.Inputs, func(other *Input) bool { return other.Key == input.Key }); n++ {
		input.Key = fmt.Sprintf("%s #%d", base, n)
	}
	input.Relation = fmt.Sprintf("%sinput_%d", schema.InternalPrefix, len(f.Inputs))
	f.Inputs = append(f.Inputs, input)
}
