// Package split divides a translated query over streams into stages that can run on
// each batch alone, and the stateful operators between them. What it cannot make give
// the batch query's result, it refuses.
//
// It walks each tree from the leaves up, and knows of each relation whether it is
// static, a stream or a complete result, and of each column whether it is an event
// time. Where a node needs state, its input becomes an operator's, and the node is
// rewritten to read that operator. It relies on the shape that sparksql documents.
package split

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/sparksql"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// Input is a relation that a flow reads.
type Input struct {
	Relation, Key string
	Columns       schema.Columns
	Stream        bool
}

// Stage is a query over inputs and earlier stages, or an operator.
type Stage struct {
	Relation string
	stateful.Query
	Operator stateful.Operator
	Columns  schema.Columns
	Windows  []sparksql.TimeWindow
}

// Watermark is a WATERMARK clause on a relation.
type Watermark struct {
	Column string
	Delay  time.Duration
}

// Request is a flow to split.
type Request struct {
	Inputs []Input
	// The last of Stages gives the flow's rows.
	Stages []Stage
	// Watermarks are by relation.
	Watermarks map[string]Watermark
	// Exact asks for just what the batch query would give now, as a materialized view
	// does, and for no state other than partial results.
	Exact bool
}

// Result is a flow that has been split.
type Result struct {
	// Stages has the request's, rewritten, and the operators. All that a watermark reads
	// comes before the first operator.
	Stages     []Stage
	Watermarks []stateful.Watermark
	// Signature says what each operator stores.
	Signature []string
	Warnings  []*Remark
	// Complete means that the last stage gives the whole result, not additions to it.
	Complete bool
	// Keyed, if set, limits that to the groups which it has changed. The last stage then
	// has stateful.GroupColumn.
	Keyed *stateful.Aggregate
}

// Remark is a warning about, or the refusal of, part of a query.
type Remark struct {
	// Stage is the relation of the stage, and Keyword a word that starts the part.
	Stage, Keyword string
	// What names the part, and Advice says what to write instead.
	What, Advice string
}

func (r *Remark) Error() string { return r.What + ": " + r.Advice }

// splitter is the state of one call of Split. After an error it does no more work.
type splitter struct {
	ctx context.Context
	db  duck.Session
	Request
	result Result
	err    error

	relations map[string]relation
	// parsed spares DuckDB the templates that are used again and again.
	parsed map[string]*sqltree.Node
	// empty has a query with no rows for each relation.
	empty map[string]string
	// stage is the one that is being split.
	stage     Stage
	watched   map[string]bool
	operators int
	usesTime  bool
}

// Split splits a flow. If it refuses to, the error is a *Remark.
func Split(ctx context.Context, db duck.Session, request Request) (*Result, error) {
	s := &splitter{
		ctx: ctx, db: db, Request: request, parsed: map[string]*sqltree.Node{},
		relations: map[string]relation{}, empty: map[string]string{}, watched: map[string]bool{},
	}
	for _, input := range request.Inputs {
		r := plainRelation(input.Columns.Names())
		if input.Stream {
			r.streams = []string{input.Key}
		}
		s.define(input.Relation, r, input.Columns)
	}
	for _, s.stage = range request.Stages {
		s.splitStage()
	}
	s.finish(s.relations[s.stage.Relation])
	if s.err != nil {
		return nil, s.err
	}
	return &s.result, nil
}

func (s *splitter) define(name string, r relation, columns schema.Columns) {
	s.relations[name], s.empty[name] = r, columns.EmptyQuery()
}

