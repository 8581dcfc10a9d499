package guard

import (
	"context"
	"fmt"
	"strings"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

var auditColumns = schema.Columns{
	logColumn("id", schema.Long), logColumn("event_time", schema.Timestamp), logColumn("principal", schema.String),
	logColumn("origin", schema.String), logColumn("action", schema.String), logColumn("object_type", schema.String),
	logColumn("object", schema.String), logColumn("allowed", schema.Boolean), logColumn("reason", schema.String),
	logColumn("detail", schema.String),
}

// system binds a name that is Sluice's own or the door's, and returns "" for any other.
func (b *binder) system(ctx context.Context, table *sqltree.Node, name []string) (view string, err error) {
	var from string
	switch b.request.Path.complete(name, 3) {
	case "system.access.audit":
		from, err = b.audit(ctx, table)
	case "system.access.table_lineage":
		from, err = b.lineage(ctx, "(SELECT DISTINCT source, target FROM %s ORDER BY ALL)")
	case "system.access.column_lineage":
		from, err = b.lineage(ctx, "(FROM %s WHERE target_column <> '')")
	default:
		if b.request.System == nil {
			return "", nil
		}
		sql, err := b.request.System(ctx, b.reader, name)
		if sql == "" || err != nil {
			return "", err
		}
		from = "(" + sql + ")"
	}
	return b.add(View{SQL: "FROM " + from, Subject: strings.Join(name, ".")}, nil).view, err
}

func (b *binder) audit(ctx context.Context, table *sqltree.Node) (string, error) {
	if err := b.reader.RequireAdministrator(ctx); err != nil {
		return "", err
	}
	return b.spoolLog(ctx, table, store.AuditLog(), auditColumns)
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
