package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// QuarantineColumns are those of a generation's hidden table with store.QuarantineRole.
var QuarantineColumns = schema.Columns{
	{Name: "quarantined_at", Type: schema.Of(schema.Timestamp)},
	{Name: "flow", Type: schema.Of(schema.String)},
	{Name: "reason", Type: schema.Of(schema.String)},
	{Name: "origin", Type: schema.Of(schema.String)},
	{Name: "line", Type: schema.Of(schema.Long)},
	{Name: "record", Type: schema.Of(schema.String)},
}

func (b *binder) tableFunction(ctx context.Context, table *sqltree.Node, s scope) (relation, error) {
	call := table.Get("function")
	function := functionName(call)
	var arguments []string
	for _, argument := range call.Arguments() {
		value, ok := constant(argument)
		if !ok {
			return relation{}, fault.Userf("the arguments of %s must be literals, with names in single quotes", function)
		}
		arguments = append(arguments, value)
	}
	dataset := func() string {
		name := strings.NewReplacer("`", "", `"`, "").Replace(arguments[0])
		return b.path(s).Complete(store.DatasetClass, strings.SplitN(name, ".", 3)).Name
	}
	switch count := len(arguments); {
	case !s.top:
		return relation{}, fault.Userf("a view, row filter or mask cannot read %s", function)
	case function == "quarantine" && count == 1:
		return b.quarantine(ctx, store.DatasetClass.Named(dataset()))
	case function == "event_log" && count == 1:
		return b.eventLog(ctx, table, arguments[0])
	case function == "table_changes" && (count == 2 || count == 3):
		return b.changes(ctx, dataset(), arguments[1:], s)
	default:
		return relation{}, fault.Userf("write quarantine('catalog.schema.table'), event_log('pipeline') " +
			"or table_changes('catalog.schema.table', first_version[, last_version])")
	}
}

// quarantine is open to the owner of a private table or sink too: nobody else
// could tell what it dropped.
func (b *binder) quarantine(ctx context.Context, ref store.Ref) (relation, error) {
	owns, err := b.reader.Decide(ctx, access.Own, ref)
	if err == nil && !owns.Allowed {
		_, err = Find(ctx, b.reader, access.Own, ref.Name)
	}
	if err != nil {
		return relation{}, err
	}
	dataset, err := b.reader.Catalog.Dataset(ctx, ref.Name)
	if err == nil {
		err = RequireOwnTable(ctx, b.reader, dataset)
	}
	if err != nil {
		return relation{}, err
	}
	hidden, err := b.reader.Catalog.HiddenTables(ctx, dataset.TableID)
	if err != nil {
		return relation{}, err
	}
	i := slices.IndexFunc(hidden, func(t store.Table) bool { return t.Role == store.QuarantineRole })
	if i < 0 {
		return b.add(View{SQL: QuarantineColumns.EmptyQuery()}, QuarantineColumns), nil
	}
	rows := b.scan(hidden[i], QuarantineColumns)
	if guarded, err := b.rejectsGuardedRows(ctx, dataset); err != nil || !guarded {
		return rows, err
	}
	// A rejected record has no columns to filter or mask, so all of it is hidden,
	// with the part of the reason that may quote it.
	b.Filtered, b.Hides = true, true
	redacted := `SELECT * REPLACE (trim(regexp_extract(reason, '^[^:''"]*')) AS reason, NULL::VARCHAR AS record) FROM `
	return b.add(View{SQL: redacted + rows.view, Secure: true}, QuarantineColumns), nil
}

// rejectsGuardedRows reports whether a dataset has a row filter or mask, or reads a
// table of its own pipeline that has: a late row is kept as that table stores it.
func (b *binder) rejectsGuardedRows(ctx context.Context, dataset store.Dataset) (bool, error) {
	datasets := []store.Dataset{dataset}
	for _, from := range dataset.Lineage {
		switch input, err := b.reader.Catalog.Dataset(ctx, from.Input); {
		case errors.Is(err, store.ErrNotFound): // a source
		case err != nil:
			return false, err
		case input.PipelineID == dataset.PipelineID:
			datasets = append(datasets, input)
		}
	}
	for _, candidate := range datasets {
		if policies, err := b.reader.Catalog.Policies(ctx, candidate); err != nil || len(policies) > 0 {
			return true, err
		}
	}
	return false, nil
}

const eventLogQuery = `SELECT id, "timestamp", level, event_type, message, details, flow_name, run_id,
	{pipeline_name: %s, update_id: run_id, flow_name: flow_name} AS origin FROM %s`

// eventColumns leaves out details, which is JSON and so cannot narrow what is copied.
var eventColumns = schema.Columns{
	logColumn("id", schema.Long), logColumn("run_id", schema.Long), logColumn("timestamp", schema.Timestamp),
	logColumn("level", schema.String), logColumn("event_type", schema.String), logColumn("flow_name", schema.String),
	logColumn("message", schema.String),
}

func (b *binder) eventLog(ctx context.Context, table *sqltree.Node, name string) (relation, error) {
	if err := b.reader.Require(ctx, access.Own, store.PipelineClass.Named(name)); err != nil {
		return relation{}, err
	}
	pipeline, err := b.reader.Catalog.Pipeline(ctx, name)
	if err != nil {
		return relation{}, err
	}
	events, err := b.spoolLog(ctx, table, store.EventLog(pipeline.ID), eventColumns, "details: 'JSON'")
	return b.add(View{SQL: fmt.Sprintf(eventLogQuery, duck.String(pipeline.Name), events)}, nil), err
}
