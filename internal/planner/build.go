package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/project"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// Build plans a pipeline, with each set of settings overriding those before it.
// Its error is fault.Findings. Unless pipeline.yml cannot be read, it returns the
// plan of what was right along with them.
func Build(ctx context.Context, db duck.Session, bundle project.Bundle, settings ...map[string]string) (*Plan, error) {
	config, err := bundle.Pipeline()
	if config.Catalog == "" {
		return nil, err
	}
	b := &builder{db: db, Plan: &Plan{
		Pipeline: config, Bundle: bundle,
		named: map[string]*Dataset{}, temporary: map[string]*lakeflow.Dataset{}, broken: map[string]bool{},
	}}
	b.findings.Add(fault.Position{}, err)
	b.Configuration = map[string]string{}
	for _, layer := range append([]map[string]string{config.Configuration}, settings...) {
		maps.Copy(b.Configuration, layer)
	}
	script, err := lakeflow.Parse(bundle.SQL(), b.Configuration)
	b.findings.Add(fault.Position{}, err)

	b.declare(script)
	b.addFlows(ctx, script)
	b.order()
	if len(b.findings) == 0 && len(b.Flows) == 0 {
		b.findings.Addf(fault.Position{File: project.PipelineFile}, "the pipeline makes nothing: add a .sql file with a streaming table or a materialized view")
	}
	return b.Plan, b.findings.Err()
}

type builder struct {
	*Plan
	db       duck.Session
	findings fault.Findings
}

// Qualify gives a name of one to three parts all three.
func (p *Plan) Qualify(parts []string) string { return p.FullName(lakeflow.Name{Parts: parts}) }

// FullName qualifies a name in the SQL, where a USE before it counts.
func (p *Plan) FullName(name lakeflow.Name) string {
	catalog, schema := p.uses.At(name.Position, p.Catalog, p.Schema)
	defaults := []string{catalog, schema}[:max(0, 3-len(name.Parts))]
	return strings.ToLower(strings.Join(slices.Concat(defaults, name.Parts), "."))
}

// Short leaves out the pipeline's own catalog, as people do.
func (p *Plan) Short(name string) string {
	return strings.TrimPrefix(name, strings.ToLower(p.Catalog)+".")
}

// Find returns the dataset that a name of one to three parts means.
func (p *Plan) Find(name string) (*Dataset, error) {
	full := p.Qualify(strings.SplitN(name, ".", 3))
	if dataset := p.named[full]; dataset != nil {
		return dataset, nil
	}
	return nil, fault.Userf("pipeline %s has no table %s%s", p.Name, p.Short(full), p.suggest(full, nil))
}

func (b *builder) declare(script *lakeflow.Script) {
	b.functions, b.uses = script.Functions, script.Uses
	for _, name := range script.Broken {
		b.broken[b.FullName(name)] = true
	}
	for _, declared := range script.Datasets {
		if declared.Kind == lakeflow.TemporaryView { // it is in no schema, so USE does not move it
			if full := b.Qualify(declared.Name.Parts); b.isFree(declared.Name, full) {
				b.temporary[full] = declared
			}
		} else if b.isFree(declared.Name, b.FullName(declared.Name)) {
			b.add(declared.Name, &Dataset{Kind: store.DatasetKind(declared.Kind), Declared: declared})
		}
	}
	for _, declared := range script.Sinks {
		sink, err := b.sinkOf(declared)
		b.findings.Add(declared.Name.Position, err)
		if err != nil {
			b.broken[b.FullName(declared.Name)] = true
		} else if b.isFree(declared.Name, b.FullName(declared.Name)) {
			b.add(declared.Name, &Dataset{Kind: store.Sink, Declared: &lakeflow.Dataset{}, Sink: sink})
		}
	}
}

func (b *builder) isFree(name lakeflow.Name, full string) bool {
	if err := checkName(name); err != nil {
		b.findings.Add(name.Position, err)
	} else if other, taken := b.named[full]; taken {
		b.findings.Addf(name.Position, "%s is already created at %s", b.Short(full), other.Position)
	} else if other, taken := b.temporary[full]; taken {
		b.findings.Addf(name.Position, "%s is already created at %s", b.Short(full), other.Name.Position)
	} else {
		return true
	}
	return false
}

const maxNameBytes = 255

func checkName(name lakeflow.Name) error {
	for i, part := range name.Parts {
		if len(part) > maxNameBytes || strings.ContainsFunc(part, func(r rune) bool { return r < ' ' }) {
			return fault.At(name.Position, "a name can have at most %d bytes, and no control characters", maxNameBytes)
		}
		if i < len(name.Parts)-1 && strings.Contains(part, ".") {
			return fault.At(name.Position, "the name of a catalog or schema cannot contain a dot")
		}
	}
	return nil
}

func (b *builder) add(name lakeflow.Name, dataset *Dataset) {
	dataset.Name, dataset.Position = b.FullName(name), name.Position
	b.named[dataset.Name] = dataset
	b.Datasets = append(b.Datasets, dataset)
}

var implicitFlowKinds = map[store.DatasetKind]FlowKind{
	store.StreamingTable: Append, store.MaterializedView: Recompute, store.PlainView: DefineView,
}

