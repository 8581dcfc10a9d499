package api

import (
	"context"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/store"
)

// Graph is what a pipeline makes from what, or which of a job's tasks waits for which.
type Graph struct {
	Nodes []*Node `json:"nodes"`
	Edges []Edge  `json:"edges"`
	// Owned means that the caller may also read the events, deliveries and Files.
	Owned bool           `json:"owned"`
	Files []project.File `json:"files,omitempty"`
	// TemporalUI, followed by /workflows/ and a run's workflow id, is the run's page there.
	TemporalUI string `json:"temporal_ui,omitempty"`
}

// Node is a dataset, a source, a FOR EACH or a job's task.
type Node struct {
	// ID is a dataset's full name, or for a task, its own.
	ID    string `json:"id"`
	Label string `json:"label"`
	// Kind is a dataset's, or one of source, outside table, for each and task.
	Kind string `json:"kind"`
	// Layer is a dataset's schema.
	Layer   string `json:"layer,omitempty"`
	Comment string `json:"comment,omitempty"`
	Private bool   `json:"private,omitempty"`
	// Target is a dataset's name in the reports of its flows.
	Target string `json:"target,omitempty"`
	// Places are where the SQL defines it, for the owner.
	Places []fault.Position `json:"places,omitempty"`
}

// Edge joins two nodes by their ids.
type Edge struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Stream bool   `json:"stream"`
}

func (s *Server) showGraph(ctx context.Context, c call, _ None) (Graph, error) {
	pipeline, err := s.pipeline(ctx, c, access.Refresh)
	if err != nil {
		return Graph{}, err
	}
	definition, err := s.definitions.of(ctx, pipeline)
	if err != nil {
		return Graph{}, err
	}
	graph := Graph{Nodes: []*Node{}, Edges: []Edge{}, TemporalUI: s.Console.TemporalUI}
	if graph.Owned, err = c.allows(access.Own, pipeline.Ref()); graph.Owned {
		graph.Files = definition.bundle.Files
	}
	if job, _ := definition.bundle.Job(); pipeline.IsJob { // deploying has checked it
		graph.addTasks(job.Tasks)
	} else if definition.plan != nil {
		graph.addFlows(definition.plan)
	}
	return graph, err
}

func (g *Graph) addTasks(tasks []project.Task) {
	for _, task := range tasks {
		g.add(Node{ID: task.Name, Label: task.Pipeline, Kind: "task"})
		for _, needed := range task.DependsOn {
			g.Edges = append(g.Edges, Edge{needed, task.Name, true})
		}
	}
}

func (g *Graph) addFlows(plan *planner.Plan) {
	for _, dataset := range plan.Datasets {
		node := datasetNode(dataset.Name, string(dataset.Kind))
		node.Target, node.Private = plan.Short(dataset.Name), dataset.Declared.Private
		if g.Owned {
			node.Comment = dataset.Declared.Comment
		}
		if dataset.Kind == store.Sink {
			node.Layer = ""
		}
		g.place(g.add(node), dataset.Position)
	}
	for _, flow := range plan.Flows {
		target := Node{ID: flow.Name, Label: "views for each row", Kind: string(flow.Kind)}
		if flow.Target != nil {
			target.ID = flow.Target.Name
		}
		g.place(g.add(target), flow.Position)
		for _, input := range flow.Inputs {
			if edge := (Edge{g.add(g.inputNode(input)).ID, target.ID, input.Stream}); !slices.Contains(g.Edges, edge) {
				g.Edges = append(g.Edges, edge)
			}
		}
	}
}

// inputNode names what lies outside the pipeline to its owner only, as lineage does.
func (g *Graph) inputNode(input *planner.Input) Node {
	switch {
	case input.Own != nil:
		return Node{ID: input.Own.Name}
	case input.Source == nil && g.Owned:
		return datasetNode(input.Dataset, "outside table")
	case input.Source == nil:
		return Node{ID: "other pipelines", Label: "other pipelines", Kind: "source"}
	case g.Owned:
		return Node{ID: input.String(), Label: input.Source.Kind.Name, Kind: "source"}
	default:
		return Node{ID: input.Source.Kind.Name, Label: input.Source.Kind.Name, Kind: "source"}
	}
}

func datasetNode(name, kind string) Node {
	_, rest, _ := strings.Cut(name, ".")
	layer, label, _ := strings.Cut(rest, ".")
	return Node{ID: name, Label: label, Kind: kind, Layer: layer}
}

// add returns the node that has this one's id, adding it if there is none.
func (g *Graph) add(node Node) *Node {
	if i := slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.ID == node.ID }); i >= 0 {
		return g.Nodes[i]
	}
	g.Nodes = append(g.Nodes, &node)
	return &node
}

func (g *Graph) place(node *Node, at fault.Position) {
	if g.Owned && !slices.Contains(node.Places, at) {
		node.Places = append(node.Places, at)
	}
}