func (s *splitter) splitStage() {
	stage, tree, operators := s.stage, s.parse(s.stage.SQL), s.operators
	if s.Exact && isVolatile(tree, randomFunctions, clockFunctions) {
		s.refuse("", "the clock or a random value", "leave it out")
	}
	r := plainRelation(stage.Columns.Names())
	if s.err == nil && len(s.streamsIn(tree)) > 0 {
		s.inlineCTEs(tree)
		s.refuseStreamsInExpressions(tree)
		r = s.query(tree)
	}
	if stage.Streams = s.streamsIn(tree); s.operators > operators {
		stage.Query = s.queryOf(s.render(tree))
		s.describe(stage.Query) // so that a mistake shows at once
	}
	if r.keyed != nil {
		at := len(s.result.Stages)
		r.keyed = r.keyed.then(func() {
			stage := &s.result.Stages[at]
			stage.SQL = s.render(tree)
			stage.Columns = append(slices.Clip(stage.Columns), schema.Column{Name: stateful.GroupColumn, Type: schema.Of(schema.String)})
		})
	}
	s.define(stage.Relation, r, stage.Columns)
	s.result.Stages = append(s.result.Stages, stage)
}

func (s *splitter) finish(output relation) {
	if s.result.Complete = output.complete; output.keyed != nil {
		for _, carry := range output.keyed.carriers {
			carry()
		}
		s.result.Keyed = output.keyed.aggregate
		s.result.Keyed.OnlyChanged = true
	}
	if !s.usesTime {
		s.result.Watermarks = nil
	}
	var before, after []Stage
	for _, stage := range s.result.Stages {
		if s.relations[stage.Relation].afterState {
			after = append(after, stage)
		} else {
			before = append(before, stage)
		}
	}
	s.result.Stages = append(before, after...)
}

// name gives the next operator a name that only a change of signature changes.
func (s *splitter) name(kind string) string { return fmt.Sprintf("%s %d", kind, s.operators+1) }

// nextOperator is the relation, and the alias, of the next operator.
func (s *splitter) nextOperator() string {
	return fmt.Sprintf("%soperator_%d", schema.InternalPrefix, s.operators+1)
}

// addOperator returns a FROM item that reads the operator's result, and that result.
func (s *splitter) addOperator(operator stateful.Operator, signature string, r relation, columns schema.Columns) (*sqltree.Node, relation) {
	name := s.nextOperator()
	s.operators++
	r.afterState = true
	s.define(name, r, columns)
	s.result.Stages = append(s.result.Stages, Stage{Relation: name, Operator: operator, Columns: columns})
	s.result.Signature = append(s.result.Signature, signature)
	return s.parse("SELECT 1 FROM " + name + " AS " + name).Get("from_table"), r.as(name)
}

func (s *splitter) refuse(keyword, what, advice string) {
	if s.err == nil {
		s.err = &Remark{s.stage.Relation, keyword, what, advice}
	}
}

func (s *splitter) warn(keyword, what, advice string) {
	s.result.Warnings = append(s.result.Warnings, &Remark{s.stage.Relation, keyword, what, advice})
}

const useView = "do it in a materialized view"

func (s *splitter) refuseStreamsInExpressions(tree *sqltree.Node) {
	for n := range tree.Walk() {
		if n.Class() == "SUBQUERY" && len(s.streamsIn(n.Get("subquery"))) > 0 {
			s.refuse("STREAM", "a subquery inside an expression", "join the stream instead, or "+useView)
		}
	}
}

// maxInlined bounds the copies of CTEs, which can double at each level.
const maxInlined = 1000

// inlineCTEs gives each use of a CTE its own copy, and so its own operators.
func (s *splitter) inlineCTEs(tree *sqltree.Node) {
	definitions := map[string]*sqltree.Node{}
	for _, n := range slices.Collect(tree.Walk()) {
		for _, cte := range n.List("cte_map", "map") {
			definitions[cte.Text("key")] = cte.Get("value", "query_node")
			n.Get("cte_map").Set("map", sqltree.NewList())
		}
	}
	if len(definitions) == 0 {
		return
	}
	inlined := 0
	for n := range tree.Walk() {
		if n.Type() != "BASE_TABLE" || definitions[n.Name()[0]] == nil {
			continue
		}
		if inlined++; inlined > maxInlined {
			s.refuse("WITH", fmt.Sprintf("more than %d uses of CTEs", maxInlined), "store some of them as tables")
			return
		}
		s.replace(n, s.subquery(definitions[n.Name()[0]].Clone(), n.Text("alias")))
	}
}
