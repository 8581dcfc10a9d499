package planner

import (
	"context"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// addLoop plans a FOR EACH. What its body reads is found from a made-up row, and
// becomes inputs of the loop's flow.
func (b *builder) addLoop(ctx context.Context, loop *lakeflow.Loop) {
	flow := &Flow{Name: "for each at " + loop.Position.String(), Kind: DefineViews, Position: loop.Position, Loop: loop}
	var columns schema.Columns
	for _, placeholder := range loop.Body.Placeholders() {
		if columns.Index(placeholder.Text) < 0 {
			columns = append(columns, schema.Column{Name: placeholder.Text, Type: schema.Of(schema.String)})
		}
	}
	views, err := loop.Views(sampleRow(columns, "*"))
	b.findings.Add(loop.Position, err)
	if len(views) > 0 {
		flow.Name = b.Short(b.FullName(views[0].Name))
	}
	b.addFlow(ctx, flow, loop.Query)
	for _, view := range views {
		body, err := b.ViewFlow(ctx, b.db, view)
		b.findings.Add(loop.Position, err)
		flow.invalid = flow.invalid || err != nil || body.invalid
		for _, input := range body.Inputs {
			flow.addInput(input)
		}
	}
}

// sampleRow makes up a row in which every string is the given text.
func sampleRow(columns schema.Columns, text string) []lakeflow.Value {
	samples := map[schema.Kind]string{
		schema.String: text, schema.Boolean: "true", schema.Date: "2000-01-01", schema.Timestamp: "2000-01-01 00:00:00+00",
	}
	row := make([]lakeflow.Value, len(columns))
	for i, column := range columns {
		row[i] = lakeflow.Value{Name: column.Name, Type: column.Type, Text: "0"}
		if sample, ok := samples[column.Type.Kind]; ok {
			row[i].Text = sample
		}
	}
	return row
}

// ViewFlow plans a view that a row of a FOR EACH makes. The flow comes with its
// errors too.
func (p *Plan) ViewFlow(ctx context.Context, db duck.Session, view *lakeflow.Dataset) (*Flow, error) {
	name := p.FullName(view.Name)
	flow := &Flow{
		Name: p.Short(name), Kind: DefineView, Position: view.Name.Position,
		Target: &Dataset{Name: name, Kind: store.PlainView, Position: view.Name.Position, Declared: view},
	}
	if slices.Contains(p.names(), name) {
		return flow, fault.At(view.Name.Position, "FOR EACH would make %s, which the pipeline already has", flow.Name)
	}
	if err := checkName(view.Name); err != nil {
		return flow, err
	}
	if err := p.resolve(ctx, db, flow, view.Query); err != nil {
		return flow, err
	}
	return flow, flow.checkStreaming()
}
