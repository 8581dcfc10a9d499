package planner

import "slices"

// Chain lists, in graph order, a flow that streams from a source and the flows after it
// that can be run on a part of that stream alone, as far as their text shows: only Bind
// tells whether a flow keeps state. It is empty if the first cannot.
func (p *Plan) Chain(first *Flow) []*Flow {
	if stream := first.SoleStream(); stream == nil || stream.Source == nil {
		return nil
	}
	chain := []*Flow{first}
	written := func(in *Input) bool {
		return slices.ContainsFunc(chain, func(f *Flow) bool { return f.Target == in.Own })
	}
	for _, flow := range p.Flows {
		stream := flow.SoleStream()
		if stream == nil || stream.Changes || !written(stream) || len(stream.Own.Flows) > 1 || len(flow.Target.Flows) > 1 {
			continue
		}
		// To look rows up in a table of the chain takes all parts of it.
		if !slices.ContainsFunc(flow.Inputs, func(in *Input) bool { return in != stream && written(in) }) {
			chain = append(chain, flow)
		}
	}
	return chain
}

// SoleStream returns the one stream of a flow that appends to a table and otherwise
// only looks datasets up. For any other flow it is nil.
func (f *Flow) SoleStream() (stream *Input) {
	if f.Kind != Append || f.Target.Sink != nil || f.Aggregates() {
		return nil
	}
	for _, input := range f.Inputs {
		switch {
		case input.Stream && stream == nil:
			stream = input
		case input.Stream || input.Source != nil:
			return nil
		}
	}
	return stream
}