func (b *builder) addFlows(ctx context.Context, script *lakeflow.Script) {
	for _, dataset := range b.Datasets {
		if len(dataset.Declared.Query) > 0 {
			flow := &Flow{Name: b.Short(dataset.Name), Kind: implicitFlowKinds[dataset.Kind], Position: dataset.Position, Target: dataset}
			b.addFlow(ctx, flow, dataset.Declared.Query)
		}
	}
	for _, declared := range script.Flows {
		if flow := b.explicitFlow(declared); flow != nil {
			b.addFlow(ctx, flow, declared.Query)
		}
	}
	for _, loop := range script.Loops {
		b.addLoop(ctx, loop)
	}
	for _, name := range slices.Sorted(maps.Keys(b.temporary)) {
		b.checkUnusedView(ctx, name)
	}
	for _, dataset := range b.Datasets {
		b.checkFlowsOf(dataset, len(script.Broken) > 0)
		b.translatePolicies(ctx, dataset)
	}
}

func (b *builder) explicitFlow(declared *lakeflow.Flow) *Flow {
	targetName := b.FullName(declared.Target)
	flow := &Flow{
		Name: strings.Join(declared.Name.Parts, "."), Kind: Append, Position: declared.Name.Position,
		Target: b.named[targetName], CDC: declared.CDC,
	}
	if b.FullName(declared.Name) == targetName {
		flow.Name = b.Short(targetName)
	}
	if declared.Once {
		flow.Kind = AppendOnce
	} else if declared.CDC != nil {
		flow.Kind = Merge
	}
	switch at := declared.Target.Position; {
	case b.broken[targetName]:
	case flow.Target == nil:
		b.findings.Addf(at, "flow %s writes to %s, which this pipeline does not create%s", flow.Name, b.Short(targetName), b.suggest(targetName, nil))
	case flow.Target.Kind != store.StreamingTable && (flow.Target.Kind != store.Sink || flow.CDC != nil):
		b.findings.Addf(at, "%s is a %s, but this flow needs a streaming table", b.Short(targetName), flow.Target.Kind)
	case flow.CDC != nil && len(flow.Target.Declared.Generated) > 0:
		b.findings.Addf(at, "AUTO CDC cannot fill the generated columns of %s: compute them in a temporary view, and read that", b.Short(targetName))
	default:
		return flow
	}
	return nil
}

func (b *builder) addFlow(ctx context.Context, flow *Flow, tokens sqltoken.Tokens) {
	if i := slices.IndexFunc(b.Flows, func(f *Flow) bool { return f.Name == flow.Name }); i >= 0 {
		b.findings.Addf(flow.Position, "flow %s is already created at %s", flow.Name, b.Flows[i].Position)
		return
	}
	err := b.resolve(ctx, b.db, flow, tokens)
	if err == nil && !flow.invalid {
		err = flow.checkStreaming()
	}
	b.findings.Add(flow.Position, err)
	flow.invalid = flow.invalid || err != nil
	b.Flows = append(b.Flows, flow)
	if flow.Target != nil {
		flow.Target.Flows = append(flow.Target.Flows, flow)
	}
}

func (f *Flow) checkStreaming() error {
	i := slices.IndexFunc(f.Inputs, func(in *Input) bool { return in.Stream })
	switch wants := f.Kind == Append || f.Kind == Merge; {
	case wants && i < 0:
		return fault.At(f.Position, "%s reads no stream: write STREAM before its source, or make it a materialized view or a ONCE flow", f.Name)
	case !wants && i >= 0:
		return fault.At(f.Inputs[i].Position, "%s cannot read a stream: leave out STREAM, or make it a streaming table", f.describe())
	}
	return nil
}

func (f *Flow) describe() string {
	switch f.Kind {
	case AppendOnce:
		return "the ONCE flow " + f.Name
	case DefineViews:
		return "FOR EACH"
	default:
		return fmt.Sprintf("the %s %s", f.Kind, f.Name)
	}
}

// checkUnusedView finds the mistakes in a temporary view that no flow has opened.
func (b *builder) checkUnusedView(ctx context.Context, name string) {
	view := b.temporary[name]
	if slices.ContainsFunc(b.Flows, func(f *Flow) bool { return f.query.opens(view) }) {
		return
	}
	flow := &Flow{Name: b.Short(name), Kind: Recompute}
	b.findings.Add(view.Name.Position, b.resolve(ctx, b.db, flow, view.Query))
	if len(b.findings) == 0 {
		b.Warnings.Addf(view.Name.Position, "nothing reads the temporary view %s", strings.Join(view.Name.Parts, "."))
	}
}

func (b *builder) checkFlowsOf(dataset *Dataset, someBroken bool) {
	if len(dataset.Flows) == 0 && !someBroken && len(b.findings) == 0 {
		b.Warnings.Addf(dataset.Position, "no flow writes to %s", b.Short(dataset.Name))
	}
	for _, flow := range dataset.Flows {
		if first := dataset.Flows[0]; (flow.CDC == nil) != (first.CDC == nil) {
			b.findings.Addf(flow.Position, "%s cannot take both AUTO CDC and append flows (%s and %s)", b.Short(dataset.Name), first.Name, flow.Name)
		} else if flow.Storage() != first.Storage() {
			b.findings.Addf(flow.Position, "flow %s has %s, but flow %s has %s: make them agree, or give each a table of its own",
				flow.Name, flow.Storage(), first.Name, first.Storage())
		}
	}
}
