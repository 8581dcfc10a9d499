package planner

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
)

// order puts each flow after those that it reads, and reports cycles.
func (b *builder) order() {
	var ordered, path []*Flow
	var visit func(*Flow)
	visit = func(flow *Flow) {
		if slices.Contains(ordered, flow) {
			return
		}
		path = append(path, flow)
		for _, input := range flow.Inputs {
			for _, upstream := range input.Upstream() {
				if i := slices.Index(path, upstream); i >= 0 {
					b.reportCycle(path[i:], input)
				} else {
					visit(upstream)
				}
			}
		}
		path = path[:len(path)-1]
		ordered = append(ordered, flow)
	}
	for _, flow := range b.Flows {
		visit(flow)
	}
	b.Flows = ordered
}

func (b *builder) reportCycle(flows []*Flow, closing *Input) {
	var names []string
	for _, flow := range flows {
		flow.invalid = true
		names = append(names, b.Short(flow.Target.Name))
	}
	b.findings.Add(closing.Position, cycleError(names))
}

func cycleError(names []string) error {
	return fault.Userf("there is a cycle: %s reads %s", strings.Join(names, " reads "), names[0])
}

// Upstream lists this pipeline's flows that write the input.
func (in *Input) Upstream() []*Flow {
	if in.Own == nil {
		return nil
	}
	return in.Own.Flows
}

// Downstream returns the datasets with all that are computed from them.
func (p *Plan) Downstream(datasets []*Dataset) []*Dataset {
	reached := slices.Clone(datasets)
	for _, flow := range p.Flows {
		reads := slices.ContainsFunc(flow.Inputs, func(in *Input) bool { return slices.Contains(reached, in.Own) })
		if reads && flow.Target != nil && !slices.Contains(reached, flow.Target) {
			reached = append(reached, flow.Target)
		}
	}
	return reached
}

// Upstream returns the flows with all that they depend on, in graph order.
func (p *Plan) Upstream(flows []*Flow) []*Flow {
	needed := slices.Clone(flows)
	for _, flow := range slices.Backward(p.Flows) {
		if slices.Contains(needed, flow) {
			for _, input := range flow.Inputs {
				needed = append(needed, input.Upstream()...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Flows), func(f *Flow) bool { return !slices.Contains(needed, f) })
}

// Mermaid draws the graph. A dotted arrow is a batch read.
func (p *Plan) Mermaid() string {
	var chart strings.Builder
	chart.WriteString("flowchart LR\n")
	ids := map[string]int{}
	node := func(label string) int {
		if _, drawn := ids[label]; !drawn {
			ids[label] = len(ids)
			fmt.Fprintf(&chart, "  n%d[\"%s\"]\n", ids[label], mermaidText.Replace(label))
		}
		return ids[label]
	}
	for _, flow := range p.Flows {
		target := flow.Name
		if flow.Target != nil {
			target = p.Short(flow.Target.Name)
		}
		for _, input := range flow.Inputs {
			arrow := "-.->"
			if input.Stream {
				arrow = "-->"
			}
			from, to := node(p.Short(input.String())), node(target)
			fmt.Fprintf(&chart, "  n%d %s n%d\n", from, arrow, to)
		}
		node(target)
	}
	return chart.String()
}

var mermaidText = strings.NewReplacer(`"`, "#quot;", "#", "#35;", "<", "#lt;", ">", "#gt;", "\n", " ")
