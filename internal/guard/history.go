package guard

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/store"
)

// moment is a time or version to read a table as of.
type moment struct{ unit, value string }

const momentPrefix = schema.InternalPrefix + "as_of "

// AsOf spells `VERSION AS OF value` or `TIMESTAMP AS OF value` in a form that
// DuckDB parses in the same place: as one more part of the table's name.
func AsOf(unit, value string) string {
	return "." + schema.QuoteName(momentPrefix+strings.ToUpper(unit)+" "+value)
}

// splitMoment returns a reference's name, and its moment from AsOf or DuckDB's AT.
func splitMoment(table *sqltree.Node) ([]string, *moment, error) {
	name := table.Name()
	if clause := table.Get("at_clause"); clause != nil {
		value, ok := constant(clause.Get("expr"))
		if !ok {
			return name, nil, fault.Userf("give the version or time to read a table as of as a literal")
		}
		return name, &moment{strings.ToUpper(clause.Text("unit")), value}, nil
	}
	if last := len(name) - 1; last > 0 && strings.HasPrefix(name[last], momentPrefix) {
		unit, value, _ := strings.Cut(strings.TrimPrefix(name[last], momentPrefix), " ")
		return name[:last], &moment{unit, value}, nil
	}
	return name, nil, nil
}

// past binds a table as it was, under today's policies.
func (b *binder) past(ctx context.Context, dataset store.Readable, at moment, s scope) (relation, error) {
	if err := b.requireHistory(ctx, dataset.Dataset, s); err != nil {
		return relation{}, err
	}
	table, err := b.tableAsOf(ctx, dataset.Dataset, at)
	if err != nil {
		return relation{}, err
	}
	return b.applyPolicies(ctx, dataset, b.scan(table, table.Columns.Visible()))
}

func (b *binder) requireHistory(ctx context.Context, dataset store.Dataset, s scope) error {
	if !s.top {
		return fault.Userf("a view, row filter or mask cannot read a table's history")
	}
	return RequireOwnTable(ctx, b.reader, dataset)
}

// RequireOwnTable refuses a view, and a table that the reader does not own.
func RequireOwnTable(ctx context.Context, reader *access.Judge, dataset store.Dataset) error {
	if err := reader.Require(ctx, access.Own, dataset.Ref()); err != nil {
		return err
	}
	if dataset.TableID == 0 {
		return fault.Userf("%s is a view, which keeps no rows of its own", dataset.Name)
	}
	return nil
}

func (b *binder) tableAsOf(ctx context.Context, dataset store.Dataset, at moment) (store.Table, error) {
	if at.unit == "VERSION" {
		version, err := parseVersion(at.value)
		if err != nil {
			return store.Table{}, err
		}
		return b.reader.Catalog.TableAsOf(ctx, dataset, version)
	}
	instant, err := parseTime(at.value, b.request.TimeZone)
	if err != nil {
		return store.Table{}, err
	}
	return b.reader.Catalog.TableAsOfTime(ctx, dataset, instant)
}

// parseTime reads a time with no offset in the query's zone, as its other literals are.
func parseTime(text, zone string) (time.Time, error) {
	value := strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime + "Z07"} {
		if instant, err := time.Parse(layout, value); err == nil {
			return instant, nil
		}
	}
	location, err := time.LoadLocation(zone)
	if err != nil { // DuckDB takes more spellings
		return time.Time{}, fault.Userf("give the time %q its offset, or spell the time zone %s as in Asia/Kolkata", text, zone)
	}
	for _, layout := range []string{time.DateTime, time.DateOnly} {
		if instant, err := time.ParseInLocation(layout, value, location); err == nil {
			return instant, nil
		}
	}
	return time.Time{}, fault.Userf("%q is not a time such as '2025-12-27 23:30:00' or '2025-12-27 23:30:00+05:30'", text)
}

func parseVersion(text string) (int64, error) {
	version, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fault.Userf("%q is not a version: see DESCRIBE HISTORY", text)
	}
	return int64(version), nil
}

// changes binds table_changes(name, first[, last]).
func (b *binder) changes(ctx context.Context, name string, bounds []string, s scope) (relation, error) {
	dataset, err := b.lookUp(ctx, name, s)
	if err == nil {
		err = b.requireHistory(ctx, dataset.Dataset, s)
	}
	if err != nil {
		return relation{}, err
	}
	table := dataset.Table
	versions := []int64{0, table.Version}
	for i, bound := range bounds {
		if versions[i], err = parseVersion(bound); err != nil {
			return relation{}, err
		}
	}
	scan, err := b.lake.Changes(ctx, b.reader.Catalog, table, max(versions[0]-1, 0), versions[1])
	if err != nil {
		return relation{}, err
	}
	return b.applyPolicies(ctx, dataset, b.add(View{SQL: b.hold(scan)}, slices.Concat(table.Columns.Visible(), lake.ChangeColumns)))
}
