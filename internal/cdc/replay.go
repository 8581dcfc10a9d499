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
	var query strings.Builder
	err = replayTemplate.Execute(&query, struct {
		Events, Keys, Columns, Filled, Tracked string
		Order, Before, After                   string
		History                                bool
	}{
		all, names(m.Keys), names(m.Columns), m.Columns.Join(m.filled), names(append(m.Keys[:1:1], m.Tracked...)),
		m.Order(sequence), m.older("e", "t"), m.older("t", "e"), m.History,
	})
	if err != nil {
		return store.Counters{}, err
	}
	return m.rebuild(ctx, query.String())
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
	return m.exchange(ctx, fmt.Sprintf(difference, old, rebuilt, equal), fmt.Sprintf(difference, rebuilt, old, equal))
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
	earlier, err := stored.ScanAll(ctx)
	if err != nil {
		return "", err
	}
	batch := fmt.Sprintf(`SELECT *, rowid + %d AS %s FROM %s`, stored.Rows, arrival, m.events)
	if _, err := stored.Append(ctx, batch, columns); err != nil {
		return "", err
	}
	all := fmt.Sprintf(`%s UNION ALL SELECT %s FROM (%s) o %s`, batch, names(columns), earlier, m.ofTouchedKeys("o"))
	if m.TruncateWhen != "false" && !m.truncating {
		all += fmt.Sprintf(` UNION ALL SELECT %s FROM (%s) WHERE %s`, names(columns), earlier, truncates)
	}
	return all, nil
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
