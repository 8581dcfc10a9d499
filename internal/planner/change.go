package planner

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/sqltoken"
)

// Action is what a deployment does to a dataset.
type Action string

// The actions.
const (
	Unchanged Action = "unchanged"
	Create    Action = "new"
	InPlace   Action = "applied in place"
	Rebuild   Action = "needs a rebuild"
	Remove    Action = "removed"
)

// Change is what a deployment means for one dataset, or one FOR EACH.
type Change struct {
	// Name leaves out the pipeline's own catalog.
	Name    string   `json:"name"`
	Action  Action   `json:"action"`
	Reasons []string `json:"reasons,omitempty"`
	// Downstream is what the pipeline computes from a dataset that changes.
	Downstream []string `json:"downstream,omitempty"`
	// Elsewhere is what reads it, or what is downstream, from outside the pipeline.
	Elsewhere []string `json:"elsewhere,omitempty"`
}

// Changes compares the plan's text with an earlier one's. Whether an edit suits the
// rows that are stored is the engine's to say.
func (p *Plan) Changes(before *Plan) []Change {
	var changes []Change
	earlier, current := before.withLoops(), p.withLoops()
	for _, dataset := range current {
		change := Change{Name: p.Short(dataset.Name), Action: Create}
		if i := slices.IndexFunc(earlier, dataset.sameName); i >= 0 {
			change.Action, change.Reasons = Unchanged, dataset.edits(earlier[i])
			if dataset.Sink != nil && earlier[i].Sink != nil && !reflect.DeepEqual(p.sinkDefinition(dataset), before.sinkDefinition(earlier[i])) {
				change.Reasons = append(change.Reasons, "its options or its template changed")
			}
		}
		if len(change.Reasons) > 0 {
			change.Action = InPlace
		}
		changes = append(changes, change)
	}
	for _, dataset := range earlier {
		if !slices.ContainsFunc(current, dataset.sameName) {
			changes = append(changes, Change{Name: p.Short(dataset.Name), Action: Remove, Reasons: []string{"it is no longer updated, and stays until it is dropped"}})
		}
	}
	return changes
}

// withLoops lists the datasets, and each FOR EACH as if it were one.
func (p *Plan) withLoops() []*Dataset {
	datasets := slices.Clone(p.Datasets)
	for _, flow := range p.Flows {
		if flow.Kind == DefineViews {
			datasets = append(datasets, &Dataset{Name: flow.Name, Declared: &lakeflow.Dataset{}, Flows: []*Flow{flow}})
		}
	}
	return datasets
}

func (d *Dataset) sameName(other *Dataset) bool { return d.Name == other.Name }

var editEffects = map[FlowKind]string{
	Append: ", for new rows only", Merge: ", for new rows only", Recompute: ", so it is recomputed",
	AppendOnce: ", but a ONCE flow runs again only in a full refresh",
}

func (d *Dataset) edits(before *Dataset) (edits []string) {
	for _, flow := range d.Flows {
		subject := "flow " + flow.Name
		if len(d.Flows) == 1 {
			subject = "its query"
		}
		if i := slices.IndexFunc(before.Flows, flow.sameName); i < 0 {
			edits = append(edits, "flow "+flow.Name+" is new")
		} else if flow.text() != before.Flows[i].text() {
			edits = append(edits, subject+" changed"+editEffects[flow.Kind])
		}
	}
	for _, flow := range before.Flows {
		if !slices.ContainsFunc(d.Flows, flow.sameName) {
			edits = append(edits, "flow "+flow.Name+" is removed, and its rows stay")
		}
	}
	if d.Declared.Comment != before.Declared.Comment || fmt.Sprint(d.Declared.Properties) != fmt.Sprint(before.Declared.Properties) {
		edits = append(edits, "its description or properties changed")
	}
	if fmt.Sprint(d.Declared.Private, d.rowFilter, d.masks) != fmt.Sprint(before.Declared.Private, before.rowFilter, before.masks) {
		edits = append(edits, "its privacy, row filter or masks changed")
	}
	return edits
}

// sinkDefinition is a sink's options, with the text of each file that they name.
func (p *Plan) sinkDefinition(d *Dataset) map[string]string {
	definition := map[string]string{"": d.Sink.Kind.Name + fmt.Sprint(d.Sink.Options.Secrets)}
	for name, value := range d.Sink.Options.Values {
		text, _ := p.File(value)
		definition[name] = value + text
	}
	return definition
}

func (f *Flow) sameName(other *Flow) bool { return f.Name == other.Name }

// text covers all that the flow says, but not its layout.
func (f *Flow) text() string {
	switch c := f.CDC; {
	case f.Loop != nil:
		return f.Fingerprint + f.Loop.Body.Fingerprint()
	case c == nil:
		return f.Fingerprint
	default:
		ignored := "none"
		if c.IgnoreNulls != nil {
			ignored = spellSelection(*c.IgnoreNulls)
		}
		return fingerprint(f.Fingerprint, f.Ordering(), spellNames(c.Keys), spellSelection(c.Columns), ignored,
			c.DeleteWhen.Fingerprint(), c.TruncateWhen.Fingerprint())
	}
}

// Ordering spells the clauses by which an AUTO CDC flow has ordered and versioned the
// rows that it stored. It is "" for other flows.
func (f *Flow) Ordering() string {
	if f.CDC == nil {
		return ""
	}
	words := []string{"SCD 1 with SEQUENCE BY"}
	for _, token := range f.CDC.Sequence {
		if token.Kind == sqltoken.Word || token.Kind == sqltoken.QuotedName {
			token.Kind, token.Text = sqltoken.Word, strings.ToLower(token.Text)
		}
		words = append(words, token.String())
	}
	if f.CDC.History {
		words[0] = "SCD 2 with SEQUENCE BY"
		words = append(words, "TRACK HISTORY ON", spellSelection(f.CDC.Tracked))
	}
	return strings.Join(words, " ")
}

func spellSelection(s lakeflow.Selection) string {
	switch {
	case len(s.Only) > 0:
		return spellNames(s.Only)
	case len(s.Except) > 0:
		return "* EXCEPT (" + spellNames(s.Except) + ")"
	default:
		return "*"
	}
}

func spellNames(columns []lakeflow.ColumnName) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = strings.ToLower(column.Name)
	}
	return strings.Join(names, ", ")
}

// Identity names what the input's position counts in. A position means nothing under
// another identity.
func (in *Input) Identity() string {
	identity := in.String()
	if in.Changes {
		return "the changes of " + identity
	}
	if in.Source != nil {
		for _, name := range []string{"assign", "cursor"} {
			if value := in.Source.Options.Values[name]; value != "" {
				identity += " with " + name + " " + value
			}
		}
	}
	return identity
}

// TryBind is Bind for a flow that is not about to run. Columns are those of the
// pipeline's own tables, and outside gives the shapes of other inputs. It returns nil
// if a shape is unknown, or the flow does not suit it.
func (p *Plan) TryBind(ctx context.Context, db duck.Session, flow *Flow, columns map[*Dataset]schema.Columns, outside func(*Input) source.Shape) *Program {
	shapes := make([]source.Shape, len(flow.Inputs))
	for i, input := range flow.Inputs {
		if shapes[i] = input.ShapeOf(columns[input.Own]); input.Own == nil {
			shapes[i] = outside(input)
		}
		if len(shapes[i].Columns) == 0 {
			return nil
		}
	}
	program, _ := p.Bind(ctx, db, flow, shapes, columns[flow.Target]) // running it reports the mistake
	return program
}
