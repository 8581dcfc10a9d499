package cdc

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/store"
)

const eventsRole = "events"

//go:embed replay.sql
var replaySQL string

var replayTemplate = template.Must(template.New("replay").Parse(replaySQL))

// replay rebuilds the rows of each touched key from all of that key's events.
func (m *merge) replay(ctx context.Context) (store.Counters, error) {
	all, err := m.recordEvents(ctx)
	if err != nil {
		return store.Counters{}, err
	}
	var lone string
	if m.eventRows >= manyRows && !m.meetsTruncates() {
		if lone, all, err = m.setLoneAside(ctx, all); err != nil {
			return store.Counters{}, err
		}
	}
	var query strings.Builder
	err = replayTemplate.Execute(&query, struct {
		Events, Keys, Columns, Filled, Tracked string
		Order, Before, After                   string
		History                                bool
	}{
		all, names(m.Keys), names(m.Columns), m.Columns.Join(m.filled), names(append(m.Keys[:1:1], m.Tracked...)),
		m.Order(sequence), m.older("e", "t"), m.older("t", "e"), m.History,
	})
	switch {
	case err != nil:
		return store.Counters{}, err
	case lone != "":
		return m.rebuild(ctx, lone+" UNION ALL ("+query.String()+")")
	}
	return m.rebuild(ctx, query.String())
}

// setLoneAside returns queries for the rows of the keys that have one event, as most of
// a load's do, and for the other events. Those rows need no sort, so neighbouring keys
// stay in the same files.
func (m *merge) setLoneAside(ctx context.Context, all string) (rows, others string, err error) {
	repeated, _, err := m.step.Stage(ctx, fmt.Sprintf(`SELECT %[1]s FROM (%[2]s) GROUP BY %[1]s HAVING count(*) > 1`, names(m.Keys), all))
	row, on := names(m.Columns), m.sameKey("e", "r")
	if m.History {
		row += fmt.Sprintf(", %s AS %s, NULL::%s AS %s", sequence, StartColumn, m.SequenceType.DuckDB(), EndColumn)
	}
	return fmt.Sprintf(`SELECT %s FROM %s e ANTI JOIN %s r ON %s WHERE NOT %s`, row, m.events, repeated, on, deletes),
		fmt.Sprintf(`SELECT * FROM (%s) e SEMI JOIN %s r ON %s`, all, repeated, on), err
}

// rebuild makes a query's rows those of the touched keys.
func (m *merge) rebuild(ctx context.Context, query string) (store.Counters, error) {
	old, oldRows, err := m.touchedRows(ctx)
	if err != nil {
		return store.Counters{}, err
	}
	if oldRows == 0 {
		return m.exchange(ctx, "", query)
	}
	rebuilt, _, err := m.step.Stage(ctx, query)
	if err != nil {
		return store.Counters{}, err
	}
	const difference = `SELECT * FROM %s a ANTI JOIN %s b ON %s`
	equal := same(m.TargetColumns(), "a", "b")
	incoming := fmt.Sprintf(difference, rebuilt, old, equal)
	if oldRows >= manyRows { // the exchange reads it up to six times
		if incoming, _, err = m.step.Stage(ctx, incoming); err != nil {
			return store.Counters{}, err
		}
		incoming = "SELECT * FROM " + incoming
	}
	return m.exchange(ctx, fmt.Sprintf(difference, old, rebuilt, equal), incoming)
}

// recordEvents stores the batch and returns a query for every event, old or new,
// that bears on the batch's keys.
func (m *merge) recordEvents(ctx context.Context) (string, error) {
	stored, err := m.target.Hidden(ctx, eventsRole)
	if err != nil {
		return "", err
	}
	columns := append(m.eventColumns(), schema.Column{Name: arrival, Type: schema.Of(schema.Long)})
	if err := stored.Extend(columns); err != nil {
		return "", err
	}
	stored.Unordered = true
	files, err := m.candidates(ctx, stored)
	if err != nil {
		return "", err
	}
	earlier, err := m.touchedIn(ctx, stored, &files)
	if err != nil {
		return "", err
	}
	batch := fmt.Sprintf(`SELECT %s, %s + %d AS %s FROM %s`, names(m.eventColumns()), m.place(), stored.Rows, arrival, m.events)
	all := fmt.Sprintf(`%s UNION ALL SELECT %s FROM (%s)`, batch, names(columns), earlier)
	if m.meetsTruncates() && !m.truncating {
		if earlier, err = stored.ScanAll(ctx); err != nil {
			return "", err
		}
		all += fmt.Sprintf(` UNION ALL SELECT %s FROM (%s) WHERE %s`, names(columns), earlier, truncates)
	}
	_, err = stored.Append(ctx, batch, columns)
	return all, err
}

// filled selects a column, with its last known value in place of an ignored NULL.
func (m *merge) filled(column schema.Column) string {
	if m.KeepOnNull.Index(column.Name) < 0 {
		return column.Quoted()
	}
	return lastKnown(column.Quoted(), column.Type) + " AS " + column.Quoted()
}

func lastKnown(value string, t schema.Type) string {
	last := "last_value(" + value + " IGNORE NULLS) OVER life"
	if t.Kind != schema.Struct {
		return last
	}
	return "CASE WHEN " + last + " IS NOT NULL THEN struct_pack(" + t.Fields.Join(func(field schema.Column) string {
		return field.Quoted() + " := " + lastKnown("struct_extract("+value+", "+duck.String(field.Name)+")", field.Type)
	}) + ") END"
}
