package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/lake"
	"sluice/internal/project"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// shownRows bounds a difference.
const shownRows = 40

// expectRows judges a table as it is stored, a view as its owner sees it, and a sink by
// all that it has been sent.
func (t *trial) expectRows(ctx context.Context, expected project.TestRows) error {
	dataset, err := t.computed(ctx, expected.Name)
	if err != nil {
		return err
	}
	var query string
	var columns schema.Columns
	release := func() {}
	switch dataset.Kind {
	case store.Sink:
		query, columns, err = t.sinks[dataset.Name].query(append(inferColumns(expected.Rows), schema.Column{Name: "(none)", Type: schema.Of(schema.String)}))
	case store.PlainView:
		var view guard.Relation
		view, err = (&guard.Resolver{Access: t.Access, Lake: t.Lake}).Dataset(ctx, t.db, t.Store.Queries, store.AdminID, dataset.Name)
		query, columns, release = view.SQL, view.Columns, view.Release
	default:
		var table store.Table
		var scan lake.Scan
		if table, err = t.Store.Table(ctx, dataset.TableID); err == nil {
			scan, err = t.scan(ctx, table)
		}
		query, columns, release = scan.SQL, table.Columns.Visible(), scan.Release
	}
	if err != nil {
		return err
	}
	defer release()
	return t.compare(ctx, expected.Name, expected.Rows, query, columns)
}

// computed finds a dataset, and refuses one whose flows had to leave input unread.
func (t *trial) computed(ctx context.Context, name string) (store.Dataset, error) {
	dataset, err := t.Store.Dataset(ctx, t.plan.Qualify(strings.SplitN(name, ".", 3)))
	if errors.Is(err, store.ErrNotFound) {
		_, err = t.plan.Find(name)
	}
	flows, failure := t.Store.Progress(ctx, t.lastRun.ID)
	for _, flow := range flows {
		if flow.State == store.FlowSkipped && t.writes(flow.Flow, name) && !t.hasColumns(ctx, dataset) {
			return dataset, fault.Userf("%s was not computed:%s", name, t.waits(flows))
		}
	}
	return dataset, errors.Join(err, failure)
}

func (t *trial) hasColumns(ctx context.Context, dataset store.Dataset) bool {
	table, _ := t.Store.Table(ctx, dataset.TableID) // a view has none
	return len(table.Columns) > 0 || dataset.View != nil
}

func (t *trial) waits(flows []store.FlowProgress) (lines string) {
	for _, flow := range flows {
		if flow.State == store.FlowSkipped {
			lines += "\n  " + flow.Flow + " " + flow.Message
		}
	}
	for _, in := range t.inputs {
		if in.folder != "" {
			lines = strings.ReplaceAll(lines, "read_files("+in.folder+"): no file at "+in.folder+" has shown its columns yet", in.name+": give it rows or files")
		}
	}
	return lines
}

func (t *trial) scan(ctx context.Context, table store.Table) (lake.Scan, error) {
	if len(table.Columns) == 0 {
		return lake.Scan{}, fault.Userf("it has no columns yet, since no flow has written to it")
	}
	files, err := t.Store.Files(ctx, table.ID, 0, table.Version)
	if err != nil {
		return lake.Scan{}, err
	}
	return t.Lake.Scan(ctx, table.Columns, files, lake.ScanOptions{})
}

// expectQuarantine takes a name that is none of the quarantine's own columns for a field
// of the rejected record.
func (t *trial) expectQuarantine(ctx context.Context, expected project.TestRows) error {
	dataset, err := t.computed(ctx, expected.Name)
	if err != nil {
		return err
	}
	if dataset.TableID == 0 {
		return fault.Userf("%s is a view, which has no quarantine", expected.Name)
	}
	hidden, err := t.Store.HiddenTables(ctx, dataset.TableID)
	if err != nil {
		return err
	}
	quarantine := store.Table{}
	if i := slices.IndexFunc(hidden, func(h store.Table) bool { return h.Role == store.QuarantineRole }); i >= 0 {
		quarantine = hidden[i]
	}
	quarantine.Columns = guard.QuarantineColumns
	scan, err := t.scan(ctx, quarantine)
	if err != nil {
		return err
	}
	defer scan.Release()
	columns := slices.DeleteFunc(slices.Clone(guard.QuarantineColumns), func(c schema.Column) bool { return c.Type.Kind == schema.Timestamp })
	query := "SELECT * REPLACE (parse_filename(origin) AS origin)"
	for _, field := range inferColumns(expected.Rows) {
		if columns.Index(field.Name) < 0 {
			value, as := recordField(field)
			query, columns = query+", "+value+" AS "+field.Quoted(), append(columns, schema.Column{Name: field.Name, Type: as})
		}
	}
	return t.compare(ctx, "the quarantine of "+expected.Name, expected.Rows, query+" FROM ("+scan.SQL+")", columns)
}

// recordField reads a field as the type that the expected values have, unless that would
// round or cut it.
func recordField(field schema.Column) (string, schema.Type) {
	value := "(TRY_CAST(record AS JSON) -> " + duck.String("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(field.Name)) + ")"
	text := "(" + value + " ->> '$')"
	switch field.Type.Kind {
	case schema.Long:
		return `regexp_replace(` + text + `, '\.0+$', '')`, schema.Of(schema.String)
	case schema.Date, schema.String:
		return text, schema.Of(schema.String)
	default:
		return "TRY_CAST(" + value + " AS " + field.Type.DuckDB() + ")", field.Type
	}
}

// compare looks only at the columns that the expected rows name, and not at order.
func (t *trial) compare(ctx context.Context, subject string, rows []project.Value, query string, columns schema.Columns) error {
	named := inferColumns(rows)
	if chosen := slices.DeleteFunc(slices.Clone(columns), func(c schema.Column) bool { return named.Index(c.Name) < 0 }); len(chosen) == len(named) && len(chosen) > 0 {
		columns = chosen
	}
	expectedQuery, err := checkedQuery(ctx, t.db, columns, rows)
	if err != nil {
		return err
	}
	want, err := readRows(ctx, t.db, expectedQuery, columns)
	if err != nil {
		return err
	}
	got, err := readRows(ctx, t.db, query, columns)
	if err != nil || slices.Equal(got, want) {
		return err
	}
	return fault.Userf("%s differs (- expected, + found)\n%s", subject, difference(columns, want, got))
}

// difference merges two sorted lists, so a row mostly comes beside its near match.
func difference(columns schema.Columns, want, got []string) string {
	var lines []string
	matching := 0
	for len(want)+len(got) > 0 {
		switch {
		case len(got) == 0 || len(want) > 0 && want[0] < got[0]:
			lines, want = append(lines, "  -\t"+want[0]), want[1:]
		case len(want) == 0 || got[0] < want[0]:
			lines, got = append(lines, "  +\t"+got[0]), got[1:]
		default:
			matching, want, got = matching+1, want[1:], got[1:]
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\t%s\n%s\n", strings.Join(columns.Names(), "\t"), strings.Join(lines[:min(len(lines), shownRows)], "\n"))
	table.Flush()
	if len(lines) > shownRows {
		fmt.Fprintf(&text, "  and %d more\n", len(lines)-shownRows)
	}
	return fmt.Sprintf("%s  rows that match: %d", &text, matching)
}
