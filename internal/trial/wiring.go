package trial

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/store"
)

// input is a source, another pipeline's table, or one of the pipeline's own tables that
// the test fills.
type input struct {
	name string
	call *planner.Source
	own  *planner.Dataset
	// grows means that a step's rows come after the earlier ones, not in their place.
	grows bool
	// given has what all the steps give it.
	given   []project.TestInput
	columns schema.Columns
	// A source has either a folder or a replay.
	folder string
	replay *replay
	// landed is the modification time of the last file.
	landed time.Time
}

// inputName is as `sluice check` prints it, with paths from the pipeline's folder.
func (t *trial) inputName(in *planner.Input) string {
	return strings.Replace(in.String(), "("+t.plan.Bundle.Dir+string(filepath.Separator), "(", 1)
}

// prepare finds what the test's names mean, and the columns of its input.
func (t *trial) prepare(ctx context.Context, file fault.Position) error {
	if err := t.findOutsideInputs(ctx); err != nil {
		return err
	}
	var findings fault.Findings
	for _, step := range t.Steps {
		for _, given := range step.Given {
			in, err := t.findInput(given.Name)
			if findings.Add(given.Position, err); err == nil {
				in.given = append(in.given, given)
			}
		}
	}
	needed, err := t.neededFlows(t.plan)
	if findings.Add(file, err); len(findings) > 0 {
		return findings.Err()
	}
	for _, flow := range needed {
		for _, read := range flow.Inputs {
			if in := t.inputs[t.inputName(read)]; in != nil && len(in.given)+len(in.columns) == 0 && in.folder == "" {
				findings.Addf(file, "%s reads %s: give it rows, or columns", flow.Name, t.plan.Short(in.name))
			}
		}
	}
	findings.Add(file, t.typeInputs(ctx))
	return findings.Err()
}

func (t *trial) findOutsideInputs(ctx context.Context) (err error) {
	for _, flow := range t.plan.Flows {
		for _, read := range flow.Inputs {
			if read.Own != nil {
				continue
			}
			name := t.inputName(read)
			if t.inputs[name] == nil {
				t.inputs[name] = &input{name: name, call: read.Source}
			}
			in := t.inputs[name]
			in.grows = in.grows || read.Stream
			switch {
			case read.Source == nil || in.folder != "":
			case read.Source.Path() != "":
				if in.folder, err = os.MkdirTemp(t.dir, "files"); err != nil {
					return err
				}
			default:
				in.replay = &replay{input: in}
				if shape := t.describe(ctx, read.Source); len(shape.Columns) > len(in.columns) {
					in.columns = shape.Columns
				}
			}
		}
	}
	return nil
}

// describe gives the columns that a source has whatever it holds, if there are such.
func (t *trial) describe(ctx context.Context, call *planner.Source) source.Shape {
	env := source.Env{DB: t.db, Name: schema.InternalPrefix + "source", ScratchDir: t.dir, Warn: func(string) {}}
	shape, _ := call.Kind.Describe(ctx, env, call.Options.Values) // if not, the test's rows show them
	return shape
}

func (t *trial) findInput(name string) (*input, error) {
	if function, subject, ok := strings.Cut(name, "("); ok && !strings.Contains(subject, "://") {
		name = function + "(" + path.Clean(strings.Trim(subject, "')")) + ")"
	}
	known := slices.Sorted(maps.Keys(t.inputs))
	for _, spelling := range []string{name, t.plan.Qualify(strings.SplitN(name, ".", 3))} {
		if in := t.inputs[spelling]; in != nil {
			return in, nil
		}
	}
	if calls := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return !strings.HasPrefix(k, name+"(") }); len(calls) == 1 {
		return t.inputs[calls[0]], nil
	}
	dataset, err := t.plan.Find(name)
	switch {
	case err != nil:
		return nil, fault.Userf("%v; from outside, it reads %s", err, strings.Join(known, ", "))
	case dataset.Kind == store.PlainView || dataset.Sink != nil:
		return nil, fault.Userf("%s is a %s: give rows to a table", name, dataset.Kind)
	}
	in := &input{name: dataset.Name, own: dataset}
	in.grows = slices.ContainsFunc(dataset.Flows, func(f *planner.Flow) bool { return f.Kind == planner.Append }) ||
		slices.ContainsFunc(t.plan.Flows, func(f *planner.Flow) bool {
			return slices.ContainsFunc(f.Inputs, func(read *planner.Input) bool { return read.Own == dataset && read.Stream })
		})
	t.inputs[in.name] = in
	return in, nil
}

// neededFlows lists, in graph order, those between the test's input and what it judges.
func (t *trial) neededFlows(plan *planner.Plan) ([]*planner.Flow, error) {
	var needed []*planner.Flow
	var findings fault.Findings
	loops := slices.DeleteFunc(slices.Clone(plan.Flows), func(f *planner.Flow) bool { return f.Target != nil })
	need := func(name string, at fault.Position) {
		switch dataset, err := plan.Find(name); {
		case err != nil && len(loops) > 0:
			needed = append(needed, loops...)
		case err != nil:
			findings.Add(at, err)
		case t.inputs[dataset.Name] != nil:
			findings.Addf(at, "%s is given its rows, so its own query does not run: judge a table after it", name)
		default:
			needed = append(needed, dataset.Flows...)
		}
	}
	for _, step := range t.Steps {
		for _, rows := range slices.Concat(step.Expect, step.Quarantine) {
			need(rows.Name, rows.Position)
		}
		for _, failure := range step.Fails {
			need(failure.Name, failure.Position)
		}
	}
	for _, flow := range slices.Backward(plan.Flows) {
		for _, read := range flow.Inputs {
			if slices.Contains(needed, flow) && t.inputs[read.Dataset] == nil {
				needed = append(needed, read.Upstream()...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(plan.Flows), func(f *planner.Flow) bool { return !slices.Contains(needed, f) }), findings.Err()
}

// rewire cuts a run's plan off from the outside.
func (t *trial) rewire(plan *planner.Plan) (err error) {
	if plan.Flows, err = t.neededFlows(plan); err != nil {
		return err
	}
	for _, flow := range plan.Flows {
		for _, read := range flow.Inputs {
			if read.Source != nil {
				read.Source = t.inputs[t.inputName(read)].standIn(read.Source)
			}
		}
	}
	for _, dataset := range plan.Datasets {
		if t.inputs[dataset.Name] != nil {
			dataset.Flows = nil
		}
		if dataset.Sink != nil {
			if t.sinks[dataset.Name] == nil {
				t.sinks[dataset.Name] = &recorder{}
			}
			dataset.Sink = t.sinks[dataset.Name].standIn(dataset.Sink)
		}
	}
	return nil
}

func (in *input) standIn(call *planner.Source) *planner.Source {
	values := maps.Clone(call.Options.Values)
	if in.replay != nil {
		return &planner.Source{Kind: in.replay.kind(call.Kind.Name), Options: option.Checked{Values: values}}
	}
	// Every file that the test lands is meant to be read, whenever it was written.
	values["path"], values["includeExistingFiles"] = in.folder, "true"
	delete(values, "modifiedAfter")
	delete(values, "modifiedBefore")
	if slices.ContainsFunc(in.given, func(g project.TestInput) bool { return len(g.Rows) > 0 }) {
		delete(values, "pathGlobFilter")
	}
	return &planner.Source{Kind: call.Kind, Options: option.Checked{Values: values}}
}
